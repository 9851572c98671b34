//! `module`.

use std::path::PathBuf;

use clap::Args;

use super::output;
use crate::{
    assistant::module::{Server, Socket},
    config::module::Module,
    error::{Error, Result},
    workflows::Services,
};

#[derive(Args)]
pub struct Serve {
    /// Where to listen [default: socket under [module]]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
}

impl Serve {
    pub async fn run(self, services: &Services) -> Result<()> {
        let module = &services.config.module;
        let path = self.socket.or(module.socket.clone()).ok_or_else(|| {
            Error::usage("no socket is named")
                .with_hint("Pass --socket, or set socket under [module]")
        })?;
        let server = Server::new(
            services,
            Module {
                socket: Some(path.clone()),
                ..module.clone()
            },
        )?;
        for agent in server.tools().agents() {
            let _ = agent.http().token.run_command_on_terminal().await;
        }
        let (stopped, socket) = (
            super::stop_signal()?,
            Socket::bind(&path, module.group.as_deref()).await?,
        );
        let (agents, stages): (Vec<_>, _) = (
            server
                .tools()
                .agents()
                .iter()
                .map(|agent| agent.name())
                .collect(),
            server.gate.stages(),
        );
        output::note(format!("Serving on {} until Ctrl-C.", path.display()));
        output::note(if agents.is_empty() {
            "It offers no tools: list the agents that Eva may read as agents under [module]."
                .to_owned()
        } else {
            format!("Any turn of Eva's may read: {}.", agents.join(", "))
        });
        if !stages.is_empty() {
            output::note(format!(
                "It gates {}. With no screen, \"ask\" gets the default at once.",
                stages.join(", ")
            ));
        }
        tokio::select! {
            () = server.listen(socket) => {}
            () = stopped => {}
        }
        Ok(())
    }
}
