//! Serves the module on standard input and output, to the MCP client that has started the process.

use std::{io, os::fd::AsFd};

use tokio::{fs::File, io::AsyncReadExt};

use super::{ModuleServer, serve_connection};
use crate::error::{ErrorContext, Result};

impl ModuleServer {
    /// Serves one client until standard input ends. Nothing else may print on standard output.
    pub async fn serve_stdio(&self) -> Result<()> {
        let input = as_async_file(io::stdin()).context("cannot read standard input")?;
        let output = as_async_file(io::stdout()).context("cannot write to standard output")?;

        // The last request counts even if no line break follows it.
        let input = input.chain(b"\n".as_slice());

        serve_connection(self.clone(), input, output).await
    }
}

/// A [`File`] does its I/O on a blocking thread, so it suits a pipe, a socket, a terminal and a
/// regular file alike.
fn as_async_file(stream: impl AsFd) -> io::Result<File> {
    let descriptor = stream.as_fd().try_clone_to_owned()?;

    Ok(File::from_std(descriptor.into()))
}
