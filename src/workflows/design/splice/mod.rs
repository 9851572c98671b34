//! Edits a document's text only where its value changes, so that the comments, the order of keys
//! and the spelling of all other values stay as they are.
//!
//! A YAML anchor or an unusual layout can make the result wrong. The caller must therefore parse
//! the result and compare it with the value that it wanted.

mod layout;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde_json::Value;

use self::layout::TextLayout;
use super::{
    alignment::{self, AddedEntry, Alignment, EntryChange},
    outline::{Node, NodeEntry, Outline},
    syntax::Syntax,
};

/// A document's text after a change.
#[derive(Debug, PartialEq)]
pub struct Spliced {
    pub text: String,
    /// The comments of the old text that the new text lacks.
    pub lost_comments: Vec<String>,
}

/// Edits `text`, whose value is `old`, so that its value becomes `new`. `None` if that cannot be
/// done in place.
pub fn splice(text: &str, old: &Value, new: &Value, syntax: Syntax) -> Option<Spliced> {
    let outline = Outline::parse(text)?;
    let root_alignment = align_for_editing(&outline.root, old, new)?;

    let mut splicer = Splicer {
        text,
        layout: TextLayout::new(text, syntax),
        edits: Vec::new(),
    };
    splicer.edit_entries(&outline.root, root_alignment);

    let lost_comments = outline
        .comments
        .into_iter()
        .filter(|comment| splicer.removes_comment(comment))
        .map(|comment| text[comment].to_owned())
        .collect();

    Some(Spliced {
        text: splicer.apply_edits()?,
        lost_comments,
    })
}

/// Aligns the entries of a node that can be edited entry by entry. That needs at least one entry
/// that stays, whose layout the new ones can copy. `None` if the node must be replaced whole.
fn align_for_editing<'v>(node: &Node, old: &'v Value, new: &'v Value) -> Option<Alignment<'v>> {
    alignment::align(node, old, new)
        .filter(|alignment| alignment.existing.iter().any(EntryChange::keeps_entry))
}

/// A part of the old text, and the text that replaces it.
struct TextEdit {
    range: Range<usize>,
    replacement: String,
}

/// Collects the edits to a text, and then applies them all at once.
struct Splicer<'a> {
    text: &'a str,
    layout: TextLayout<'a>,
    edits: Vec<TextEdit>,
}

