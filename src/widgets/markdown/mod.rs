//! Renders Markdown as wrapped rows. HTML is shown as text, and a link is followed by its address.

mod cjk;
mod code_blocks;
mod lossless;
mod streaming;

use std::mem;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub use self::{
    code_blocks::{CodeBlock, code_blocks},
    lossless::lossless_rows,
    streaming::StreamingRenderer,
};
use super::{Line, Role, table};
use crate::text;

const MAX_RULE_WIDTH: usize = 40;
const TAB_AS_SPACES: &str = "    ";
/// One level of nesting is shown for every so many columns. An indent is up to about four columns
/// wide, so nesting takes at most half of the width.
const COLUMNS_PER_NESTING_LEVEL: usize = 8;

/// Renders `source` in rows of at most `width` columns. Text with no markup gets `base_role`.
pub fn rows(source: &str, width: usize, base_role: Role) -> Vec<Line> {
    let mut renderer = Renderer {
        width,
        roles: vec![base_role],
        ..Renderer::default()
    };

    let source = text::without_colours(source);
    let source = cjk::with_spacers(&source);
    for event in parser(&source) {
        renderer.on_event(event);
    }
    renderer.end_line();

    renderer.rows
}

fn parser(source: &str) -> Parser<'_> {
    Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS)
}

/// A table's cell has no other way to hold a line break, so models write this tag there.
fn is_line_break(tag: &str) -> bool {
    let name = tag.trim_matches(['<', '>', '/', ' ']);

    name.eq_ignore_ascii_case("br")
}

/// What a quote, a code block or a list item puts at the start of its rows.
struct Indent {
    /// For a list item this is the bullet or the number, until the first row has used it.
    next_row: String,
    later_rows: String,
}

impl Indent {
    fn on_every_row(prefix: &str) -> Self {
        Self {
            next_row: prefix.to_owned(),
            later_rows: prefix.to_owned(),
        }
    }

    /// The marker on the first row, and spaces under it.
    fn for_list_item(marker: String) -> Self {
        Self {
            later_rows: " ".repeat(text::width(&marker)),
            next_row: marker,
        }
    }

    /// Returns the prefix for one row, and moves on to the next row.
    fn advance(&mut self) -> String {
        mem::replace(&mut self.next_row, self.later_rows.clone())
    }
}

/// Turns the parser's events into rows. In each stack, the innermost open element is the last.
#[derive(Default)]
struct Renderer {
    width: usize,
    /// The finished rows.
    rows: Vec<Line>,
    /// The text of the current paragraph or table cell, not wrapped yet.
    line: Line,
    /// A stack with the role of each open element that styles its text.
    roles: Vec<Role>,
    /// A stack with the indent of each open quote, code block and list item.
    indents: Vec<Indent>,
    /// A stack with the next number of each open list, or `None` for a list with bullets.
    list_numbers: Vec<Option<u64>>,
    /// A stack with the address of each open link and image.
    link_urls: Vec<String>,
    /// The cells of the open table, row by row.
    table_rows: Vec<Vec<Line>>,
    /// Whether a blank row must come before the next row.
    needs_blank_row: bool,
}

