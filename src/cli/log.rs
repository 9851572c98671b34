//! The opt-in log file. It takes this crate's lines alone, since a library's may quote what was sent or received.

use std::{fs::OpenOptions, os::unix::fs::OpenOptionsExt, path::Path, sync::Mutex};

use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, layer::SubscriberExt};

use crate::error::{Error, ErrorContext, Result};

pub fn start(path: &Path) -> Result<()> {
    let file = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path);
    let file = file.map_err(|cause| {
        Error::usage(format!(
            "cannot open the log file {}: {cause}",
            path.display()
        ))
    })?;
    // A full disk must not put a complaint in the middle of the screen.
    let lines = fmt::layer()
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(Mutex::new(file));
    let subscriber = tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO));
    tracing::subscriber::set_global_default(subscriber).context("cannot start the log")?;
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        process = std::process::id(),
        "started"
    );
    Ok(())
}