impl Splicer<'_> {
    /// Edits the entries of a map or a list. `alignment` comes from [`align_for_editing`].
    fn edit_entries(&mut self, parent: &Node, alignment: Alignment) {
        let Alignment { existing, added } = alignment;
        let first_staying = existing
            .iter()
            .position(EntryChange::keeps_entry)
            .unwrap_or_default();
        let last_staying = existing
            .iter()
            .rposition(EntryChange::keeps_entry)
            .unwrap_or_default();

        let (appended, inserted): (Vec<_>, Vec<_>) = added
            .into_iter()
            .partition(|entry| entry.before_index > last_staying);
        for entry in &inserted {
            self.insert_entry(parent, entry);
        }

        for (index, change) in existing.into_iter().enumerate() {
            match change {
                EntryChange::Unchanged => {}
                EntryChange::Edited { old, new } => {
                    self.edit_value(parent, &parent.entries[index], old, new);
                }
                EntryChange::Removed => {
                    self.remove_entry(parent, index, first_staying, last_staying);
                }
            }
        }

        if !appended.is_empty() {
            self.append_entries(parent, &parent.entries[last_staying], &appended);
        }
    }

    fn insert_entry(&mut self, parent: &Node, added: &AddedEntry) {
        let next = &parent.entries[added.before_index];
        let rendered = self
            .layout
            .render_entry(parent, next, added.key, added.value);
        let separator = self.layout.separator(parent, next);

        self.insert(next.start, rendered + &separator);
    }

    /// Adds entries after `last`. Where they go on new lines, a comment after `last` stays with it.
    fn append_entries(&mut self, parent: &Node, last: &NodeEntry, added: &[AddedEntry]) {
        let separator = self.layout.separator(parent, last);
        let mut rendered = String::new();
        for entry in added {
            rendered += &separator;
            rendered += &self
                .layout
                .render_entry(parent, last, entry.key, entry.value);
        }

        let line_end = self.layout.line_end(last.end());
        if !parent.is_flow {
            self.insert(line_end, rendered);
            return;
        }
        if !self.layout.has_lines_to_itself(parent, last) {
            self.insert(last.end(), rendered);
            return;
        }

        // The comma after `last` must come before any comment on its line.
        let new_lines = rendered.trim_start_matches(',');
        let has_trailing_comma = self.layout.rest_of_line(last).trim_start().starts_with(',');
        if has_trailing_comma {
            self.insert(line_end, format!("{new_lines},"));
        } else {
            self.insert(last.end(), ",".to_owned());
            self.insert(line_end, new_lines.to_owned());
        }
    }

    fn edit_value(&mut self, parent: &Node, entry: &NodeEntry, old: &Value, new: &Value) {
        if let Some(alignment) = align_for_editing(&entry.value, old, new) {
            self.edit_entries(&entry.value, alignment);
        } else if parent.is_flow {
            let rendered = self.layout.render_flow_value(entry, new);
            self.replace(entry.value.range.clone(), rendered);
        } else {
            self.replace_block_value(parent, entry, new);
        }
    }

    /// Replaces the whole value of an entry whose parent is in the block style.
    fn replace_block_value(&mut self, parent: &Node, entry: &NodeEntry, new: &Value) {
        let entry_range = entry.start..entry.end();

        if let Some(string) = new.as_str()
            && let Some(rendered) = self.layout.render_as_block_scalar(entry, string)
        {
            self.replace(entry_range, rendered);
            return;
        }

        // A scalar that fits on the line of the old value replaces just that value.
        let was_one_line = !self.text[entry_range.clone()].contains('\n');
        let was_omitted = entry.value.range.is_empty();
        let rendered_value = Syntax::Yaml.render(new);
        let is_short_scalar = !new.is_object() && !new.is_array() && !rendered_value.contains('\n');
        if is_short_scalar && was_one_line && !was_omitted {
            self.replace(entry.value.range.clone(), rendered_value);
            return;
        }

        let rendered = self
            .layout
            .render_entry(parent, entry, entry.key.as_deref(), new);
        if was_one_line && let Some((first_line, other_lines)) = rendered.split_once('\n') {
            // The entry grows to several lines. A comment after it stays on the first one.
            let comment = self.layout.rest_of_line(entry);
            let with_comment = format!("{first_line}{comment}\n{other_lines}");

            self.replace(entry.start..self.layout.line_end(entry.end()), with_comment);
        } else {
            self.replace(entry_range, rendered);
        }
    }

    /// Removes the entry at `index` with one of the separators around it. The other two indexes
    /// are those of the first and the last entry that are not removed.
    fn remove_entry(
        &mut self,
        parent: &Node,
        index: usize,
        first_staying: usize,
        last_staying: usize,
    ) {
        let entries = &parent.entries;
        let entry = &entries[index];
        let opens_mid_line = !self.layout.starts_line(&entries[0]);

        let range = if index < first_staying && opens_mid_line {
            // The first entry shares its line with a dash or a bracket, so the next one moves up.
            entry.start..entries[index + 1].start
        } else if self.layout.has_lines_to_itself(parent, entry) {
            self.layout.previous_line_end(entry.start)..self.layout.line_end(entry.end())
        } else if index > last_staying {
            // No entry will follow, so the separator before this one has to go.
            let start = self.layout.end_with_comment(parent, &entries[index - 1]);
            start..self.layout.end_with_comment(parent, entry)
        } else {
            entry.start..entries[index + 1].start
        };

        self.replace(range, String::new());
    }

    fn insert(&mut self, position: usize, text: String) {
        self.replace(position..position, text);
    }

    fn replace(&mut self, range: Range<usize>, replacement: String) {
        self.edits.push(TextEdit { range, replacement });
    }

    /// Whether an edit covers the comment at this range, and does not write that comment again.
    fn removes_comment(&self, comment: &Range<usize>) -> bool {
        self.edits.iter().any(|edit| {
            edit.range.contains(&comment.start)
                && !edit.replacement.contains(&self.text[comment.clone()])
        })
    }

    /// The text with all edits applied. `None` if two edits overlap.
    fn apply_edits(mut self) -> Option<String> {
        // The sort is stable, so insertions at the same position keep their order.
        self.edits
            .sort_by_key(|edit| (edit.range.start, edit.range.end));
        let line_ending = self.layout.line_ending();

        let mut edited = String::with_capacity(self.text.len());
        let mut copied_up_to = 0;
        for edit in self.edits {
            edited += self.text.get(copied_up_to..edit.range.start)?;
            edited += &edit.replacement.replace('\n', line_ending);
            copied_up_to = edit.range.end;
        }

        edited += &self.text[copied_up_to..];
        Some(edited)
    }
}
