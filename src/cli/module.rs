//! The `module` command, which serves the MCP module without the console's screen.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{output, stop_signal};
use crate::{
    assistant::module::{ModuleServer, ModuleSocket},
    error::{Error, Result},
    workflows::Services,
};

/// The arguments of `module`.
#[derive(Args)]
pub struct ModuleCommand {
    /// The Unix socket to listen on [default: socket under [module]]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Serve one MCP client on standard input and output, and end when the input ends
    #[arg(long, conflicts_with = "socket")]
    stdio: bool,
}

impl ModuleCommand {
    pub async fn run(self, services: &Services) -> Result<()> {
        if self.stdio {
            return serve_stdio(services).await;
        }

        let mut config = services.config.module.clone();
        let Some(path) = self.socket.or(config.socket) else {
            return Err(Error::usage("no socket is configured")
                .with_hint("Pass --socket or --stdio, or set socket under [module]"));
        };
        config.socket = Some(path.clone());

        let server = ModuleServer::new(services, config.clone())?;
        server.tools().run_token_commands().await;

        let stopped = stop_signal()?;
        let socket = ModuleSocket::bind(&path, config.group.as_deref()).await?;
        print_summary(&server, &path);

        tokio::select! {
            () = server.listen(socket) => {}
            () = stopped => {}
        }
        Ok(())
    }
}

/// Token commands are not run on the terminal here, because they would read the client's requests.
async fn serve_stdio(services: &Services) -> Result<()> {
    let mut config = services.config.module.clone();
    config.socket = None;

    let server = ModuleServer::new(services, config)?;
    if server.tools().agent_names().is_empty() {
        output::note("The module offers no tools. To offer them, set agents under [module].");
    }

    let stopped = stop_signal()?;
    tokio::select! {
        result = server.serve_stdio() => result,
        () = stopped => Ok(()),
    }
}

/// Says where the module is served, what Eva may read through it, and what it gates.
fn print_summary(server: &ModuleServer, path: &Path) {
    output::note(format!("Serving on {} until Ctrl-C.", path.display()));

    let agents = server.tools().agent_names().join(", ");
    if agents.is_empty() {
        output::note("It offers no tools. To let Eva read an agent, set agents under [module].");
    } else {
        output::note(format!("Eva may read these in any conversation: {agents}."));
    }

    let stages = server.gate.stages().join(", ");
    if !stages.is_empty() {
        output::note(format!(
            "It gates {stages}. There is no screen to ask on, \
             so an \"ask\" rule gives the default decision at once."
        ));
    }
}
