//! Changing a document's text only where its value changes, so that comments, order and spelling stay.
//!
//! An anchor or an unusual layout can defeat it, so the caller reads the result again and compares.

use std::ops::Range;

use serde::Serialize;
use serde_json::{Serializer, Value, json, ser::PrettyFormatter};

use super::{
    outline::{self, Item, Node, line_start},
    syntax::Syntax,
};

pub fn splice(text: &str, old: &Value, new: &Value, syntax: Syntax) -> Option<String> {
    let mut splicer = Splicer { text, syntax, edits: Vec::new() };
    splicer.inside(&outline::of(text)?, old, new)?;
    splicer.edits.sort_by_key(|(range, _)| (range.start, range.end));
    let newline =
        if text.lines().next().is_some_and(|first| text[first.len()..].starts_with('\r')) { "\r\n" } else { "\n" };
    let (mut spliced, mut done) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in splicer.edits {
        spliced += text.get(done..range.start)?;
        spliced += &replacement.replace('\n', newline);
        done = range.end;
    }
    Some(spliced + &text[done..])
}

struct Splicer<'a> {
    text: &'a str,
    syntax: Syntax,
    edits: Vec<(Range<usize>, String)>,
}

/// What becomes of a map's or a list's items: each old one's old and new value, and what is added before `at`.
struct Plan<'v> {
    kept: Vec<(&'v Value, Option<&'v Value>)>,
    at: usize,
    added: Vec<(Option<&'v str>, &'v Value)>,
}

fn plan<'v>(node: &Node, old: &'v Value, new: &'v Value) -> Option<Plan<'v>> {
    let plan = match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            // What a merge key brings in has no place here. It can be overridden, and is then one more entry.
            let pair = |item: &Item| {
                item.key
                    .as_ref()
                    .and_then(|key| Some((old.get(key)?, new.get(key))))
                    .unwrap_or((&Value::Null, Some(&Value::Null)))
            };
            let is_written = |key: &String| node.items.iter().any(|item| item.key.as_ref() == Some(key));
            let added = new.iter().filter(|(key, value)| old.get(*key) != Some(value) && !is_written(key));
            Plan {
                kept: node.items.iter().map(pair).collect(),
                at: node.items.len(),
                added: added.map(|(key, value)| (Some(key.as_str()), value)).collect(),
            }
        }
        (Value::Array(old), _) if old.len() != node.items.len() => return None,
        // The first has gone, and the rest have moved up with their comments.
        (Value::Array(old), Value::Array(new)) if old.len() > 1 && old[0] != old[1] && new.starts_with(&old[1..]) => {
            let kept = old.iter().enumerate().map(|(index, own)| (own, (index > 0).then_some(own)));
            Plan {
                kept: kept.collect(),
                at: old.len(),
                added: new[old.len() - 1..].iter().map(|value| (None, value)).collect(),
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
            let (at, new_end) = (old.len() - tail, new.len() - tail);
            let kept = old
                .iter()
                .enumerate()
                .map(|(index, own)| (own, if index < at { new[..new_end].get(index) } else { Some(own) }));
            Plan {
                kept: kept.collect(),
                at,
                added: new[..new_end].iter().skip(at).map(|value| (None, value)).collect(),
            }
        }
        _ => return None,
    };
    plan.kept.iter().any(|(_, new)| new.is_some()).then_some(plan)
}

