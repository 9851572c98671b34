//! The module while the console runs: its socket, and its approvals on their way to the screen.

use std::{path::PathBuf, sync::Arc, time::Duration};

use tokio::{sync::mpsc, task::JoinSet, time::sleep};

use crate::{
    app::message::Message,
    assistant::module::{Server, Socket, gate::Gate},
    workflows::Services,
};

const BIND_PAUSE: Duration = Duration::from_secs(2);
/// For the default answers to be recorded and to reach the kernel, before the socket closes.
const PARTING: Duration = Duration::from_millis(400);

pub struct ModuleHost {
    pub gate: Arc<Gate>,
    relay: JoinSet<()>,
    serving: JoinSet<()>,
}

impl ModuleHost {
    pub fn start(services: &Services, messages: mpsc::Sender<Message>) -> Option<Self> {
        let module = &services.config.module;
        let (path, server) = (
            module.socket.clone()?,
            Server::new(services, module.clone()).ok()?,
        );
        let (gate, mut relay, mut serving) = (server.gate.clone(), JoinSet::new(), JoinSet::new());
        let mut waiting = gate.watch();
        serving.spawn(serve(server, path, module.group.clone(), messages.clone()));
        relay.spawn(async move {
            while waiting.changed().await.is_ok() {
                let approvals = waiting.borrow_and_update().clone();
                let _ = messages.send(Message::Approvals(approvals)).await;
            }
        });
        Some(Self {
            gate,
            relay,
            serving,
        })
    }

    pub async fn finish(mut self) {
        let is_anyone_waiting = !self.gate.watch().borrow().is_empty();
        self.relay.shutdown().await;
        if is_anyone_waiting {
            sleep(PARTING).await;
        }
        self.serving.shutdown().await;
    }
}

/// Another console may have the socket. This one takes over when that ends.
async fn serve(
    server: Server,
    path: PathBuf,
    group: Option<String>,
    messages: mpsc::Sender<Message>,
) {
    let mut said = None;
    loop {
        match Socket::bind(&path, group.as_deref()).await {
            Ok(socket) => {
                let _ = messages.send(Message::Module(None)).await;
                return server.listen(socket).await;
            }
            Err(error) if said.replace(error.message.clone()).as_ref() != Some(&error.message) => {
                drop(messages.send(Message::Module(Some(error))).await)
            }
            Err(_) => {}
        }
        sleep(BIND_PAUSE).await;
    }
}
