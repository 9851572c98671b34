//! Changing a document's text only where its value changes, so that comments, order and spelling stay.
//!
//! An anchor or an unusual layout can defeat it, so the caller reads the result again and compares.

use std::ops::Range;

use serde::Serialize;
use serde_json::{Serializer, Value, json, ser::PrettyFormatter};

use super::{
    alignment::{self, Added, Alignment},
    outline::{self, Item, Node, line_start},
    syntax::Syntax,
};

/// The new text, and the comments that it lacks.
pub fn splice(
    text: &str,
    old: &Value,
    new: &Value,
    syntax: Syntax,
) -> Option<(String, Vec<String>)> {
    let (root, comments) = outline::of(text)?;
    let mut splicer = Splicer {
        text,
        syntax,
        edits: Vec::new(),
    };
    splicer.inside(&root, old, new)?;
    let is_lost = |comment: &Range<usize>| {
        splicer.edits.iter().any(|(range, new)| {
            range.contains(&comment.start) && !new.contains(&text[comment.clone()])
        })
    };
    let lost = comments
        .into_iter()
        .filter(is_lost)
        .map(|comment| text[comment].to_owned())
        .collect();
    splicer
        .edits
        .sort_by_key(|(range, _)| (range.start, range.end));
    let newline = if text
        .lines()
        .next()
        .is_some_and(|first| text[first.len()..].starts_with('\r'))
    {
        "\r\n"
    } else {
        "\n"
    };
    let (mut spliced, mut done) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in splicer.edits {
        spliced += text.get(done..range.start)?;
        spliced += &replacement.replace('\n', newline);
        done = range.end;
    }
    Some((spliced + &text[done..], lost))
}

struct Splicer<'a> {
    text: &'a str,
    syntax: Syntax,
    edits: Vec<(Range<usize>, String)>,
}

