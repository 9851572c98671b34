//! Runs the console's chat turns in the background, and stops them.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::{sync::mpsc, task::JoinSet, time::timeout};

use crate::{
    app::message::{Message, RequestId},
    assistant::Tools,
    clients::chat::StopReason,
    error::Result,
    workflows::{
        Services,
        chat::{StopSignal, TurnRequest},
    },
};

/// How long a closing console waits for each turn to be stored, and to fail its open tool calls.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(800);

/// The turns that are running.
#[derive(Default)]
pub struct RunningTurns {
    tasks: JoinSet<()>,
    /// By the number of the turn's request. A signal is dropped when its turn ends.
    stop_signals: HashMap<u64, Weak<StopSignal>>,
}

impl RunningTurns {
    pub fn start(
        &mut self,
        id: RequestId,
        request: TurnRequest,
        services: Services,
        messages: mpsc::Sender<Message>,
    ) {
        self.forget_ended_turns();

        let stop = Arc::new(StopSignal::new(None));
        self.stop_signals.insert(id.0, Arc::downgrade(&stop));

        self.tasks.spawn(async move {
            let result = run_turn(id, &request, &services, &stop, &messages).await;

            if let Err(error) = result {
                let _ = messages.send(Message::TurnNotSent(id, error)).await;
            }
        });
    }

    pub fn stop(&self, id: RequestId) {
        if let Some(signal) = self.stop_signals.get(&id.0).and_then(Weak::upgrade) {
            signal.send_replace(Some(StopReason::Cancel));
        }
    }

    /// Leaves every turn, because the console is closing.
    pub async fn finish(mut self) {
        for signal in self.stop_signals.values().filter_map(Weak::upgrade) {
            // A turn that is already stopping keeps its reason.
            signal.send_modify(|stop| {
                if stop.is_none() {
                    *stop = Some(StopReason::ConsoleQuit);
                }
            });
        }

        let all_ended = async { while self.tasks.join_next().await.is_some() {} };
        let _ = timeout(SHUTDOWN_TIMEOUT, all_ended).await;
    }

    fn forget_ended_turns(&mut self) {
        while self.tasks.try_join_next().is_some() {}

        self.stop_signals
            .retain(|_, signal| signal.strong_count() > 0);
    }
}

/// Runs one turn, and sends its updates to the app. An error means that the turn was not sent.
async fn run_turn(
    id: RequestId,
    request: &TurnRequest,
    services: &Services,
    stop: &StopSignal,
    messages: &mpsc::Sender<Message>,
) -> Result<()> {
    let chats = services.chats()?;
    let tools = Tools::for_chat(services);
    let show = |updates| async move {
        let _ = messages.send(Message::Turn(id, updates)).await;
    };

    chats.run_turn(request, &tools, stop, show).await?;
    Ok(())
}
