//! Markdown as wrapped rows. HTML stays text, and a link shows where it leads.

use std::mem;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::{Line, Role, table};
use crate::text;

/// Text that is still growing is laid out again only from about this far before its end.
const OPEN_END: usize = 4 << 10;

fn parser(source: &str) -> Parser<'_> {
    Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS)
}

pub fn rows(source: &str, width: usize, role: Role) -> Vec<Line> {
    let mut page = Page {
        width,
        roles: vec![role],
        ..Page::default()
    };
    parser(source).for_each(|event| page.take(event));
    page.end_line();
    page.rows
}

#[derive(Default)]
struct Page {
    width: usize,
    rows: Vec<Line>,
    line: Line,
    roles: Vec<Role>,
    /// For each quote and item that is open: what starts its next row, and what starts the rows after that.
    margins: Vec<(String, String)>,
    /// For each list that is open, its next number.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    table: Vec<Vec<Line>>,
    wants_gap: bool,
}

impl Page {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.add(self.role(), &text)
            }
            Event::Code(code) => self.add(Role::Code, &code),
            Event::SoftBreak | Event::HardBreak => self.add(self.role(), "\n"),
            Event::TaskListMarker(is_done) => {
                self.add(Role::Key, if is_done { "[x] " } else { "[ ] " })
            }
            Event::Rule => {
                self.end_line();
                self.add(Role::Border, &"─".repeat(self.room().min(40)));
                self.end_block();
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Emphasis => return self.roles.push(Role::Emphasis),
            Tag::Strong => return self.roles.push(Role::Title),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                return self.links.push(dest_url.into_string());
            }
            Tag::TableHead | Tag::TableRow => return self.table.push(Vec::new()),
            _ => self.end_line(),
        }
        match tag {
            Tag::Heading { .. } => self.roles.push(Role::Key),
            Tag::CodeBlock(_) => {
                self.roles.push(Role::Code);
                self.margins.push(("  ".to_owned(), "  ".to_owned()));
            }
            Tag::BlockQuote(_) => self.margins.push(("│ ".to_owned(), "│ ".to_owned())),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number = self
                    .lists
                    .last_mut()
                    .and_then(Option::as_mut)
                    .map(|next| mem::replace(next, *next + 1));
                let mark = number.map_or("• ".to_owned(), |number| format!("{number}. "));
                self.margins
                    .push((mark.clone(), " ".repeat(text::width(&mark))));
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong => drop(self.roles.pop()),
            TagEnd::Link | TagEnd::Image => {
                let is_said = |url: &String| {
                    self.line
                        .parts
                        .last()
                        .is_some_and(|(_, text)| text.ends_with(url))
                };
                if let Some(url) = self.links.pop().filter(|url| !is_said(url)) {
                    self.add(Role::Muted, &format!(" ({url})"));
                }
            }
            TagEnd::TableCell => self
                .table
                .last_mut()
                .into_iter()
                .for_each(|row| row.push(mem::take(&mut self.line))),
            TagEnd::TableHead | TagEnd::TableRow => {}
            TagEnd::Table => {
                table::grid(&mem::take(&mut self.table), self.room())
                    .into_iter()
                    .for_each(|row| self.push(row));
                self.end_block();
            }
            TagEnd::Item => {
                self.end_line();
                self.margins.pop();
                self.wants_gap = false;
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.wants_gap = self.lists.is_empty();
            }
            _ => {
                self.end_block();
                if matches!(tag, TagEnd::Heading(_) | TagEnd::CodeBlock) {
                    self.roles.pop();
                }
                if matches!(tag, TagEnd::BlockQuote(_) | TagEnd::CodeBlock) {
                    self.margins.pop();
                }
            }
        }
    }

    fn role(&self) -> Role {
        self.roles.last().copied().unwrap_or_default()
    }

    fn add(&mut self, role: Role, text: &str) {
        let text = text.replace('\t', "    ");
        match self.line.parts.last_mut() {
            Some((last, held)) if *last == role => *held += &text,
            _ => self.line.parts.push((role, text)),
        }
    }

    /// Nesting takes at most half of the width.
    fn margins_shown(&self) -> usize {
        self.margins.len().min(self.width / 8)
    }

    fn room(&self) -> usize {
        let taken = self.margins[..self.margins_shown()]
            .iter()
            .map(|(_, rest)| text::width(rest))
            .sum();
        self.width.saturating_sub(taken).max(1)
    }

    fn push(&mut self, row: Line) {
        if mem::take(&mut self.wants_gap) && !self.rows.is_empty() {
            self.rows.push(Line::default());
        }
        let shown = self.margins_shown();
        let margin: String = self.margins[..shown]
            .iter_mut()
            .map(|(next, rest)| mem::replace(next, rest.clone()))
            .collect();
        self.rows.push(Line::muted(margin).join(row));
    }

    fn end_line(&mut self) {
        let mut line = mem::take(&mut self.line);
        let Some((_, last)) = line.parts.last_mut() else {
            return;
        };
        last.truncate(last.trim_end_matches('\n').len());
        line.wrapped(self.room())
            .into_iter()
            .for_each(|row| self.push(row));
    }

    fn end_block(&mut self) {
        self.end_line();
        self.wants_gap = true;
    }
}

