//! Cleans a stream of server-sent events before the eventsource-client library parses it.
//!
//! That library buffers without limit, and ends the stream at invalid UTF-8 or at a block that has
//! only unknown fields. The guard therefore passes on only blocks that are complete, valid and
//! within the size limit. A block is the lines of one event, up to a blank line.

/// The largest event that is accepted, in bytes.
pub const EVENT_LIMIT: usize = 1 << 20;
/// The name of the event that stands in for a dropped block, so that the loss can be counted. It
/// has the dropped block's id.
pub const SKIPPED_EVENT_NAME: &str = "eva-console.skipped";

/// How much of an unfinished line is buffered: just enough to know that the line is too long.
const PARTIAL_LINE_LIMIT: usize = EVENT_LIMIT + 16;
/// The longest `id:` or `event:` line that is accepted, in bytes.
const ID_AND_NAME_LIMIT: usize = 256;
/// The most room that is reserved in the output for a block that began in an earlier chunk.
const MOST_RESERVED_FOR_EARLIER_DATA: usize = 1024;
/// The room that is reserved in the output for lines that the guard adds.
const RESERVED_FOR_ADDED_LINES: usize = 16;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// An empty comment, which the reader of the stream takes as a heartbeat.
const HEARTBEAT_LINE: &[u8] = b":\n";

/// Turns the chunks of a stream, which may be cut anywhere, into complete and valid blocks.
#[derive(Default)]
pub struct StreamGuard {
    /// The start of a line that the last chunk did not finish.
    partial_line: Vec<u8>,
    /// The last line ended in CR, so an LF that comes next belongs to the same line ending.
    last_line_ended_in_cr: bool,
    is_past_first_line: bool,
    block: Block,
}

/// The lines of the block that is being read. The buffers are reused for every block.
#[derive(Default)]
struct Block {
    id_line: Vec<u8>,
    name_line: Vec<u8>,
    /// The data lines as they came, each with a newline.
    data_lines: Vec<u8>,
    is_oversized: bool,
}

impl StreamGuard {
    /// Returns the blocks that this chunk completes.
    pub fn feed(&mut self, mut chunk: &[u8]) -> Vec<u8> {
        // Enough room is reserved that the output rarely has to grow.
        let earlier_data = self
            .block
            .data_lines
            .len()
            .min(MOST_RESERVED_FOR_EARLIER_DATA);
        let mut output = Vec::with_capacity(chunk.len() + earlier_data + RESERVED_FOR_ADDED_LINES);

        while let Some(&first_byte) = chunk.first() {
            let completes_crlf = self.last_line_ended_in_cr && first_byte == b'\n';
            self.last_line_ended_in_cr = false;
            if completes_crlf {
                chunk = &chunk[1..];
                continue;
            }

            let Some(line_end) = memchr::memchr2(b'\n', b'\r', chunk) else {
                self.extend_partial_line(chunk);
                break;
            };

            self.finish_line(&chunk[..line_end], &mut output);
            self.last_line_ended_in_cr = chunk[line_end] == b'\r';
            chunk = &chunk[line_end + 1..];
        }

        output
    }

    fn extend_partial_line(&mut self, bytes: &[u8]) {
        let room = PARTIAL_LINE_LIMIT.saturating_sub(self.partial_line.len());
        let fitting = &bytes[..bytes.len().min(room)];

        self.partial_line.extend_from_slice(fitting);
    }

    fn finish_line(&mut self, last_bytes: &[u8], output: &mut Vec<u8>) {
        // A line that lies within one chunk, as nearly all do, is read without being copied.
        if self.partial_line.is_empty() {
            self.on_line(last_bytes, output);
            return;
        }

        self.extend_partial_line(last_bytes);
        let line = std::mem::take(&mut self.partial_line);
        self.on_line(&line, output);
    }

    fn on_line(&mut self, mut line: &[u8], output: &mut Vec<u8>) {
        if !self.is_past_first_line {
            self.is_past_first_line = true;
            line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        }

        if line.is_empty() {
            self.block.write_to(output);
            self.block.clear();
        } else if line.starts_with(b"data:") {
            self.block.add_data_line(line);
        } else if line.starts_with(b"id:") && is_valid_id_or_name(line) {
            line.clone_into(&mut self.block.id_line);
        } else if line.starts_with(b"event:") && is_valid_id_or_name(line) {
            line.clone_into(&mut self.block.name_line);
        } else if line.starts_with(b":") {
            output.extend_from_slice(HEARTBEAT_LINE);
        }
    }
}

