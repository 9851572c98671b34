//! Renders Markdown that is still arriving, at a cost that does not grow with its length.
//!
//! The start of the text is rendered once, chunk by chunk, and those rows are final. Only the tail
//! after the last chunk is rendered again when more text arrives.

use pulldown_cmark::{CodeBlockKind, Event, Tag};

use super::parser;
use crate::widgets::{Line, Role};

/// When the tail is longer than this, a chunk from its start is made final.
const MAX_TAIL_BYTES: usize = 4 * 1024;

/// Remembers how much of a growing text has been rendered for good.
#[derive(Default)]
pub struct StreamingRenderer {
    final_bytes: usize,
    final_rows: usize,
    /// If the last chunk ended inside a code block or a table, these are the lines that opened it.
    /// They are put before the tail, so that the tail is parsed as the same kind of block.
    block_header: String,
    /// The last chunk ended inside a code block, so the top of its frame has been drawn.
    is_in_code_block: bool,
}

impl StreamingRenderer {
    /// Brings `rows` up to date with `text`, which must be the text of the last call with more
    /// added at its end.
    pub fn extend(&mut self, rows: &mut Vec<Line>, text: &str, width: usize, role: Role) {
        rows.truncate(self.final_rows);

        while text.len() - self.final_bytes > MAX_TAIL_BYTES {
            self.finalize_chunk(rows, text, width, role);
        }

        let tail = format!("{}{}", self.block_header, &text[self.final_bytes..]);
        rows.extend(self.continuing_rows(&tail, width, role));
    }

    fn continuing_rows(&self, source: &str, width: usize, role: Role) -> Vec<Line> {
        let rows = super::rows(source, width, role);
        let repeated_rows = usize::from(self.is_in_code_block);

        rows.into_iter().skip(repeated_rows).collect()
    }

    /// Renders one chunk from the start of the tail. The chunk ends between two blocks if it can.
    fn finalize_chunk(&mut self, rows: &mut Vec<Line>, text: &str, width: usize, role: Role) {
        let limit = text.floor_char_boundary(self.final_bytes + MAX_TAIL_BYTES);
        let source = format!("{}{}", self.block_header, &text[self.final_bytes..limit]);
        let header_bytes = self.block_header.len();

        let last_block = last_block(&source);
        let ends_between_blocks = last_block.offset > header_bytes;
        let chunk_end = if ends_between_blocks {
            last_block.offset
        } else {
            header_bytes + last_break(&source[header_bytes..])
        };

        rows.extend(self.continuing_rows(&source[..chunk_end], width, role));
        self.is_in_code_block = last_block.is_fenced_code && !ends_between_blocks;
        if ends_between_blocks {
            rows.push(Line::default());
        } else if self.is_in_code_block {
            // The bottom of the frame belongs to a later chunk.
            rows.pop();
        }

        let unfinished_block = &source[last_block.offset..chunk_end];
        self.block_header = first_lines(unfinished_block, last_block.header_lines);
        self.final_bytes += chunk_end - header_bytes;
        self.final_rows = rows.len();
    }
}

/// The start of a top-level block.
#[derive(Default)]
struct BlockStart {
    /// The byte offset of the block's first line.
    offset: usize,
    /// How many lines at the start of the block tell the parser what kind of block it is.
    header_lines: usize,
    is_fenced_code: bool,
}

fn last_block(source: &str) -> BlockStart {
    let mut last_block = BlockStart::default();
    let mut depth = 0;

    for (event, range) in parser(source).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if depth == 0 {
                    last_block = BlockStart {
                        offset: line_start(source, range.start),
                        header_lines: header_line_count(&tag),
                        is_fenced_code: matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(_))),
                    };
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }

    last_block
}

fn header_line_count(tag: &Tag) -> usize {
    match tag {
        // The opening fence.
        Tag::CodeBlock(CodeBlockKind::Fenced(_)) => 1,
        // The titles, and the dashes under them.
        Tag::Table(_) => 2,
        _ => 0,
    }
}

fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}

/// The offset after the last newline, or else after the last space, or else at the end.
fn last_break(text: &str) -> usize {
    let separator = text.rfind('\n').or_else(|| text.rfind(' '));

    separator.map_or(text.len(), |offset| offset + 1)
}

/// The first `count` lines of `text`, cut short if they are longer than a tail may be.
fn first_lines(text: &str, count: usize) -> String {
    let mut lines: String = text.split_inclusive('\n').take(count).collect();
    lines.truncate(lines.floor_char_boundary(MAX_TAIL_BYTES));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::widgets::markdown::{self, tests::texts};

    const WIDTH: usize = 30;
    /// A prime, so that pieces end at all kinds of positions in a text that repeats.
    const PIECE_BYTES: usize = 997;

    fn render_in_pieces(text: &str) -> Vec<String> {
        let mut layout = StreamingRenderer::default();
        let mut rows = Vec::new();

        for end in (0..text.len()).step_by(PIECE_BYTES).chain([text.len()]) {
            let text_so_far = &text[..text.floor_char_boundary(end)];
            layout.extend(&mut rows, text_so_far, WIDTH, Role::Text);
        }

        let tail_bytes = text.len() - layout.final_bytes;
        assert!(tail_bytes <= MAX_TAIL_BYTES);

        texts(&rows)
    }

    fn render_at_once(text: &str) -> Vec<String> {
        texts(&markdown::rows(text, WIDTH, Role::Text))
    }

    #[test]
    fn many_short_blocks_look_the_same_in_pieces_as_at_once() {
        let text = "Абзац **раз**\n\n- a\n- b\n\n".repeat(600);

        assert_eq!(render_in_pieces(&text), render_at_once(&text));
    }

    #[test]
    fn a_long_code_block_looks_the_same_in_pieces_as_at_once() {
        let text = format!("```\n{}```", "# code\n".repeat(2000));

        assert_eq!(render_in_pieces(&text), render_at_once(&text));
    }

    #[test]
    fn a_long_paragraph_with_no_spaces_loses_nothing() {
        let text = "汉".repeat(9000);

        assert_eq!(render_in_pieces(&text).concat(), text);
    }
}
