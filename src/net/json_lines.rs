//! Rewrites a stream of JSON lines as server-sent events, so that both have one parser and one set
//! of limits.

/// Some streams put this byte before each JSON text.
const RECORD_SEPARATOR: u8 = 0x1E;

/// Makes an event of each line, and a heartbeat of each blank line. It buffers nothing.
#[derive(Default)]
pub struct JsonLines {
    /// Whether the last chunk ended in the middle of a line.
    is_within_line: bool,
}

impl JsonLines {
    /// Rewrites a chunk, which may be cut anywhere.
    pub fn as_events(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut output = Vec::with_capacity(chunk.len());

        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            if self.is_within_line {
                output.extend_from_slice(piece);
            } else {
                self.start_line(piece, &mut output);
            }

            if self.is_within_line && piece.ends_with(b"\n") {
                self.is_within_line = false;
                output.push(b'\n');
            }
        }

        output
    }

    fn start_line(&mut self, piece: &[u8], output: &mut Vec<u8>) {
        let text = piece.strip_prefix(&[RECORD_SEPARATOR]).unwrap_or(piece);
        let text = text.trim_ascii_start();

        if !text.is_empty() {
            self.is_within_line = true;
            output.extend_from_slice(b"data:");
            output.extend_from_slice(text);
        } else if piece.ends_with(b"\n") {
            output.extend_from_slice(b":\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_is_one_event_wherever_the_chunks_are_cut() {
        let stream = b"{\"a\": 1}\n\r\n\x1E{\"b\": 2}\r\n";

        for size in 1..=stream.len() {
            let mut lines = JsonLines::default();
            let chunks = stream.chunks(size);
            let events: Vec<u8> = chunks.flat_map(|chunk| lines.as_events(chunk)).collect();

            assert_eq!(events, b"data:{\"a\": 1}\n\n:\ndata:{\"b\": 2}\r\n\n");
        }
    }
}
