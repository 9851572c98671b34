//! Inspects how a document's text is laid out, and renders new values to match.

use serde::Serialize;
use serde_json::{Serializer, Value, json, ser::PrettyFormatter};

use crate::workflows::design::{
    outline::{Node, NodeEntry, line_start},
    syntax::Syntax,
};

/// The layout of a document's text. In its methods, `parent` is the map or the list that holds an
/// entry, and `neighbor` is an existing entry whose layout the new text copies.
pub struct TextLayout<'a> {
    text: &'a str,
    syntax: Syntax,
}

impl<'a> TextLayout<'a> {
    pub fn new(text: &'a str, syntax: Syntax) -> Self {
        Self { text, syntax }
    }

    /// The line ending of the first line.
    pub fn line_ending(&self) -> &'static str {
        let first_line = self.text.lines().next().unwrap_or_default();
        let after_first_line = &self.text[first_line.len()..];

        if after_first_line.starts_with('\r') {
            "\r\n"
        } else {
            "\n"
        }
    }

    /// Where the line that contains `position` ends, before its `\n` or `\r\n`.
    pub fn line_end(&self, position: usize) -> usize {
        match self.text[position..].find(['\r', '\n']) {
            Some(offset) => position + offset,
            None => self.text.len(),
        }
    }

    /// Where the line above the one that contains `position` ends, before its `\n` or `\r\n`.
    pub fn previous_line_end(&self, position: usize) -> usize {
        let lines_above = &self.text[..line_start(self.text, position)];

        match lines_above.strip_suffix('\n') {
            Some(without_newline) => without_newline.trim_end_matches('\r').len(),
            None => lines_above.len(),
        }
    }

    /// Where `entry` ends. In the block style, that includes a comment on its last line.
    pub fn end_with_comment(&self, parent: &Node, entry: &NodeEntry) -> usize {
        if parent.is_flow {
            entry.end()
        } else {
            self.line_end(entry.end())
        }
    }

    /// The text after `entry` on its last line.
    pub fn rest_of_line(&self, entry: &NodeEntry) -> &'a str {
        &self.text[entry.end()..self.line_end(entry.end())]
    }

    /// The text before `entry` on its first line.
    fn line_prefix(&self, entry: &NodeEntry) -> &'a str {
        &self.text[line_start(self.text, entry.start)..entry.start]
    }

    pub fn starts_line(&self, entry: &NodeEntry) -> bool {
        self.line_prefix(entry).trim().is_empty()
    }

    /// Whether the lines of `entry` hold nothing else, apart from a comma and a comment. Such an
    /// entry is added or removed as whole lines.
    ///
    /// In the flow style this must hold for every entry of `parent`. It is never true in JSON,
    /// which has no comments to keep, and allows no comma after the last entry.
    pub fn has_lines_to_itself(&self, parent: &Node, entry: &NodeEntry) -> bool {
        if !parent.is_flow {
            return self.starts_line(entry);
        }

        let is_alone = |entry: &NodeEntry| self.starts_line(entry) && self.ends_line(entry);
        self.syntax == Syntax::Yaml && parent.entries.iter().all(is_alone)
    }

    /// Whether at most a comma and a comment follow `entry` on its last line.
    fn ends_line(&self, entry: &NodeEntry) -> bool {
        let rest = self
            .rest_of_line(entry)
            .trim_start_matches([' ', '\t', ',']);
        rest.is_empty() || rest.starts_with('#')
    }

    /// The white space that reaches the column where `entry` starts.
    fn indentation(&self, entry: &NodeEntry) -> String {
        self.line_prefix(entry)
            .chars()
            .map(|c| if c == '\t' { c } else { ' ' })
            .collect()
    }

    /// Indents every line but the first to the column where `neighbor` starts.
    fn indent_like(&self, neighbor: &NodeEntry, lines: &str) -> String {
        lines.replace('\n', &format!("\n{}", self.indentation(neighbor)))
    }

    /// The text to put between two entries.
    pub fn separator(&self, parent: &Node, neighbor: &NodeEntry) -> String {
        if !parent.is_flow {
            format!("\n{}", self.indentation(neighbor))
        } else if self.starts_line(neighbor) {
            format!(",\n{}", self.indentation(neighbor))
        } else {
            ", ".to_owned()
        }
    }

    /// Renders an entry of a map, or an item of a list if `key` is `None`.
    pub fn render_entry(
        &self,
        parent: &Node,
        neighbor: &NodeEntry,
        key: Option<&str>,
        value: &Value,
    ) -> String {
        if !parent.is_flow {
            let container = match key {
                Some(key) => json!({key: value}),
                None => json!([value]),
            };
            return self.indent_like(neighbor, &Syntax::Yaml.render(&container));
        }

        let value = self.render_flow_value(neighbor, value);
        match key {
            Some(key) => format!("{}: {value}", self.render_flow_value(neighbor, &key.into())),
            None => value,
        }
    }

    /// Renders a value that goes between braces or brackets.
    pub fn render_flow_value(&self, neighbor: &NodeEntry, value: &Value) -> String {
        match self.syntax {
            Syntax::Yaml => render_yaml_flow(value),
            Syntax::Json if self.starts_line(neighbor) => {
                self.indent_like(neighbor, &self.render_pretty_json(value))
            }
            Syntax::Json => value.to_string(),
        }
    }

    /// The document's second line is one level deep, so it shows how far to indent each level.
    fn render_pretty_json(&self, value: &Value) -> String {
        let second_line = self.text.lines().nth(1).unwrap_or_default();
        let formatter = PrettyFormatter::with_indent(leading_space(second_line).as_bytes());

        let mut serializer = Serializer::with_formatter(Vec::new(), formatter);
        // Writing a `Value` to memory cannot fail.
        let _ = value.serialize(&mut serializer);

        String::from_utf8_lossy(&serializer.into_inner()).into_owned()
    }

    /// Renders all of `entry` with `string` as its value, if its old value is a block scalar (`|`
    /// or `>`) and `string` can be written as one too.
    pub fn render_as_block_scalar(&self, entry: &NodeEntry, string: &str) -> Option<String> {
        let (header, old_content) = self.text[entry.start..entry.end()].split_once('\n')?;
        let (header, comment) = split_off_comment(header.trim_end());
        let key_or_dash = header.trim_end_matches('-').strip_suffix(['|', '>'])?;

        // `|` ends the string with a newline, and `|-` does not.
        let (indicator, content) = match string.strip_suffix('\n') {
            Some(content) => ("|", content),
            None => ("|-", string),
        };
        if !key_or_dash.ends_with(' ') || !fits_block_scalar(content) {
            return None;
        }

        let first_old_line = old_content.lines().find(|line| !line.trim().is_empty())?;
        let indentation = leading_space(first_old_line);

        let mut rendered = format!("{key_or_dash}{indicator}{comment}");
        for line in content.lines() {
            rendered += "\n";
            if !line.is_empty() {
                rendered += indentation;
                rendered += line;
            }
        }
        Some(rendered)
    }
}

