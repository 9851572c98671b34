//! Stands between the socket and rmcp, which reads a line of any length and ignores one that it cannot parse.
//!
//! The kernel takes silence for consent, and a model can put half an emoji in a payload. So a request of the gate that
//! cannot be read is passed on with its id alone, and gets the default answer.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

pub const HANDLE: &str = "middleware/handle";
const MESSAGE_LIMIT: usize = 16 << 20;
/// What is kept of each end of a line that is too long. The id and the method stand at one end or the other.
const END: usize = 1024;

#[derive(Default)]
pub struct Lines {
    pending: Vec<u8>,
    is_cut: bool,
}

impl Lines {
    /// Returns the lines that this chunk completes.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut passed = Vec::new();
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.pending.extend(piece);
            if self.pending.len() > MESSAGE_LIMIT {
                self.pending.drain(END..self.pending.len() - END);
                self.is_cut = true;
            }
            if piece.ends_with(b"\n") {
                let Self { pending, is_cut } = std::mem::take(self);
                let is_readable = !is_cut && serde_json::from_slice::<Value>(&pending).is_ok();
                passed.extend(if is_readable {
                    pending
                } else {
                    stand_in(&pending).unwrap_or_default()
                });
            }
        }
        passed
    }
}

fn stand_in(line: &[u8]) -> Option<Vec<u8>> {
    static ID: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let (other, id) = (
            r#"\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*"#,
            r#"\s*"id"\s*:\s*(-?[0-9]{1,18}|"[-\w.:]*")\s*"#,
        );
        Regex::new(&format!(
            r"^\s*\{{(?:{other},)*{id},|{id}(?:,{other})*\}}\s*$"
        ))
        .ok()
    });
    memchr::memmem::find(line, HANDLE.as_bytes())?;
    let id = ID
        .as_ref()?
        .captures(line)?
        .iter()
        .skip(1)
        .flatten()
        .next()?;
    let id = String::from_utf8_lossy(id.as_bytes());
    Some(
        format!(
            "{{\"jsonrpc\": \"2.0\", \"id\": {id}, \"method\": \"{HANDLE}\", \"params\": {{}}}}\n"
        )
        .into(),
    )
}