impl Splicer<'_> {
    /// `None` if the node cannot be changed item by item, and has to be replaced whole.
    fn inside(&mut self, node: &Node, old: &Value, new: &Value) -> Option<()> {
        let Alignment { kept, added } = alignment::of(node, old, new)?;
        let first_kept = kept.iter().position(|(_, new)| new.is_some())?;
        let last_kept = kept.iter().rposition(|(_, new)| new.is_some())?;
        let (appended, inserted): (Vec<_>, Vec<_>) =
            added.into_iter().partition(|added| added.at > last_kept);
        for Added { at, key, value } in inserted {
            let next = &node.items[at];
            self.edits.push((
                next.start..next.start,
                self.entry(node, next, key, value) + &self.gap_before(node, next),
            ));
        }
        for (index, (item, (old, new))) in node.items.iter().zip(&kept).enumerate() {
            match new {
                Some(new) if new == old || self.inside(&item.node, old, new).is_some() => {}
                Some(new) => self.replace(node, item, new),
                // What follows a dash on its line must stay there, so the first one that is kept moves up.
                None if index < first_kept && !self.starts_its_line(&node.items[0]) => self
                    .edits
                    .push((item.start..node.items[index + 1].start, String::new())),
                None => self.remove(node, index, index > last_kept),
            }
        }
        self.append(node, &node.items[last_kept], &appended);
        Some(())
    }

    /// A comment after the last item stays with it, wherever the new ones can go on lines below.
    fn append(&mut self, parent: &Node, last: &Item, added: &[Added]) {
        if added.is_empty() {
            return;
        }
        let (end, gap) = (last.node.range.end, self.gap_before(parent, last));
        let entries: String = added
            .iter()
            .map(|added| gap.clone() + &self.entry(parent, last, added.key, added.value))
            .collect();
        let line_end = self.line_end(end);
        if !parent.is_flow {
            self.edits.push((line_end..line_end, entries));
        } else if !self.has_own_lines(parent, last) {
            self.edits.push((end..end, entries));
        } else if self.text[end..line_end].trim_start().starts_with(',') {
            self.edits.push((
                line_end..line_end,
                format!("{},", entries.trim_start_matches(',')),
            ));
        } else {
            self.edits.extend([
                (end..end, ",".to_owned()),
                (
                    line_end..line_end,
                    entries.trim_start_matches(',').to_owned(),
                ),
            ]);
        }
    }

    /// The entry with new text in it, if it is a block of text and can stay one.
    fn block_of_text(&self, item: &Item, new: &str) -> Option<String> {
        let (first, rest) = self.text[item.start..item.node.range.end].split_once('\n')?;
        let (first, body) = (first.trim_end(), new.strip_suffix('\n').unwrap_or(new));
        let (code, comment) = first.split_at(
            first
                .find(" #")
                .map_or(first.len(), |at| first[..at].trim_end().len()),
        );
        let head = code
            .trim_end_matches('-')
            .strip_suffix(['|', '>'])
            .filter(|head| head.ends_with(' '))?;
        let line = rest.lines().find(|line| !line.trim().is_empty())?;
        let margin = &line[..line.len() - line.trim_start().len()];
        let lines: String = body
            .lines()
            .map(|line| format!("\n{}{line}", if line.is_empty() { "" } else { margin }))
            .collect();
        let is_plain = !body.is_empty()
            && body == body.trim()
            && !body.contains(|c: char| c.is_control() && c != '\n');
        is_plain.then(|| {
            format!(
                "{head}{}{comment}{lines}",
                if body == new { "|-" } else { "|" }
            )
        })
    }

    fn replace(&mut self, parent: &Node, item: &Item, new: &Value) {
        let (range, rendered) = (item.node.range.clone(), Syntax::Yaml.render(new));
        let is_one_word = !new.is_object() && !new.is_array() && !rendered.contains('\n');
        let stood_on_its_line =
            !range.is_empty() && !self.text[item.start..range.end].contains('\n');
        self.edits.push(match () {
            () if parent.is_flow => (range, self.flow(item, new)),
            () if let Some(block) = new.as_str().and_then(|new| self.block_of_text(item, new)) => {
                (item.start..range.end, block)
            }
            () if is_one_word && stood_on_its_line => (range, rendered),
            () => {
                // A comment on the entry's line stays on its first line.
                let (entry, end) = (
                    self.entry(parent, item, item.key.as_deref(), new),
                    self.line_end(range.end),
                );
                match entry
                    .split_once('\n')
                    .filter(|_| !self.text[item.start..range.end].contains('\n'))
                {
                    Some((first, rest)) => (
                        item.start..end,
                        format!("{first}{}\n{rest}", &self.text[range.end..end]),
                    ),
                    None => (item.start..range.end, entry),
                }
            }
        });
    }

    /// The last ones take the separator before them, and any other the one after it.
    fn remove(&mut self, parent: &Node, index: usize, is_after_all_kept: bool) {
        let (item, end) = (&parent.items[index], |item: &Item| {
            if parent.is_flow {
                item.node.range.end
            } else {
                self.line_end(item.node.range.end)
            }
        });
        let range = match () {
            () if self.has_own_lines(parent, item) => {
                let above = &self.text[..line_start(self.text, item.start)];
                let above = above
                    .strip_suffix('\n')
                    .map_or(above, |above| above.trim_end_matches('\r'));
                above.len()..self.line_end(item.node.range.end)
            }
            () if is_after_all_kept => end(&parent.items[index - 1])..end(item),
            () => item.start..parent.items[index + 1].start,
        };
        self.edits.push((range, String::new()));
    }

    /// Whether its lines hold nothing else but a comma and a comment. JSON has no comments, and no comma may be last.
    fn has_own_lines(&self, parent: &Node, item: &Item) -> bool {
        let is_alone = |item: &Item| {
            let rest = &self.text[item.node.range.end..self.line_end(item.node.range.end)];
            self.starts_its_line(item)
                && rest
                    .trim_start_matches([' ', '\t', ','])
                    .chars()
                    .next()
                    .is_none_or(|c| c == '#')
        };
        if parent.is_flow {
            self.syntax == Syntax::Yaml && parent.items.iter().all(is_alone)
        } else {
            self.starts_its_line(item)
        }
    }

    /// Before any carriage return.
    fn line_end(&self, at: usize) -> usize {
        at + self.text[at..]
            .find(['\r', '\n'])
            .unwrap_or(self.text.len() - at)
    }

    fn margin(&self, item: &Item) -> String {
        self.text[line_start(self.text, item.start)..item.start]
            .chars()
            .map(|c| if c == '\t' { c } else { ' ' })
            .collect()
    }

    fn starts_its_line(&self, item: &Item) -> bool {
        self.text[line_start(self.text, item.start)..item.start]
            .trim()
            .is_empty()
    }

    fn gap_before(&self, parent: &Node, item: &Item) -> String {
        match (parent.is_flow, self.starts_its_line(item)) {
            (true, false) => ", ".to_owned(),
            (is_flow, _) => format!("{}\n{}", if is_flow { "," } else { "" }, self.margin(item)),
        }
    }

    fn flow(&self, beside: &Item, value: &Value) -> String {
        if self.syntax == Syntax::Json && self.starts_its_line(beside) {
            let step = self
                .text
                .lines()
                .nth(1)
                .map_or("", |line| &line[..line.len() - line.trim_start().len()]);
            let mut serializer = Serializer::with_formatter(
                Vec::new(),
                PrettyFormatter::with_indent(step.as_bytes()),
            );
            let _ = value.serialize(&mut serializer);
            self.indented(beside, &String::from_utf8_lossy(&serializer.into_inner()))
        } else if self.syntax == Syntax::Yaml {
            yaml_flow(value)
        } else {
            value.to_string()
        }
    }

    fn indented(&self, beside: &Item, lines: &str) -> String {
        lines.replace('\n', &format!("\n{}", self.margin(beside)))
    }

    /// An entry or an item, laid out as `beside` is.
    fn entry(&self, parent: &Node, beside: &Item, key: Option<&str>, value: &Value) -> String {
        match (parent.is_flow, key) {
            (true, Some(key)) => format!(
                "{}: {}",
                self.flow(beside, &key.into()),
                self.flow(beside, value)
            ),
            (true, None) => self.flow(beside, value),
            (false, key) => self.indented(
                beside,
                &Syntax::Yaml
                    .render(&key.map_or_else(|| json!([value]), |key| json!({key: value}))),
            ),
        }
    }
}

/// A value between YAML's brackets. Only a simple word goes without quotes.
fn yaml_flow(value: &Value) -> String {
    match value {
        Value::String(word)
            if word
                .chars()
                .all(|c| c.is_alphanumeric() || "_-".contains(c)) =>
        {
            Syntax::Yaml.render(value)
        }
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(yaml_flow).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(map) => {
            let entry = |(key, value): (&String, _)| {
                format!("{}: {}", yaml_flow(&key.as_str().into()), yaml_flow(value))
            };
            format!(
                "{{{}}}",
                map.iter().map(entry).collect::<Vec<_>>().join(", ")
            )
        }
        other => other.to_string(),
    }
}