impl Renderer {
    fn on_event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.on_start_tag(tag),
            Event::End(tag) => self.on_end_tag(tag),
            Event::InlineHtml(tag) if is_line_break(&tag) => self.append(self.current_role(), "\n"),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.append(self.current_role(), &text);
            }
            Event::Code(code) => self.append(Role::Code, &code),
            Event::SoftBreak | Event::HardBreak => self.append(self.current_role(), "\n"),
            Event::TaskListMarker(is_done) => {
                let checkbox = if is_done { "[x] " } else { "[ ] " };
                self.append(Role::Key, checkbox);
            }
            Event::Rule => self.add_rule(),
            _ => {}
        }
    }

    fn on_start_tag(&mut self, tag: Tag) {
        match tag {
            Tag::Emphasis => self.roles.push(Role::Emphasis),
            Tag::Strong => self.roles.push(Role::Title),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.link_urls.push(dest_url.into_string());
            }
            Tag::TableHead | Tag::TableRow => self.table_rows.push(Vec::new()),
            block => self.start_block(block),
        }
    }

    fn start_block(&mut self, tag: Tag) {
        self.end_line();

        match tag {
            Tag::Heading { .. } => self.roles.push(Role::Key),
            Tag::CodeBlock(kind) => self.start_code_block(&kind),
            Tag::BlockQuote(_) => self.indents.push(Indent::on_every_row("│ ")),
            Tag::List(first_number) => self.list_numbers.push(first_number),
            Tag::Item => {
                let marker = self.next_list_marker();
                self.indents.push(Indent::for_list_item(marker));
            }
            _ => {}
        }
    }

    /// The top of the frame is always one row, which the streaming renderer relies on.
    fn start_code_block(&mut self, kind: &CodeBlockKind) {
        let top = format!("┌ {}", code_blocks::name_of(kind));
        self.push_row(Line::muted(text::clip(&top, self.text_width())));

        self.roles.push(Role::Code);
        self.indents.push(Indent::on_every_row("│ "));
    }

    fn end_code_block(&mut self) {
        self.end_line();
        self.roles.pop();
        self.indents.pop();

        self.push_row(Line::muted("└"));
        self.needs_blank_row = true;
    }

    fn next_list_marker(&mut self) -> String {
        let Some(Some(number)) = self.list_numbers.last_mut() else {
            return "• ".to_owned();
        };

        let marker = format!("{number}. ");
        *number += 1;
        marker
    }

    fn on_end_tag(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong => {
                self.roles.pop();
            }
            TagEnd::Link | TagEnd::Image => self.end_link(),
            TagEnd::TableCell => self.end_table_cell(),
            TagEnd::TableHead | TagEnd::TableRow => {}
            TagEnd::Table => self.end_table(),
            TagEnd::Item => {
                self.end_line();
                self.indents.pop();
                self.needs_blank_row = false;
            }
            TagEnd::List(_) => {
                self.list_numbers.pop();
                let was_outermost_list = self.list_numbers.is_empty();
                self.needs_blank_row = was_outermost_list;
            }
            TagEnd::Heading(_) => {
                self.end_block();
                self.roles.pop();
            }
            TagEnd::CodeBlock => self.end_code_block(),
            TagEnd::BlockQuote(_) => {
                self.end_block();
                self.indents.pop();
            }
            _ => self.end_block(),
        }
    }

    /// Shows the link's address, unless the link's text already ends with it.
    fn end_link(&mut self) {
        let Some(url) = self.link_urls.pop() else {
            return;
        };

        let last_part = self.line.parts.last();
        let is_url_shown = last_part.is_some_and(|(_, text)| text.ends_with(&url));
        if !is_url_shown {
            self.append(Role::Muted, &format!(" ({url})"));
        }
    }

    fn end_table_cell(&mut self) {
        if let Some(row) = self.table_rows.last_mut() {
            row.push(mem::take(&mut self.line));
        }
    }

    fn end_table(&mut self) {
        let table_rows = mem::take(&mut self.table_rows);
        for row in table::grid(&table_rows, self.text_width()) {
            self.push_row(row);
        }

        self.end_block();
    }

    fn add_rule(&mut self) {
        self.end_line();

        let width = self.text_width().min(MAX_RULE_WIDTH);
        self.append(Role::Border, &"─".repeat(width));
        self.end_block();
    }

    fn current_role(&self) -> Role {
        self.roles.last().copied().unwrap_or_default()
    }

    /// Appends text to the current line.
    fn append(&mut self, role: Role, text: &str) {
        let text = cjk::without_spacers(text).replace('\t', TAB_AS_SPACES);

        match self.line.parts.last_mut() {
            Some((last_role, last_text)) if *last_role == role => last_text.push_str(&text),
            _ => self.line.parts.push((role, text)),
        }
    }

    fn visible_indent_count(&self) -> usize {
        self.indents
            .len()
            .min(self.width / COLUMNS_PER_NESTING_LEVEL)
    }

    /// The width that the indents leave for text.
    fn text_width(&self) -> usize {
        let indent_width = self.indents[..self.visible_indent_count()]
            .iter()
            .map(|indent| text::width(&indent.later_rows))
            .sum();

        self.width.saturating_sub(indent_width).max(1)
    }

    /// Adds a wrapped row, after its indents.
    fn push_row(&mut self, row: Line) {
        if self.needs_blank_row && !self.rows.is_empty() {
            self.rows.push(Line::default());
        }
        self.needs_blank_row = false;

        let indent_count = self.visible_indent_count();
        let prefix: String = self.indents[..indent_count]
            .iter_mut()
            .map(Indent::advance)
            .collect();

        self.rows.push(Line::muted(prefix).join(row));
    }

    /// Wraps the current line into rows, and starts an empty one.
    fn end_line(&mut self) {
        let mut line = mem::take(&mut self.line);
        let Some((_, last_text)) = line.parts.last_mut() else {
            return;
        };
        last_text.truncate(last_text.trim_end_matches('\n').len());

        for row in line.wrapped(self.text_width()) {
            self.push_row(row);
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        self.needs_blank_row = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text of each row, without the spaces at its end.
    pub fn texts(rows: &[Line]) -> Vec<String> {
        rows.iter()
            .map(|row| row.text().trim_end().to_owned())
            .collect()
    }

    #[test]
    fn a_br_tag_starts_a_line_inside_a_cell() {
        let shown = texts(&rows("| a |\n|---|\n| one<br/>two |", 40, Role::Text));

        assert_eq!(shown[shown.len() - 2..], ["one", "two"]);
    }

    #[test]
    fn a_column_is_as_wide_as_its_longest_word() {
        let source = "| a | b |\n|---|---|\n| a reconciliation | one two three four |";

        let shown = texts(&rows(source, 24, Role::Text));

        let expected = [
            "a              │ one two",
            "reconciliation │ three",
            "               │ four",
        ];
        assert_eq!(shown[2..], expected);
    }

    #[test]
    fn a_table_whose_words_do_not_fit_side_by_side_is_a_list() {
        let source = "| a | b |\n|---|---|\n| reconciliation | classification |";

        let shown = texts(&rows(source, 24, Role::Text));

        assert_eq!(shown[..2], ["a: reconciliation", "b: classification"]);
    }

    #[test]
    fn a_document_with_lists_code_tables_and_links_is_laid_out_in_any_script() {
        let source = [
            "# Итог",
            "",
            "1. 发票金额不符发票金额不符",
            "   - <b>x</b>",
            "2. [a](http://b)",
            "",
            "```",
            "\tif",
            "",
            "end",
            "```",
            "",
            "| k | v |",
            "|---|---|",
            "| 一 | one two three four |",
        ];

        let rendered = rows(&source.join("\n"), 20, Role::Text);

        let expected = [
            "Итог",
            "",
            "1. 发票金额不符发票",
            "   金额不符",
            "   • <b>x</b>",
            "2. a (http://b)",
            "",
            "┌ code",
            "│     if",
            "│",
            "│ end",
            "└",
            "",
            "k  │ v",
            "───┼────────────────",
            "一 │ one two three",
            "   │ four",
        ];
        assert_eq!(texts(&rendered), expected);
    }
}
