//! The form engine: a document, an optional schema, and the operator's edits to it. It does no I/O.

mod findings;
pub mod parse;
pub mod patch;
mod rows;
mod schema;
pub mod secrets;
mod shape;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::rows::{Layout, in_list};
pub use self::{
    findings::Finding,
    rows::{Row, Widget},
    schema::Schema,
};
use crate::json::{self, Change, Path, Step};

#[derive(Clone)]
pub struct Form {
    schema: Arc<Schema>,
    original: Value,
    current: Value,
    /// `current` as it may be shown.
    masked: Value,
    opened: HashMap<Path, bool>,
    variants: HashMap<Path, usize>,
    /// Text that is not a value yet. It is kept, and blocks saving.
    unfinished: HashMap<Path, String>,
    /// Fields that someone else changed too: `old` is what both started from, `new` is theirs.
    clashes: Vec<Change>,
    /// The secrets that were typed here. Any other may be the agent's stand-in for one.
    typed_secrets: Vec<Value>,
    /// What the service said of the last attempt to save.
    objections: Vec<Finding>,
    inherited: Vec<Finding>,
    findings: Vec<Finding>,
    rows: Vec<Row>,
}

/// The stored form of a draft. It holds no secret.
#[derive(Default, Serialize, Deserialize)]
struct Draft {
    /// Path, old and new. Each value is a list of none or one, because null is not the same as unset.
    edits: Vec<(Path, Vec<Value>, Vec<Value>)>,
    unfinished: Vec<(Path, String)>,
}

impl Form {
    pub fn new(schema: Arc<Schema>, document: Value) -> Self {
        let mut form = Self {
            inherited: findings::of(&schema, &document),
            schema,
            original: document.clone(),
            current: document,
            masked: Value::Null,
            opened: HashMap::new(),
            variants: HashMap::new(),
            unfinished: HashMap::new(),
            clashes: Vec::new(),
            typed_secrets: Vec::new(),
            objections: Vec::new(),
            findings: Vec::new(),
            rows: Vec::new(),
        };
        form.refresh();
        form
    }

    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    pub fn original(&self) -> &Value {
        &self.original
    }

    pub fn current(&self) -> &Value {
        &self.current
    }

