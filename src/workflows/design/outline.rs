//! Finds where each value of a document is in its text, from the events of the YAML parser.
//!
//! JSON is valid YAML, so this works for both. All positions are byte offsets.

use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StructureStyle, options};

/// Where the values and the comments of a document are.
pub struct Outline {
    pub root: Node,
    /// The comments up to the end of the document.
    pub comments: Vec<Range<usize>>,
}

/// One value in the text.
pub struct Node {
    pub range: Range<usize>,
    /// Whether this is a map or a list in YAML's flow style, which means in braces or brackets.
    /// The other style is the block style, which uses indentation.
    pub is_flow: bool,
    /// Empty for a scalar or an alias.
    pub entries: Vec<NodeEntry>,
}

/// An entry of a map, or an item of a list.
pub struct NodeEntry {
    /// `None` in a list.
    pub key: Option<String>,
    /// Where the entry's key or dash starts. If it has neither, where its value starts.
    pub start: usize,
    pub value: Node,
}

impl Node {
    fn leaf(range: Range<usize>) -> Self {
        Self {
            range,
            is_flow: false,
            entries: Vec::new(),
        }
    }
}

impl NodeEntry {
    pub fn end(&self) -> usize {
        self.value.range.end
    }
}

impl Outline {
    /// `None` if `text` is not valid YAML, or if it has a key that is not a scalar.
    pub fn parse(text: &str) -> Option<Self> {
        let mut builder = OutlineBuilder {
            text,
            ..OutlineBuilder::default()
        };
        let options = options! { max_buffered_comment_events: usize::MAX };

        for parsed in Parser::new_from_str_with_options(text, options) {
            let (event, span) = parsed.ok()?;

            // The span of a block scalar (`|` or `>`) includes the blank lines after it.
            let span = span.byte_range()?;
            let trimmed_length = text.get(span.clone())?.trim_end().len();
            let range = span.start..span.start + trimmed_length;

            if matches!(event, Event::DocumentEnd { .. }) && builder.root.is_some() {
                break;
            }
            builder.on_event(event, range)?;
        }

        Some(Self {
            root: builder.root?,
            comments: builder.comments,
        })
    }
}

/// Builds an [`Outline`] from parser events. Its methods return `None` if that is not possible.
#[derive(Default)]
struct OutlineBuilder<'a> {
    text: &'a str,
    /// The maps and lists that have started and not yet ended, the innermost last.
    open_containers: Vec<OpenContainer>,
    /// Where the last complete key or value ends.
    last_node_end: usize,
    comments: Vec<Range<usize>>,
    root: Option<Node>,
}

/// A map or a list whose end the parser has not reached yet.
struct OpenContainer {
    node: Node,
    is_map: bool,
    /// The key whose value comes next.
    pending_key: Option<PendingKey>,
}

/// A key of a map that has been read without its value.
struct PendingKey {
    name: String,
    start: usize,
}

impl OutlineBuilder<'_> {
    fn on_event(&mut self, event: Event, range: Range<usize>) -> Option<()> {
        match event {
            Event::MappingStart { style, .. } | Event::SequenceStart { style, .. } => {
                let is_flow = style == StructureStyle::Flow;

                self.open_containers.push(OpenContainer {
                    node: Node {
                        range,
                        is_flow,
                        entries: Vec::new(),
                    },
                    is_map: matches!(event, Event::MappingStart { .. }),
                    pending_key: None,
                });
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                self.close_container(range.start)?;
            }
            Event::Scalar { value, style, .. } => {
                // The parser reports an omitted value as a null that is not in the text.
                let is_null =
                    matches!(style, ScalarStyle::Plain { .. }) && matches!(&*value, "" | "~");
                let is_omitted = is_null && &self.text[range.clone()] != "~";

                if is_omitted {
                    self.add_node(self.omitted_value(), None)?;
                } else {
                    self.add_node(Node::leaf(range), Some(&value))?;
                }
            }
            Event::Alias { .. } => self.add_node(Node::leaf(range), None)?,
            Event::Comment { .. } => self.comments.push(range),
            _ => {}
        }
        Some(())
    }

    /// In the flow style, `event_start` is the position of the closing bracket.
    fn close_container(&mut self, event_start: usize) -> Option<()> {
        let mut node = self.open_containers.pop()?.node;

        node.range.end = if node.is_flow {
            event_start + 1
        } else {
            node.entries.last()?.end()
        };
        self.add_node(node, None)
    }

    /// An omitted value has no text, so it is given the empty range after its colon or its dash.
    fn omitted_value(&self) -> Node {
        let position = match self.text[self.last_node_end..].find([':', '-']) {
            Some(offset) => self.last_node_end + offset + 1,
            None => self.last_node_end,
        };

        Node::leaf(position..position)
    }

    /// Adds a complete node to its parent: as a key, as the value of a key, or as a list item.
    /// `scalar` is the content of the node if it is a scalar, which is needed for a key.
    fn add_node(&mut self, node: Node, scalar: Option<&str>) -> Option<()> {
        self.last_node_end = node.range.end;

        let Some(parent) = self.open_containers.last_mut() else {
            self.root = Some(node);
            return Some(());
        };

        let pending_key = parent.pending_key.take();
        match pending_key {
            Some(PendingKey { name, start }) => {
                parent.node.entries.push(NodeEntry {
                    key: Some(name),
                    start,
                    value: node,
                });
            }
            None if parent.is_map => {
                parent.pending_key = Some(PendingKey {
                    name: scalar?.to_owned(),
                    start: node.range.start,
                });
            }
            None => {
                let start = item_start(self.text, &parent.node, node.range.start);
                parent.node.entries.push(NodeEntry {
                    key: None,
                    start,
                    value: node,
                });
            }
        }
        Some(())
    }
}

/// Where the next item of `list` starts, given where its value starts.
fn item_start(text: &str, list: &Node, value_start: usize) -> usize {
    if list.is_flow {
        return value_start;
    }

    let search_start = match list.entries.last() {
        Some(previous) => previous.end(),
        None => line_start(text, list.range.start),
    };
    find_last_dash(text, search_start..value_start).unwrap_or(value_start)
}

/// The position of the last list dash in `range` that is not inside a comment.
fn find_last_dash(text: &str, range: Range<usize>) -> Option<usize> {
    let mut end_of_line = range.end;

    for line in text.get(range)?.rsplit('\n') {
        let start_of_line = end_of_line - line.len();
        let without_comment = line.split('#').next().unwrap_or_default();

        if let Some(column) = without_comment.rfind("- ") {
            return Some(start_of_line + column);
        }
        if let Some(before_dash) = without_comment.trim_end().strip_suffix('-') {
            return Some(start_of_line + before_dash.len());
        }
        end_of_line = start_of_line.saturating_sub(1);
    }
    None
}

/// Where the line that contains `position` starts.
pub fn line_start(text: &str, position: usize) -> usize {
    text[..position]
        .rfind('\n')
        .map_or(0, |newline| newline + 1)
}
