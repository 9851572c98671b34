//! The chat turns that are running behind the console.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::timeout,
};

use crate::{
    app::message::{Message, RequestId},
    assistant::Tools,
    clients::chat::Stop,
    workflows::{Services, chat::TurnRequest},
};

/// How long the console's end waits for turns to be stored, and their open calls failed.
const PARTING: Duration = Duration::from_millis(800);

#[derive(Default)]
pub struct Turns {
    tasks: JoinSet<()>,
    stops: HashMap<u64, Weak<watch::Sender<Option<Stop>>>>,
}

impl Turns {
    pub fn start(
        &mut self,
        ticket: RequestId,
        ask: TurnRequest,
        services: Services,
        messages: mpsc::Sender<Message>,
    ) {
        while self.tasks.try_join_next().is_some() {}
        let stop = Arc::new(watch::Sender::new(None));
        self.stops.retain(|_, stop| stop.strong_count() > 0);
        self.stops.insert(ticket.0, Arc::downgrade(&stop));
        self.tasks.spawn(async move {
            let messages = &messages;
            let show =
                |updates| async move { drop(messages.send(Message::Turn(ticket, updates)).await) };
            let taken = async {
                services
                    .chats()?
                    .take_turn(&ask, &Tools::for_chat(&services), &stop, show)
                    .await
            };
            if let Err(error) = taken.await {
                let _ = messages.send(Message::TurnNotSent(ticket, error)).await;
            }
        });
    }

    pub fn stop(&self, ticket: RequestId) {
        self.stops
            .get(&ticket.0)
            .and_then(Weak::upgrade)
            .into_iter()
            .for_each(|stop| drop(stop.send_replace(Some(Stop::Cancel))));
    }

    pub async fn finish(mut self) {
        for stop in self.stops.values().filter_map(Weak::upgrade) {
            stop.send_modify(|stop| *stop = stop.take().or(Some(Stop::Leave)));
        }
        let _ = timeout(PARTING, async {
            while self.tasks.join_next().await.is_some() {}
        })
        .await;
    }
}
