//! Stands between the socket and eventsource-client, which buffers without limit and ends the stream at bad
//! UTF-8 or a block of unknown fields. Only whole, bounded, valid blocks get past.

pub const EVENT_LIMIT: usize = 1 << 20;
/// The event name under which a block that was dropped is passed on, with its id, so that it is counted.
pub const SKIPPED: &str = "eva-console.skipped";

const LABEL_LIMIT: usize = 256;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

#[derive(Default)]
pub struct Guard {
    /// The start of a line that the last chunk did not finish.
    partial: Vec<u8>,
    ended_in_cr: bool,
    past_first_line: bool,
    id: Vec<u8>,
    name: Vec<u8>,
    /// The block's data lines as they came, each with a newline.
    data: Vec<u8>,
    oversized: bool,
}

impl Guard {
    /// Returns the blocks that this chunk completes.
    pub fn feed(&mut self, mut chunk: &[u8]) -> Vec<u8> {
        let mut passed = Vec::with_capacity(chunk.len() + self.data.len().min(1024) + 16);
        while let Some(&first) = chunk.first() {
            if std::mem::take(&mut self.ended_in_cr) && first == b'\n' {
                chunk = &chunk[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', chunk) else {
                self.hold(chunk);
                break;
            };
            if self.partial.is_empty() {
                self.take_line(&chunk[..end], &mut passed);
            } else {
                self.hold(&chunk[..end]);
                let line = std::mem::take(&mut self.partial);
                self.take_line(&line, &mut passed);
            }
            self.ended_in_cr = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
        }
        passed
    }

    /// Keeps just enough of an endless line to know that it is too long.
    fn hold(&mut self, piece: &[u8]) {
        let room = (EVENT_LIMIT + 16).saturating_sub(self.partial.len());
        self.partial
            .extend_from_slice(&piece[..piece.len().min(room)]);
    }

    fn take_line(&mut self, mut line: &[u8], passed: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.past_first_line, true) {
            line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        }
        let label = |line: &[u8]| line.len() <= LABEL_LIMIT && str::from_utf8(line).is_ok();
        if line.is_empty() {
            self.end_block(passed);
        } else if line.starts_with(b"data:") {
            self.oversized |= self.data.len() + line.len() > EVENT_LIMIT + "data: ".len();
            if !self.oversized {
                self.data.extend_from_slice(line);
                self.data.push(b'\n');
            }
        } else if line.starts_with(b"id:") && label(line) {
            line.clone_into(&mut self.id);
        } else if line.starts_with(b"event:") && label(line) {
            line.clone_into(&mut self.name);
        } else if line.starts_with(b":") {
            passed.extend_from_slice(b":\n");
        }
    }

    fn end_block(&mut self, passed: &mut Vec<u8>) {
        if self.data.is_empty() && !self.oversized {
            // A name with no data is still a sign of life.
            passed.extend_from_slice(if self.name.is_empty() { b"" } else { b":\n" });
        } else {
            // An empty id, so that an event without one does not inherit the last.
            passed.extend_from_slice(if self.id.is_empty() { b"id:" } else { &self.id });
            passed.push(b'\n');
            if self.oversized || simdutf8::basic::from_utf8(&self.data).is_err() {
                passed.extend_from_slice(format!("event:{SKIPPED}\ndata:-\n").as_bytes());
            } else {
                if !self.name.is_empty() {
                    passed.extend_from_slice(&self.name);
                    passed.push(b'\n');
                }
                passed.extend_from_slice(&self.data);
            }
            passed.push(b'\n');
        }
        self.id.clear();
        self.name.clear();
        self.data.clear();
        self.oversized = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed(stream: &[u8], chunk_size: usize) -> String {
        let mut guard = Guard::default();
        String::from_utf8(
            stream
                .chunks(chunk_size)
                .flat_map(|chunk| guard.feed(chunk))
                .collect(),
        )
        .unwrap()
    }

    #[test]
    fn any_split_and_any_line_ending_give_the_same_blocks() {
        let stream = "\u{feff}: hi\r\n\r\nid: 1\r\ndata: Привет 你好🙂\r\n\r\nevent: x\rdata: a\rdata: b\r\rdata: cut";
        for size in 1..stream.len() {
            let wanted = ":\nid: 1\ndata: Привет 你好🙂\n\nid:\nevent: x\ndata: a\ndata: b\n\n";
            assert_eq!(passed(stream.as_bytes(), size), wanted);
        }
    }

    #[test]
    fn bad_blocks_are_marked_or_dropped_and_block_nothing() {
        let long = [
            b"data: ".as_slice(),
            &vec![b'x'; 3 * EVENT_LIMIT],
            b"\nid: 2\n\n",
        ]
        .concat();
        let stream = [
            b"id: 1\ndata: \xff\n\nunknown: field\n\n".as_slice(),
            &long,
            b"id: 3\ndata: ok\n\n",
        ]
        .concat();
        let skipped = format!("event:{SKIPPED}\ndata:-\n\n");
        assert_eq!(
            passed(&stream, 4096),
            format!("id: 1\n{skipped}id: 2\n{skipped}id: 3\ndata: ok\n\n")
        );
    }

    #[test]
    fn an_endless_line_takes_bounded_memory() {
        let mut guard = Guard::default();
        for _ in 0..100 {
            assert!(guard.feed(&[b'x'; 1 << 16]).is_empty());
        }
        assert!(guard.partial.len() <= EVENT_LIMIT + 16);
    }
}
