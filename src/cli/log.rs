//! Starts the log file that `--log-file` asks for.

use std::{
    fs::{File, OpenOptions},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    sync::Mutex,
};

use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, layer::SubscriberExt};

use crate::error::{Error, ErrorContext, Result};

const OWNER_ONLY_MODE: u32 = 0o600;

pub fn start(path: &Path) -> Result<()> {
    let file = open_for_appending(path)?;

    // Internal errors are off, so that a full disk does not print over the console's screen.
    let writer = fmt::layer()
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(Mutex::new(file));

    // A library's log lines may quote what was sent or received, so they are left out.
    let only_this_crate = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);

    let subscriber = tracing_subscriber::registry()
        .with(writer)
        .with(only_this_crate);
    tracing::subscriber::set_global_default(subscriber).context("cannot start the log")?;

    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        process = std::process::id(),
        "started"
    );
    Ok(())
}

fn open_for_appending(path: &Path) -> Result<File> {
    let opened = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(OWNER_ONLY_MODE)
        .open(path);

    opened.map_err(|cause| {
        let path = path.display();
        Error::usage(format!("cannot open the log file {path}: {cause}"))
    })
}
