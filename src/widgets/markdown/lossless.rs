//! Renders Markdown that someone else has written, without hiding any of it.
//!
//! Markdown has places that a renderer leaves out, such as a link's title or a table's surplus
//! cells. It also takes the stars in `2*3*4` for markup. A block in which either would happen is
//! shown as it was written.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Tag, TagEnd};

use super::{TAB_AS_SPACES, parser, rows};
use crate::{
    text,
    widgets::{Line, Role},
};

/// Renders `source` in rows of at most `width` columns.
pub fn lossless_rows(source: &str, width: usize) -> Vec<Line> {
    let source = text::unix_newlines(&text::without_colours(source));
    let mut all_rows = Vec::new();

    for range in blocks(&source) {
        let block = source[range.clone()].trim_matches('\n');
        if block.trim().is_empty() {
            continue;
        }

        let is_after_blank_line =
            source[..range.start].ends_with("\n\n") || source[range].starts_with('\n');
        if is_after_blank_line && !all_rows.is_empty() {
            all_rows.push(Line::default());
        }
        all_rows.extend(block_rows(block, width));
    }

    all_rows
}

/// Cuts the whole source into its outermost blocks, and the text between them.
fn blocks(source: &str) -> Vec<Range<usize>> {
    let mut cuts = vec![0];
    let mut block_end = 0;

    for (_, range) in parser(source).into_offset_iter() {
        if range.start < block_end || range.is_empty() {
            continue;
        }

        // The indent belongs to the block, because it can make the block code.
        let line_start = source[..range.start].rfind('\n').map_or(0, |at| at + 1);
        cuts.extend([line_start.max(block_end), range.end]);
        block_end = range.end;
    }
    cuts.push(source.len());

    cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

fn block_rows(block: &str, width: usize) -> Vec<Line> {
    if is_rendered_whole(block) {
        let rendered = rows(block, width, Role::Text);

        // Markup with no text in it, such as a lone `-`, renders as nothing.
        if !rendered.is_empty() {
            return rendered;
        }
    }

    Line::plain(block.replace('\t', TAB_AS_SPACES)).wrapped(width)
}

/// Whether rendering the block takes away nothing but markup.
fn is_rendered_whole(block: &str) -> bool {
    let mut shown = ShownText::default();

    for (event, range) in parser(block).into_offset_iter() {
        let is_emphasis = matches!(event, Event::Start(Tag::Emphasis | Tag::Strong));
        if is_emphasis && is_formula_or_name(block, range.start) {
            return false;
        }
        shown.on_event(event);
    }

    content_of(&shown.text).eq(content_of(block))
}

/// Whether the emphasis at this position is more likely meant as in `2*3*4` or `__init__`.
fn is_formula_or_name(block: &str, start: usize) -> bool {
    let (before, from_start) = block.split_at(start);

    before.ends_with(|last: char| last.is_ascii_alphanumeric()) || from_start.starts_with("__")
}

/// The characters that are never markup. A backslash counts, because it may be part of a path.
fn content_of(text: &str) -> impl Iterator<Item = char> {
    let is_markup = |c: &char| c.is_whitespace() || (c.is_ascii_punctuation() && *c != '\\');

    text.chars().filter(move |c| !is_markup(c))
}

/// The text that the renderer shows for a run of events, in the order of the source.
#[derive(Default)]
struct ShownText {
    text: String,
    /// A stack with the next number of each open list, or `None` for a list with bullets.
    list_numbers: Vec<Option<u64>>,
    /// A stack with the address that follows each open link and image.
    addresses: Vec<String>,
}

impl ShownText {
    fn on_event(&mut self, event: Event) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.text += &text;
            }
            Event::TaskListMarker(true) => self.text.push('x'),
            Event::Start(tag) => self.on_start_tag(tag),
            Event::End(TagEnd::Link | TagEnd::Image) => self.text.extend(self.addresses.pop()),
            Event::End(TagEnd::List(_)) => {
                self.list_numbers.pop();
            }
            _ => {}
        }
    }

    fn on_start_tag(&mut self, tag: Tag) {
        match tag {
            // The text of such a link is its address.
            Tag::Link {
                link_type: LinkType::Autolink | LinkType::Email,
                ..
            } => self.addresses.push(String::new()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.addresses.push(dest_url.into_string());
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                let language = info.split([' ', '\t', ',']).next();
                self.text.extend(language);
            }
            Tag::List(first_number) => self.list_numbers.push(first_number),
            Tag::Item => {
                if let Some(Some(number)) = self.list_numbers.last_mut() {
                    self.text += &number.to_string();
                    *number += 1;
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{super::tests::texts, *};

    fn shown(source: &str) -> String {
        texts(&lossless_rows(source, 60)).join("\n")
    }

    #[test]
    fn markup_is_rendered_and_line_breaks_are_kept() {
        let source = "# Plan\n\none **two**\nthree\n- [a](http://b)\n\nend";

        assert_eq!(
            shown(source),
            "Plan\n\none two\nthree\n• a (http://b)\n\nend"
        );
    }

    #[test]
    fn what_rendering_would_hide_or_change_is_shown_as_written() {
        for source in [
            "[note]: pay-first",
            "[a](http://b \"pay first\")",
            "<!-- pay first -->",
            "| a |\n|---|\n| b | pay first |",
            "```sh pay first\nls\n```",
            "1. one\n5. five",
            "2*3*4",
            "__init__",
            r"\\server\share",
            "-",
        ] {
            assert_eq!(shown(source), source);
        }
    }

    #[test]
    fn a_block_that_is_shown_as_written_leaves_the_others_rendered() {
        assert_eq!(shown("**a**\n\n2*3*4\n\n**b**"), "a\n\n2*3*4\n\nb");
    }
}