/// A block scalar has no escapes, and needs extra indicators for white space at either end.
fn fits_block_scalar(content: &str) -> bool {
    let has_control_character = content.contains(|c: char| c.is_control() && c != '\n');

    !content.is_empty() && content == content.trim() && !has_control_character
}

/// Splits a line into its content and its comment. The comment includes the spaces before it.
fn split_off_comment(line: &str) -> (&str, &str) {
    match line.split_once(" #") {
        Some((content, _)) => line.split_at(content.trim_end().len()),
        None => (line, ""),
    }
}

fn leading_space(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Renders a value on one line in YAML's flow style. Only a simple word can go without quotes.
fn render_yaml_flow(value: &Value) -> String {
    match value {
        Value::String(string) if is_simple_word(string) => Syntax::Yaml.render(value),
        Value::Array(items) => {
            let items: Vec<String> = items.iter().map(render_yaml_flow).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(map) => {
            let mut entries = Vec::new();
            for (key, value) in map {
                let key = render_yaml_flow(&key.as_str().into());
                entries.push(format!("{key}: {}", render_yaml_flow(value)));
            }
            format!("{{{}}}", entries.join(", "))
        }
        _ => value.to_string(),
    }
}

fn is_simple_word(string: &str) -> bool {
    string
        .chars()
        .all(|c| c.is_alphanumeric() || "_-".contains(c))
}