/// How much of a growing text has rows that are final.
#[derive(Default)]
pub struct Growing {
    bytes: usize,
    rows: usize,
    /// The start of the code block or table that was cut, so that the rest still reads as one.
    opening: String,
}

impl Growing {
    /// Brings `laid` up to date, at a cost that does not grow with the text.
    pub fn extend(&mut self, laid: &mut Vec<Line>, text: &str, width: usize, role: Role) {
        laid.truncate(self.rows);
        while text.len() - self.bytes > OPEN_END {
            let source = format!(
                "{}{}",
                self.opening,
                &text[self.bytes..text.floor_char_boundary(self.bytes + OPEN_END)]
            );
            let (start, opening_lines) = last_block(&source);
            let (own, is_between_blocks) = (self.opening.len(), start > self.opening.len());
            let within = || {
                source[own..]
                    .rfind('\n')
                    .or(source[own..].rfind(' '))
                    .map_or(source.len(), |at| own + at + 1)
            };
            let cut = if is_between_blocks { start } else { within() };
            laid.extend(rows(&source[..cut], width, role));
            laid.extend(is_between_blocks.then(Line::default));
            self.opening = source[start..cut]
                .split_inclusive('\n')
                .take(opening_lines)
                .collect();
            self.opening
                .truncate(self.opening.floor_char_boundary(OPEN_END));
            (self.bytes, self.rows) = (self.bytes + cut - own, laid.len());
        }
        laid.extend(rows(
            &format!("{}{}", self.opening, &text[self.bytes..]),
            width,
            role,
        ));
    }
}

/// Where the line that starts the last block is, and how many of its lines say what kind it is.
fn last_block(source: &str) -> (usize, usize) {
    let (mut depth, mut last) = (0, (0, 0));
    for (event, range) in parser(source).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if depth == 0 {
                    let lines = match tag {
                        Tag::CodeBlock(CodeBlockKind::Fenced(_)) => 1,
                        Tag::Table(_) => 2,
                        _ => 0,
                    };
                    last = (
                        source[..range.start]
                            .rfind('\n')
                            .map_or(0, |newline| newline + 1),
                        lines,
                    );
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(rows: &[Line]) -> Vec<String> {
        rows.iter()
            .map(|row| row.text().trim_end().to_owned())
            .collect()
    }

    #[test]
    fn lists_code_tables_and_links_are_laid_out_and_wrapped_in_any_script() {
        let source = "# Итог\n\n1. 发票金额不符发票金额不符\n   - <b>x</b>\n2. [a](http://b)\n\n```\n\tif\n\nend\n```\n\n| k | v |\n|---|---|\n| 一 | one two three four |";
        let expected = [
            "Итог",
            "",
            "1. 发票金额不符发票",
            "   金额不符",
            "   • <b>x</b>",
            "2. a (http://b)",
            "",
            "      if",
            "",
            "  end",
            "",
            "k  │ v",
            "───┼────────────────",
            "一 │ one two three",
            "   │ four",
        ];
        assert_eq!(texts(&rows(source, 20, Role::Text)), expected);
    }

    #[test]
    fn a_growing_text_has_the_rows_of_the_whole_and_an_endless_block_loses_nothing() {
        let grown = |text: &str| {
            let (mut growing, mut laid) = (Growing::default(), Vec::new());
            for end in (0..text.len()).step_by(997).chain([text.len()]) {
                growing.extend(
                    &mut laid,
                    &text[..text.floor_char_boundary(end)],
                    30,
                    Role::Text,
                );
            }
            assert!(text.len() - growing.bytes <= OPEN_END);
            texts(&laid)
        };
        for text in [
            "Абзац **раз**\n\n- a\n- b\n\n".repeat(600),
            format!("```\n{}```", "# code\n".repeat(2000)),
        ] {
            assert_eq!(grown(&text), texts(&rows(&text, 30, Role::Text)));
        }
        assert_eq!(grown(&"汉".repeat(9000)).concat(), "汉".repeat(9000));
    }
}
