//! Serves the MCP module on its socket while the console runs, and passes its approvals to the app.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Duration};

use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::sleep,
};

use crate::{
    app::message::Message,
    assistant::module::{
        ModuleServer, ModuleSocket,
        gate::{Approval, Gate},
    },
    error::Result,
    workflows::Services,
};

const BIND_RETRY_DELAY: Duration = Duration::from_secs(2);
/// How long the socket stays open at the end, so that the default decisions on the approvals that
/// were still waiting are recorded and reach the kernel.
const SHUTDOWN_DELAY: Duration = Duration::from_millis(400);

/// The tasks that serve the module.
pub struct ModuleHost {
    pub gate: Arc<Gate>,
    relay_task: JoinSet<()>,
    server_task: JoinSet<()>,
}

impl ModuleHost {
    /// Returns `None` if the config names no socket.
    pub fn start(services: &Services, messages: mpsc::Sender<Message>) -> Result<Option<Self>> {
        let config = &services.config.module;
        let Some(path) = config.socket.clone() else {
            return Ok(None);
        };
        let server = ModuleServer::new(services, config.clone())?;

        let gate = server.gate.clone();
        let approvals = gate.watch();

        let mut server_task = JoinSet::new();
        server_task.spawn(serve(server, path, config.group.clone(), messages.clone()));

        let mut relay_task = JoinSet::new();
        relay_task.spawn(relay_approvals(approvals, messages.clone()));
        relay_task.spawn(relay_allowed_tools(gate.watch_allowed_tools(), messages));

        Ok(Some(Self {
            gate,
            relay_task,
            server_task,
        }))
    }

    pub async fn finish(mut self) {
        let has_waiting_approvals = !self.gate.watch().borrow().is_empty();

        // Once nothing watches the gate, it gives each waiting approval the default decision.
        self.relay_task.shutdown().await;
        if has_waiting_approvals {
            sleep(SHUTDOWN_DELAY).await;
        }

        self.server_task.shutdown().await;
    }
}

/// Sends the waiting approvals to the app whenever they change.
async fn relay_approvals(
    mut approvals: watch::Receiver<Vec<Approval>>,
    messages: mpsc::Sender<Message>,
) {
    while approvals.changed().await.is_ok() {
        let waiting = approvals.borrow_and_update().clone();

        let _ = messages.send(Message::Approvals(waiting)).await;
    }
}

/// Sends the tools that need no approval to the app whenever they change.
async fn relay_allowed_tools(
    mut tools: watch::Receiver<BTreeSet<String>>,
    messages: mpsc::Sender<Message>,
) {
    while tools.changed().await.is_ok() {
        let allowed = tools.borrow_and_update().iter().cloned().collect();

        let _ = messages.send(Message::AllowedTools(allowed)).await;
    }
}

/// Binds the socket and serves it. Another console may have the socket, so this keeps trying, and
/// takes over when that console ends.
async fn serve(
    server: ModuleServer,
    path: PathBuf,
    group: Option<String>,
    messages: mpsc::Sender<Message>,
) {
    let mut last_reported = None;

    let socket = loop {
        let error = match ModuleSocket::bind(&path, group.as_deref()).await {
            Ok(socket) => break socket,
            Err(error) => error,
        };

        if last_reported.as_ref() != Some(&error.message) {
            last_reported = Some(error.message.clone());
            let _ = messages.send(Message::Module(Some(error))).await;
        }
        sleep(BIND_RETRY_DELAY).await;
    };

    let _ = messages.send(Message::Module(None)).await;
    server.listen(socket).await;
}
