//! Where each value of a document stands in its text, from the YAML parser's events. JSON is YAML too.

use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StructureStyle, options};

#[derive(Default)]
pub struct Node {
    pub range: Range<usize>,
    /// It is in braces or brackets.
    pub is_flow: bool,
    pub items: Vec<Item>,
}

/// An entry of a map, or an item of a list.
pub struct Item {
    pub key: Option<String>,
    /// Of its key or its dash, if it has one.
    pub start: usize,
    pub node: Node,
}

struct Open {
    node: Node,
    is_map: bool,
    key: Option<(String, usize)>,
}

/// The document, and the comments up to its end.
pub fn of(text: &str) -> Option<(Node, Vec<Range<usize>>)> {
    let (mut open, mut last_end, mut comments, mut root) =
        (Vec::<Open>::new(), 0, Vec::new(), None);
    for parsed in Parser::new_from_str_with_options(
        text,
        options! { max_buffered_comment_events: usize::MAX },
    ) {
        let (event, span) = parsed.ok()?;
        let range = span.byte_range()?;
        // A block of text claims the blank lines after it.
        let range = range.start..range.start + text.get(range)?.trim_end().len();
        let (node, scalar) = match event {
            Event::MappingStart { style, .. } | Event::SequenceStart { style, .. } => {
                let node = Node {
                    range,
                    is_flow: style == StructureStyle::Flow,
                    items: Vec::new(),
                };
                open.push(Open {
                    node,
                    is_map: matches!(event, Event::MappingStart { .. }),
                    key: None,
                });
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let mut node = open.pop()?.node;
                node.range.end = if node.is_flow {
                    range.start + 1
                } else {
                    node.items.last()?.node.range.end
                };
                (node, None)
            }
            // A value that is left out has no place of its own, so it is given the one after its colon or dash.
            Event::Scalar {
                value,
                style: ScalarStyle::Plain { .. },
                ..
            } if ["", "~"].contains(&&*value) && &text[range.clone()] != "~" => {
                let after = text[last_end..]
                    .find([':', '-'])
                    .map_or(last_end, |mark| last_end + mark + 1);
                (
                    Node {
                        range: after..after,
                        ..Node::default()
                    },
                    None,
                )
            }
            Event::Scalar { value, .. } => (
                Node {
                    range,
                    ..Node::default()
                },
                Some(value),
            ),
            Event::Alias { .. } => (
                Node {
                    range,
                    ..Node::default()
                },
                None,
            ),
            Event::Comment { .. } => {
                comments.push(range);
                continue;
            }
            Event::DocumentEnd { .. } if root.is_some() => break,
            _ => continue,
        };
        last_end = node.range.end;
        let Some(parent) = open.last_mut() else {
            root = Some(node);
            continue;
        };
        let (key, start) = match parent.key.take() {
            Some((key, start)) => (Some(key), start),
            None if parent.is_map => {
                parent.key = Some((scalar?.into_owned(), node.range.start));
                continue;
            }
            None if parent.node.is_flow => (None, node.range.start),
            None => {
                let after_last = parent
                    .node
                    .items
                    .last()
                    .map_or(line_start(text, parent.node.range.start), |last| {
                        last.node.range.end
                    });
                (
                    None,
                    dash(text, after_last..node.range.start).unwrap_or(node.range.start),
                )
            }
        };
        parent.node.items.push(Item { key, start, node });
    }
    Some((root?, comments))
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// The last dash before an item that is not in a comment.
fn dash(text: &str, between: Range<usize>) -> Option<usize> {
    let mut end = between.end;
    text.get(between)?.rsplit('\n').find_map(|line| {
        let start = end - line.len();
        end = start.saturating_sub(1);
        let code = line.split('#').next()?;
        Some(
            start
                + code
                    .rfind("- ")
                    .or(code.trim_end().strip_suffix('-').map(str::len))?,
        )
    })
}