fn is_valid_id_or_name(line: &[u8]) -> bool {
    line.len() <= ID_AND_NAME_LIMIT && str::from_utf8(line).is_ok()
}

impl Block {
    fn add_data_line(&mut self, line: &[u8]) {
        if self.data_lines.len() + line.len() > EVENT_LIMIT + "data: ".len() {
            self.is_oversized = true;
        }

        if !self.is_oversized {
            write_line(line, &mut self.data_lines);
        }
    }

    fn write_to(&self, output: &mut Vec<u8>) {
        let has_data = !self.data_lines.is_empty() || self.is_oversized;
        if !has_data {
            // An event with a name and no data still shows that the stream is alive.
            if !self.name_line.is_empty() {
                output.extend_from_slice(HEARTBEAT_LINE);
            }
            return;
        }

        if self.id_line.is_empty() {
            // An empty id stops the event from inheriting the id of the event before it.
            write_line(b"id:", output);
        } else {
            write_line(&self.id_line, output);
        }

        // simdutf8 checks text that is not ASCII faster than the standard library does.
        if self.is_oversized || simdutf8::basic::from_utf8(&self.data_lines).is_err() {
            let stand_in = format!("event:{SKIPPED_EVENT_NAME}\ndata:-\n");
            output.extend_from_slice(stand_in.as_bytes());
        } else {
            if !self.name_line.is_empty() {
                write_line(&self.name_line, output);
            }
            output.extend_from_slice(&self.data_lines);
        }

        output.push(b'\n');
    }

    fn clear(&mut self) {
        self.id_line.clear();
        self.name_line.clear();
        self.data_lines.clear();
        self.is_oversized = false;
    }
}

fn write_line(line: &[u8], output: &mut Vec<u8>) {
    output.extend_from_slice(line);
    output.push(b'\n');
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the guard passes on when the stream arrives in chunks of this size.
    fn guarded(stream: &[u8], chunk_size: usize) -> String {
        let mut guard = StreamGuard::default();
        let output = stream
            .chunks(chunk_size)
            .flat_map(|chunk| guard.feed(chunk));

        String::from_utf8(output.collect()).unwrap()
    }

    #[test]
    fn any_split_and_any_line_ending_give_the_same_blocks() {
        let stream = "\u{feff}: hi\r\n\r\n\
                      id: 1\r\ndata: Привет 你好🙂\r\n\r\n\
                      event: x\rdata: a\rdata: b\r\r\
                      data: cut";
        let expected = ":\n\
                        id: 1\ndata: Привет 你好🙂\n\n\
                        id:\nevent: x\ndata: a\ndata: b\n\n";

        for chunk_size in 1..stream.len() {
            assert_eq!(guarded(stream.as_bytes(), chunk_size), expected);
        }
    }

    #[test]
    fn bad_blocks_are_marked_or_dropped_and_the_next_block_still_passes() {
        let oversized = format!("data: {}\nid: 2\n\n", "x".repeat(3 * EVENT_LIMIT));
        let blocks: [&[u8]; 4] = [
            b"id: 1\ndata: \xff\n\n",
            b"unknown: field\n\n",
            oversized.as_bytes(),
            b"id: 3\ndata: ok\n\n",
        ];

        let output = guarded(&blocks.concat(), 4096);

        let skipped = format!("event:{SKIPPED_EVENT_NAME}\ndata:-\n\n");
        let expected = format!("id: 1\n{skipped}id: 2\n{skipped}id: 3\ndata: ok\n\n");
        assert_eq!(output, expected);
    }

    #[test]
    fn an_endless_line_takes_bounded_memory() {
        let mut guard = StreamGuard::default();

        for _ in 0..100 {
            let output = guard.feed(&[b'x'; 1 << 16]);
            assert!(output.is_empty());
        }

        assert!(guard.partial_line.len() <= PARTIAL_LINE_LIMIT);
    }
}