impl Splicer<'_> {
    /// `None` if the node cannot be changed item by item, and has to be replaced whole.
    fn inside(&mut self, node: &Node, old: &Value, new: &Value) -> Option<()> {
        let Plan { kept, at, added } = plan(node, old, new)?;
        let last_kept = kept.iter().rposition(|(_, new)| new.is_some())?;
        for (index, (item, (old, new))) in node.items.iter().zip(&kept).enumerate() {
            match new {
                Some(new) if new == old || self.inside(&item.node, old, new).is_some() => {}
                Some(new) => self.replace(node, item, new),
                None => self.remove(node, index, index > last_kept),
            }
        }
        let is_at_end = at == node.items.len();
        let beside = &node.items[if is_at_end { last_kept } else { at }];
        // A comment after the last item stays with it, and the new ones go on lines below.
        let is_below = is_at_end && last_kept + 1 == at && node.is_flow && self.has_own_lines(node, beside);
        for (count, (key, value)) in added.into_iter().enumerate() {
            if is_below {
                let (end, entry) = (beside.node.range.end, self.entry(node, beside, key, value));
                let (line_end, has_comma) =
                    (self.line_end(end), self.text[end..].trim_start_matches([' ', '\t']).starts_with(','));
                self.edits.extend((count == 0 && !has_comma).then(|| (end..end, ",".to_owned())));
                let (before, after) = if has_comma { ("", ",") } else { (if count > 0 { "," } else { "" }, "") };
                self.edits.push((line_end..line_end, format!("{before}\n{}{entry}{after}", self.margin(beside))));
                continue;
            }
            let (entry, gap) = (self.entry(node, beside, key, value), self.gap_before(node, beside));
            let end = if node.is_flow { beside.node.range.end } else { self.line_end(beside.node.range.end) };
            self.edits.push(if is_at_end {
                (end..end, gap + &entry)
            } else {
                (beside.start..beside.start, entry + &gap)
            });
        }
        Some(())
    }

    fn replace(&mut self, parent: &Node, item: &Item, new: &Value) {
        let (range, rendered) = (item.node.range.clone(), Syntax::Yaml.render(new));
        let is_one_word = !new.is_object() && !new.is_array() && !rendered.contains('\n');
        let stood_on_its_line = !range.is_empty() && !self.text[item.start..range.end].contains('\n');
        self.edits.push(match () {
            () if parent.is_flow => (range, self.flow(item, new)),
            () if is_one_word && stood_on_its_line => (range, rendered),
            () => {
                // A comment on the entry's line stays on its first line.
                let (entry, end) = (self.entry(parent, item, item.key.as_deref(), new), self.line_end(range.end));
                match entry.split_once('\n').filter(|_| !self.text[item.start..range.end].contains('\n')) {
                    Some((first, rest)) => (item.start..end, format!("{first}{}\n{rest}", &self.text[range.end..end])),
                    None => (item.start..range.end, entry),
                }
            }
        });
    }

    /// The last ones take the separator before them, and any other the one after it.
    fn remove(&mut self, parent: &Node, index: usize, is_after_all_kept: bool) {
        let (item, end) = (&parent.items[index], |item: &Item| {
            if parent.is_flow { item.node.range.end } else { self.line_end(item.node.range.end) }
        });
        let range = match () {
            () if self.has_own_lines(parent, item) => {
                let above = &self.text[..line_start(self.text, item.start)];
                let above = above.strip_suffix('\n').map_or(above, |above| above.trim_end_matches('\r'));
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
                && rest.trim_start_matches([' ', '\t', ',']).chars().next().is_none_or(|c| c == '#')
        };
        if parent.is_flow {
            self.syntax == Syntax::Yaml && parent.items.iter().all(is_alone)
        } else {
            self.starts_its_line(item)
        }
    }

    /// Before any carriage return.
    fn line_end(&self, at: usize) -> usize {
        at + self.text[at..].find(['\r', '\n']).unwrap_or(self.text.len() - at)
    }

    fn margin(&self, item: &Item) -> String {
        self.text[line_start(self.text, item.start)..item.start]
            .chars()
            .map(|c| if c == '\t' { c } else { ' ' })
            .collect()
    }

    fn starts_its_line(&self, item: &Item) -> bool {
        self.text[line_start(self.text, item.start)..item.start].trim().is_empty()
    }

    fn gap_before(&self, parent: &Node, item: &Item) -> String {
        match (parent.is_flow, self.starts_its_line(item)) {
            (true, false) => ", ".to_owned(),
            (is_flow, _) => format!("{}\n{}", if is_flow { "," } else { "" }, self.margin(item)),
        }
    }

    fn flow(&self, beside: &Item, value: &Value) -> String {
        if self.syntax == Syntax::Json && self.starts_its_line(beside) {
            let step = self.text.lines().nth(1).map_or("", |line| &line[..line.len() - line.trim_start().len()]);
            let mut serializer = Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(step.as_bytes()));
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
            (true, Some(key)) => format!("{}: {}", self.flow(beside, &key.into()), self.flow(beside, value)),
            (true, None) => self.flow(beside, value),
            (false, key) => self
                .indented(beside, &Syntax::Yaml.render(&key.map_or_else(|| json!([value]), |key| json!({key: value})))),
        }
    }
}

/// A value between YAML's brackets. Only a simple word goes without quotes.
fn yaml_flow(value: &Value) -> String {
    match value {
        Value::String(word) if word.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) => {
            Syntax::Yaml.render(value)
        }
        Value::Array(items) => format!("[{}]", items.iter().map(yaml_flow).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            let entry =
                |(key, value): (&String, _)| format!("{}: {}", yaml_flow(&key.as_str().into()), yaml_flow(value));
            format!("{{{}}}", map.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
