//! Filters the lines from a client before the MCP library, rmcp, reads them.
//!
//! rmcp would buffer a line of any length, and ignores a line that it cannot parse. But the kernel
//! allows a tool call if the gate does not answer, and a model can make a request unparsable, for
//! example by putting half of an emoji in its payload. So an unreadable request to the gate is
//! replaced by one that has only its id, and that request gets the default decision. Other
//! unreadable lines are dropped.

use std::{mem, sync::LazyLock};

use regex::bytes::Regex;
use serde_json::Value;

use super::GATE_METHOD;

const MAX_LINE_BYTES: usize = 16 * 1024 * 1024;
/// How much remains of each end of a line that is too long. A request's id and its method come
/// before or after its parameters, so they are near one end.
const BYTES_AT_EACH_END: usize = 1024;

/// Finds a request's id at the start or at the end of a line. Only the `jsonrpc` and `method`
/// fields may lie between the id and that end, so an `id` inside the payload never matches.
static REQUEST_ID: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let other_field = r#"\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*"#;
    let id_field = r#"\s*"id"\s*:\s*(-?[0-9]{1,18}|"[-\w.:]*")\s*"#;

    let at_start = format!(r"^\s*\{{(?:{other_field},)*{id_field},");
    let at_end = format!(r"{id_field}(?:,{other_field})*\}}\s*$");

    Regex::new(&format!("{at_start}|{at_end}")).ok()
});

/// Splits the bytes of one connection into lines, and lets only valid JSON through.
#[derive(Default)]
pub struct LineFilter {
    /// The line that is being received.
    line: Vec<u8>,
    /// Whether the middle of `line` has been discarded.
    is_too_long: bool,
}

impl LineFilter {
    /// Adds bytes from the client. Returns the lines that they complete, ready for rmcp.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut output = Vec::new();

        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.append(piece);

            if piece.ends_with(b"\n") {
                output.extend(self.finish_line());
            }
        }

        output
    }

    fn append(&mut self, piece: &[u8]) {
        self.line.extend(piece);

        if self.line.len() > MAX_LINE_BYTES {
            let middle = BYTES_AT_EACH_END..self.line.len() - BYTES_AT_EACH_END;
            self.line.drain(middle);
            self.is_too_long = true;
        }
    }

    /// Starts the next line. Returns the finished line, or its replacement, or nothing.
    fn finish_line(&mut self) -> Vec<u8> {
        let Self { line, is_too_long } = mem::take(self);

        let is_readable = !is_too_long && serde_json::from_slice::<Value>(&line).is_ok();
        if is_readable {
            line
        } else {
            replacement_request(&line).unwrap_or_default()
        }
    }
}

/// A request to the gate with the same id as `line`, and no parameters. Returns `None` if `line` is
/// not a request to the gate, or if its id cannot be found.
fn replacement_request(line: &[u8]) -> Option<Vec<u8>> {
    let is_for_gate = memchr::memmem::find(line, GATE_METHOD.as_bytes()).is_some();
    if !is_for_gate {
        return None;
    }

    // The first group is an id at the start of the line, and the second is one at its end.
    let captures = REQUEST_ID.as_ref()?.captures(line)?;
    let id = captures.get(1).or(captures.get(2))?;
    let id = String::from_utf8_lossy(id.as_bytes());

    let mut request =
        format!(r#"{{"jsonrpc": "2.0", "id": {id}, "method": "{GATE_METHOD}", "params": {{}}}}"#);
    request.push('\n');

    Some(request.into_bytes())
}