    pub fn masked(&self) -> &Value {
        &self.masked
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn row_at(&self, path: &Path) -> Row {
        self.layout(&self.opened).row_at(path)
    }

    /// Also those inside sections that the operator has closed.
    pub fn all_rows(&self) -> Vec<Row> {
        let open = self.opened.iter().filter(|(_, open)| **open).map(|(path, _)| (path.clone(), true));
        self.layout(&open.collect()).rows()
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub fn clashes(&self) -> &[Change] {
        &self.clashes
    }

    pub fn unfinished(&self, path: &Path) -> Option<&str> {
        self.unfinished.get(path).map(String::as_str)
    }

    pub fn changes(&self) -> Vec<Change> {
        json::changes(&self.original, &self.current)
    }

    pub fn shown_changes(&self) -> Vec<Change> {
        secrets::shown_changes(&self.schema, &self.original, &self.current)
    }

    pub fn is_touched(&self) -> bool {
        self.original != self.current || !self.unfinished.is_empty()
    }

    pub fn set(&mut self, path: &Path, value: Option<Value>) {
        let removed = value.is_none();
        if matches!(path.0.last(), Some(Step::Index(_))) && removed {
            self.forget_below(&path.parent().unwrap_or_default());
        }
        path.put(&mut self.current, value);
        self.unfinished.retain(|other, _| !other.starts_with(path));
        self.clashes.retain(|clash| !clash.path.starts_with(path) && !path.starts_with(&clash.path));
        self.objections.retain(|objection| !objection.path.starts_with(path) && !path.starts_with(&objection.path));
        if removed {
            self.prune(path);
        }
        self.refresh();
    }

    /// The value that `text` would give the field, or why it gives none.
    pub fn read(&self, row: &Row, widget: &Widget, text: &str) -> Result<Option<Value>, String> {
        let old = row.path.get(&self.current);
        match widget {
            // Visiting a field changes nothing, and an empty secret means "keep the old one".
            _ if text == self.text_to_edit(row, widget) => Ok(old.cloned()),
            Widget::Text { .. } if row.secret => Ok(Some(text.into())),
            Widget::Text { .. } => parse::value(widget, text, old).map(Some),
            _ if row.nullable && matches!(text.trim(), "" | "null") => Ok(Some(Value::Null)),
            _ => parse::value(widget, text, old).map(Some),
        }
    }

    pub fn type_in(&mut self, row: &Row, widget: &Widget, text: &str) -> Result<(), String> {
        let value = self.read(row, widget, text)?;
        self.typed_secrets.extend(value.clone().filter(|_| row.secret && !text.is_empty()));
        self.set(&row.path, value);
        Ok(())
    }

    /// As `type_in`, for text that was given whole and not edited from the old value. A field that may be of
    /// several types takes the first that the text reads as and the schema accepts, its present one first.
    pub fn assign(&mut self, row: &Row, widget: &Widget, text: &str) -> Result<(), String> {
        let as_variant = |variant| {
            let variants = HashMap::from([(row.path.clone(), variant)]);
            let mut blank = self.current.clone();
            row.path.put(&mut blank, None);
            Layout { current: &blank, original: &blank, variants: &variants, ..self.layout(&self.opened) }
                .row_at(&row.path)
                .widget
        };
        let others = (0..row.variants.len()).filter(|_| widget == &row.widget).map(as_variant);
        let read = |widget: Widget| match widget {
            Widget::Text { .. } if row.secret => Ok(text.into()),
            Widget::Text { .. } => parse::value(&widget, text, row.path.get(&self.current)),
            _ if row.nullable && text.trim() == "null" => Ok(Value::Null),
            _ => parse::value(&widget, text, row.path.get(&self.current)),
        };
        let readings: Vec<_> = [widget.clone()].into_iter().chain(others).map(read).collect();
        let accepted =
            readings.iter().flatten().find(|value| self.objection_to(&row.path, Some((*value).clone())).is_none());
        let value = accepted.or(readings.iter().flatten().next()).cloned().map_or_else(|| readings[0].clone(), Ok)?;
        self.set(&row.path, Some(value));
        let given = secrets::paths(&self.schema, &self.current)
            .into_iter()
            .filter(|secret| secret.starts_with(&row.path) || row.path.starts_with(secret));
        let given: Vec<_> = given
            .filter_map(|secret| {
                if secret.starts_with(&row.path) { secret } else { row.path.clone() }.get(&self.current).cloned()
            })
            .collect();
        self.typed_secrets.extend(given);
        Ok(())
    }

    /// Whether the schema, or a list or map that is there, provides for this path. A slip of a name does not.
    pub fn has_place_for(&self, path: &Path) -> bool {
        let Some((parent, last)) = path.parent().zip(path.0.last()) else { return true };
        let (holder, held) = (self.row_at(&parent), parent.get(&self.current));
        let fits = match (last, &holder.widget) {
            (Step::Index(index), _) => held.and_then(Value::as_array).is_some_and(|items| *index <= items.len()),
            (Step::Key(_), Widget::Section) => !self.schema.is_inferred() && !self.row_at(path).unlisted,
            (Step::Key(_), _) => false,
        };
        fits && (held.is_some() || self.has_place_for(&parent))
    }

    /// The faults of the document by itself. One that came from an agent may lack the secrets that it hides.
    pub fn faults_as_a_whole(&self, may_lack_secrets: bool) -> Vec<Finding> {
        if may_lack_secrets {
            return self.findings.clone();
        }
        self.inherited
            .iter()
            .filter(|fault| !fault.path.get(&self.original).is_some_and(secrets::is_mask))
            .cloned()
            .collect()
    }

    /// Takes a whole document as the edited one. Where it has no secret, or a mask, the present secret stays.
    pub fn replace_all(&mut self, mut document: Value) {
        for path in secrets::paths(&self.schema, &document) {
            let is_new = |value: &&Value| !secrets::is_mask(value) && path.get(&self.original) != Some(value);
            match path.get(&document).filter(is_new) {
                Some(value) => self.typed_secrets.push(value.clone()),
                None if in_list(&path) => {}
                None => path.put(&mut document, None),
            }
        }
        for path in secrets::paths(&self.schema, &self.original) {
            let has_parent = path.parent().is_some_and(|parent| parent.get(&document).is_some_and(|p| !p.is_null()));
            let is_missing = path.get(&document).map_or(!in_list(&path), secrets::is_mask);
            if has_parent && is_missing {
                path.put(&mut document, path.get(&self.original).cloned());
            }
        }
        self.set(&Path::default(), Some(document));
    }

    /// `sent` has been saved, so only what was edited since is still an edit.
    pub fn mark_saved(&mut self, sent: Value) {
        self.original = sent;
        self.clashes.clear();
        self.refresh();
    }

    pub fn text_to_edit(&self, row: &Row, widget: &Widget) -> String {
        if row.secret { String::new() } else { parse::text(widget, row.path.get(&self.masked)) }
    }

    /// What would be wrong with the field if it had this value.
    pub fn objection_to(&self, path: &Path, value: Option<Value>) -> Option<String> {
        let mut trial = self.current.clone();
        path.put(&mut trial, value);
        let found = self.validate(&trial).into_iter().find(|found| found.blocks && found.path.starts_with(path))?;
        Some(if found.path == *path { found.message } else { found.to_string() })
    }

    pub fn leave_unfinished(&mut self, path: &Path, text: String) {
        self.unfinished.insert(path.clone(), text);
        self.refresh();
    }

    pub fn undo(&mut self, path: &Path) {
        self.variants.remove(path);
        self.set(path, path.get(&self.original).cloned());
    }

    pub fn set_open(&mut self, path: &Path, open: bool) {
        self.opened.insert(path.clone(), open);
        self.refresh();
    }

    /// Opens the sections around a field.
    pub fn reveal(&mut self, path: &Path) {
        self.opened.extend(std::iter::successors(path.parent(), Path::parent).map(|parent| (parent, true)));
        self.refresh();
    }

    /// Adds an item to a list, or this key to a map. Returns its path.
    pub fn add(&mut self, container: &Path, key: Option<&str>) -> Path {
        let held = container.get(&self.current);
        let path = key.map_or_else(
            || container.index(held.and_then(Value::as_array).map_or(0, Vec::len)),
            |key| container.key(key),
        );
        let sibling = held.and_then(|held| held.get(0).or_else(|| held.as_object()?.values().next()));
        if path.get(&self.current).is_none() {
            let blank = self.layout(&self.opened).shape_at(&path, None).blank(sibling);
            self.set(&path, Some(blank));
        }
        self.reveal(&path);
        path
    }

    /// Swaps a list's item with its neighbour. Returns its new path.
    pub fn move_item(&mut self, item: &Path, by: isize) -> Option<Path> {
        let (list, &Step::Index(from)) = (item.parent()?, item.0.last()?) else { return None };
        let items = list.get_mut(&mut self.current)?.as_array_mut()?;
        let to = from.checked_add_signed(by).filter(|to| from.max(*to) < items.len())?;
        items.swap(from, to);
        self.forget_below(&list);
        self.refresh();
        Some(list.index(to))
    }

    /// Fields that both variants have keep their values.
    pub fn choose_variant(&mut self, path: &Path, variant: usize) {
        let layout = self.layout(&self.opened);
        let (old, new) = (layout.shape_at(path, None), layout.shape_at(path, Some(variant)));
        if old.variant == variant && path.get(&self.current).is_some_and(|value| !value.is_null()) {
            return;
        }
        let mut value = new.blank(None);
        if let (Value::Object(fresh), Some(Value::Object(held))) = (&mut value, path.get(&self.current)) {
            let (old_names, new_names) = (old.property_names(), new.property_names());
            for (key, kept) in
                held.iter().filter(|(key, _)| new_names.contains(key.as_str()) || !old_names.contains(key.as_str()))
            {
                fresh.entry(key).or_insert_with(|| kept.clone());
            }
        }
        self.variants.insert(path.clone(), variant);
        self.set(path, Some(value));
    }

    pub fn set_objections(&mut self, objections: Vec<Finding>) {
        self.objections = objections;
        self.refresh();
    }

    /// Lays the edits over a newer document.
    pub fn rebase(&mut self, schema: Arc<Schema>, newer: Value) {
        let mut edits = self.changes();
        // An open clash is still measured from what both sides started with.
        for edit in &mut edits {
            if let Some(clash) = self.clashes.iter().find(|clash| clash.path == edit.path) {
                edit.old.clone_from(&clash.old);
            }
        }
        self.inherited = findings::of(&schema, &newer);
        (self.schema, self.original, self.current) = (schema, newer.clone(), newer);
        let base = self.original.clone();
        self.lay_over(edits, &base);
    }

    pub fn settle_clash(&mut self, path: &Path, keep_mine: bool) {
        self.set(path, path.get(if keep_mine { &self.current } else { &self.original }).cloned());
    }

    /// The edits as text to store, with the text that is being typed. Empty if there are none.
    pub fn draft(&self, typing: Option<(&Path, &str)>) -> String {
        let edits = json::changes(&secrets::masked(&self.schema, &self.original), &self.masked);
        let edits = edits.into_iter().filter(|edit| !edit.new.as_ref().is_some_and(secrets::is_mask)).map(|edit| {
            let clash = self.clashes.iter().find(|clash| clash.path == edit.path && !self.may_hold_secret(&edit.path));
            let old = clash.map_or(edit.old, |clash| clash.old.clone());
            (edit.path, Vec::from_iter(old), Vec::from_iter(edit.new))
        });
        let texts = self.unfinished.iter().map(|(path, text)| (path, text.as_str())).chain(typing);
        let texts = texts.filter(|(path, _)| !self.may_hold_secret(path));
        let draft = Draft {
            edits: edits.collect(),
            unfinished: texts.map(|(path, text)| (path.clone(), text.to_owned())).collect(),
        };
        if draft.edits.is_empty() && draft.unfinished.is_empty() {
            String::new()
        } else {
            serde_json::to_string(&draft).unwrap_or_default()
        }
    }

    pub fn restore(&mut self, stored: &str) {
        let Ok(draft) = serde_json::from_str::<Draft>(stored) else { return };
        let edits =
            draft.edits.into_iter().map(|(path, mut old, mut new)| Change { path, old: old.pop(), new: new.pop() });
        self.unfinished.extend(draft.unfinished);
        self.lay_over(edits.collect(), &secrets::masked(&self.schema, &self.original));
    }

    /// Whether the field, or any field that the schema allows inside it, is a secret.
    pub fn may_hold_secret(&self, path: &Path) -> bool {
        self.row_at(path).secret
            || secrets::paths(&self.schema, &self.current)
                .iter()
                .any(|secret| secret.starts_with(path) || path.starts_with(secret))
            || self.layout(&self.opened).shape_at(path, None).allows_secret_inside()
    }

    /// `base` is the document in the form that the edits' old values were taken from.
    fn lay_over(&mut self, edits: Vec<Change>, base: &Value) {
        self.clashes.clear();
        for edit in edits {
            let theirs = edit.path.get(base);
            if theirs != edit.old.as_ref() && theirs != edit.new.as_ref() {
                self.clashes.push(Change { path: edit.path.clone(), old: edit.old, new: theirs.cloned() });
            }
            if theirs != edit.new.as_ref() {
                edit.path.put(&mut self.current, edit.new);
            }
        }
        self.refresh();
    }

    /// Takes away the empty sections that were made only to hold a field that is now gone.
    fn prune(&mut self, removed: &Path) {
        for parent in std::iter::successors(removed.parent(), Path::parent).take_while(|parent| !in_list(parent)) {
            let was = parent.get(&self.original);
            let emptied = parent
                .get(&self.current)
                .is_some_and(|value| *value == serde_json::json!({}) || *value == serde_json::json!([]));
            if emptied && was.is_none_or(Value::is_null) {
                parent.put(&mut self.current, was.cloned());
            }
        }
    }

    /// What is remembered by path means nothing once a list's items have shifted.
    fn forget_below(&mut self, list: &Path) {
        let outside = |path: &Path| path == list || !path.starts_with(list);
        self.opened.retain(|path, _| outside(path));
        self.variants.retain(|path, _| outside(path));
        self.objections.retain(|objection| outside(&objection.path));
        self.unfinished.retain(|path, _| outside(path));
    }

    fn layout<'a>(&'a self, opened: &'a HashMap<Path, bool>) -> Layout<'a> {
        Layout {
            schema: &self.schema,
            original: &self.original,
            current: &self.current,
            opened,
            variants: &self.variants,
        }
    }

    fn validate(&self, document: &Value) -> Vec<Finding> {
        let mut found = findings::of(&self.schema, document);
        for finding in &mut found {
            finding.blocks = !self.inherited.iter().any(|old| finding.is_inherited(document, old, &self.original));
        }
        // A secret that the agent masks or leaves out cannot be judged here.
        found.retain(|finding| match finding.path.get(document) {
            Some(value) => !secrets::is_mask(value),
            None => finding.blocks || !self.row_at(&finding.path).secret,
        });
        found
    }

    fn refresh(&mut self) {
        self.rows = self.layout(&self.opened).rows();
        self.masked = secrets::masked(&self.schema, &self.current);
        self.findings = self.validate(&self.current);
        self.findings.extend(self.unfinished.keys().map(|path| Finding::new(path.clone(), "the edit is unfinished")));
        self.findings.extend(self.objections.iter().cloned());
    }
}
