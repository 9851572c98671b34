//! The form engine: a document, an optional schema, and the operator's edits to it. It does no I/O.

mod draft;
pub mod findings;
mod given;
pub mod parse;
pub mod patch;
mod redactor;
mod rows;
mod schema;
pub mod secrets;
mod shape;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use self::rows::{Layout, in_list};
pub use self::{
    findings::Finding,
    redactor::Redactor,
    rows::{Row, Widget},
    schema::Schema,
};
use crate::json::{self, Change, Path, Step};

#[derive(Clone)]
pub struct Form {
    schema: Arc<Schema>,
    original: Value,
    current: Value,
    /// `original` and `current` as they may be shown, and where `current` holds secrets.
    masked_original: Value,
    masked: Value,
    secrets: Vec<Path>,
    opened: HashMap<Path, bool>,
    variants: HashMap<Path, usize>,
    /// What a field held under a variant that the operator has since left.
    set_aside: HashMap<(Path, usize), Value>,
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

impl Form {
    pub fn new(schema: Arc<Schema>, document: Value) -> Self {
        let mut form = Self {
            inherited: findings::of(&schema, &document),
            masked_original: secrets::masked(&schema, &document),
            schema,
            original: document.clone(),
            current: document,
            masked: Value::Null,
            secrets: Vec::new(),
            set_aside: HashMap::new(),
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
        self.layout().row_at(path)
    }

    /// Also those inside sections that are closed.
    pub fn all_rows(&self) -> Vec<Row> {
        Layout {
            everything: true,
            ..self.layout()
        }
        .rows()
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
        self.clashes
            .retain(|clash| !clash.path.starts_with(path) && !path.starts_with(&clash.path));
        self.objections.retain(|objection| {
            !objection.path.starts_with(path) && !path.starts_with(&objection.path)
        });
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
        self.typed_secrets
            .extend(value.clone().filter(|_| row.secret && !text.is_empty()));
        self.set(&row.path, value);
        Ok(())
    }

    pub fn text_to_edit(&self, row: &Row, widget: &Widget) -> String {
        if row.secret {
            String::new()
        } else {
            parse::text(widget, row.path.get(&self.masked))
        }
    }

    /// What would be wrong with the field if it had this value.
    pub fn objection_to(&self, path: &Path, value: Option<Value>) -> Option<String> {
        let mut trial = self.current.clone();
        path.put(&mut trial, value);
        let found = self
            .validate(&trial)
            .into_iter()
            .find(|found| found.blocks && found.path.starts_with(path))?;
        Some(if found.path == *path {
            found.message
        } else {
            found.to_string()
        })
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
        self.opened.extend(
            std::iter::successors(path.parent(), Path::parent).map(|parent| (parent, true)),
        );
        self.refresh();
    }

    /// Adds an item to a list, or this key to a map. Returns its path.
    pub fn add(&mut self, container: &Path, key: Option<&str>) -> Path {
        let held = container.get(&self.current);
        let path = key.map_or_else(
            || container.index(held.and_then(Value::as_array).map_or(0, Vec::len)),
            |key| container.key(key),
        );
        let sibling =
            held.and_then(|held| held.get(0).or_else(|| held.as_object()?.values().next()));
        if path.get(&self.current).is_none() {
            let blank = self.layout().shape_at(&path, None).blank(sibling);
            self.set(&path, Some(blank));
        }
        self.reveal(&path);
        path
    }

    /// Swaps a list's item with its neighbour. Returns its new path.
    pub fn move_item(&mut self, item: &Path, by: isize) -> Option<Path> {
        let (list, &Step::Index(from)) = (item.parent()?, item.0.last()?) else {
            return None;
        };
        let items = list.get_mut(&mut self.current)?.as_array_mut()?;
        let to = from
            .checked_add_signed(by)
            .filter(|to| from.max(*to) < items.len())?;
        items.swap(from, to);
        self.forget_below(&list);
        self.refresh();
        Some(list.index(to))
    }

    /// Fields that both variants have keep their values.
    pub fn choose_variant(&mut self, path: &Path, variant: usize) {
        let layout = self.layout();
        let (old, new) = (
            layout.shape_at(path, None),
            layout.shape_at(path, Some(variant)),
        );
        if old.variant == variant
            && path
                .get(&self.current)
                .is_some_and(|value| !value.is_null())
        {
            return;
        }
        let mut value = new.blank(None);
        if let (Value::Object(fresh), Some(Value::Object(held))) =
            (&mut value, path.get(&self.current))
        {
            let (old_names, new_names) = (old.property_names(), new.property_names());
            for (key, kept) in held.iter().filter(|(key, _)| {
                new_names.contains(key.as_str()) || !old_names.contains(key.as_str())
            }) {
                fresh.entry(key).or_insert_with(|| kept.clone());
            }
        }
        let left = old.variant;
        let value = self
            .set_aside
            .remove(&(path.clone(), variant))
            .unwrap_or(value);
        self.set_aside.extend(
            path.get(&self.current)
                .filter(|held| !held.is_null())
                .map(|held| ((path.clone(), left), held.clone())),
        );
        self.variants.insert(path.clone(), variant);
        self.set(path, Some(value));
    }

    pub fn set_objections(&mut self, objections: Vec<Finding>) {
        self.objections = objections;
        self.refresh();
    }

    /// Whether the field, or any field that the schema allows inside it, is a secret.
    pub fn may_hold_secret(&self, path: &Path) -> bool {
        self.row_at(path).secret
            || self
                .secrets
                .iter()
                .any(|secret| secret.starts_with(path) || path.starts_with(secret))
            || self.layout().shape_at(path, None).allows_secret_inside()
    }

    /// Takes away the empty sections that were made only to hold a field that is now gone.
    fn prune(&mut self, removed: &Path) {
        for parent in std::iter::successors(removed.parent(), Path::parent)
            .take_while(|parent| !in_list(parent))
        {
            let was = parent.get(&self.original);
            let emptied = parent.get(&self.current).is_some_and(|value| {
                *value == serde_json::json!({}) || *value == serde_json::json!([])
            });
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
        self.set_aside.retain(|(path, _), _| outside(path));
        self.objections.retain(|objection| outside(&objection.path));
        self.unfinished.retain(|path, _| outside(path));
    }

    fn layout(&self) -> Layout<'_> {
        let Self {
            schema,
            original,
            current,
            opened,
            variants,
            ..
        } = self;
        Layout {
            schema,
            original,
            current,
            opened,
            variants,
            everything: false,
        }
    }

    fn validate(&self, document: &Value) -> Vec<Finding> {
        let mut found = findings::of(&self.schema, document);
        for finding in &mut found {
            finding.blocks = !self
                .inherited
                .iter()
                .any(|old| finding.is_inherited(document, old, &self.original));
        }
        // A secret that the agent masks or leaves out cannot be judged here.
        found.retain(|finding| match finding.path.get(document) {
            Some(value) => !secrets::is_mask(value),
            None => finding.blocks || !self.row_at(&finding.path).secret,
        });
        found
    }

    fn refresh(&mut self) {
        self.rows = self.layout().rows();
        self.secrets = secrets::paths(&self.schema, &self.current);
        self.masked = secrets::masked_at(&self.secrets, &self.current);
        self.findings = self.validate(&self.current);
        // The value under unfinished text is not what the operator sees there.
        self.findings
            .retain(|finding| !self.unfinished.contains_key(&finding.path));
        for (path, text) in &self.unfinished {
            let row = self.row_at(path);
            let why = match self.read(&row, &row.widget, text) {
                _ if row.secret && text.is_empty() => {
                    "a new secret was typed here and is never stored: type it again, or undo"
                        .to_owned()
                }
                Err(fault) => format!("the edit is unfinished: {fault}"),
                Ok(_) => "the edit is unfinished: open it and end it, or undo".to_owned(),
            };
            self.findings.push(Finding::new(path.clone(), why));
        }
        self.findings.extend(self.objections.iter().cloned());
    }
}
