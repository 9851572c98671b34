//! Values that are given whole, by a command, a file or the history, rather than edited field by field.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use super::{
    Finding, Form, Row, Schema, Widget, parse,
    rows::{Layout, in_list},
    secrets,
};
use crate::json::{self, Change, Path, Step};

impl Form {
    /// A form for new input. It is empty, except for the defaults of the fields that must be sent.
    pub fn blank(schema: Value) -> Self {
        let mut values = serde_json::Map::new();
        for name in schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            if let Some(default) = schema["properties"][name].get("default") {
                values.insert(name.to_owned(), default.clone());
            }
        }

        Self::new(
            Arc::new(Schema::new(schema).trusting_names()),
            values.into(),
        )
    }

    /// As `type_in`, for text that was given whole and not edited from the old value. A field that may be of
    /// several types takes the first that the text reads as and the schema accepts, its present one first.
    pub fn assign(&mut self, row: &Row, widget: &Widget, text: &str) -> Result<(), String> {
        let as_variant = |variant| {
            let variants = HashMap::from([(row.path.clone(), variant)]);
            let mut blank = self.current.clone();
            row.path.put(&mut blank, None);
            Layout {
                current: &blank,
                original: &blank,
                variants: &variants,
                ..self.layout()
            }
            .row_at(&row.path)
            .widget
        };
        let others = (0..row.variants.len())
            .filter(|_| widget == &row.widget)
            .map(as_variant);
        let read = |widget: Widget| match widget {
            Widget::Text { .. } if row.secret => Ok(text.into()),
            Widget::Text { .. } => parse::value(&widget, text, row.path.get(&self.current)),
            _ if row.nullable && text.trim() == "null" => Ok(Value::Null),
            _ => parse::value(&widget, text, row.path.get(&self.current)),
        };
        let readings: Vec<_> = [widget.clone()]
            .into_iter()
            .chain(others)
            .map(read)
            .collect();
        let accepted = readings.iter().flatten().find(|value| {
            self.objection_to(&row.path, Some((*value).clone()))
                .is_none()
        });
        let value = accepted
            .or(readings.iter().flatten().next())
            .cloned()
            .map_or_else(|| readings[0].clone(), Ok)?;
        self.set(&row.path, Some(value));
        let given = secrets::paths(&self.schema, &self.current)
            .into_iter()
            .filter(|secret| secret.starts_with(&row.path) || row.path.starts_with(secret));
        let given: Vec<_> = given
            .filter_map(|secret| {
                if secret.starts_with(&row.path) {
                    secret
                } else {
                    row.path.clone()
                }
                .get(&self.current)
                .cloned()
            })
            .collect();
        self.typed_secrets.extend(given);
        Ok(())
    }

    /// Whether the schema, or a list or map that is there, provides for this path. A slip of a name does not.
    pub fn has_place_for(&self, path: &Path) -> bool {
        let Some((parent, last)) = path.parent().zip(path.0.last()) else {
            return true;
        };
        let (holder, held) = (self.row_at(&parent), parent.get(&self.current));
        let fits = match (last, &holder.widget) {
            (Step::Index(index), _) => held
                .and_then(Value::as_array)
                .is_some_and(|items| *index <= items.len()),
            (Step::Key(_), Widget::Section) => {
                !self.schema.is_inferred() && !self.row_at(path).unlisted
            }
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

    /// Takes a whole document as the edited one. A secret or a read-only field that it lacks, or masks, stays.
    pub fn replace_all(&mut self, mut document: Value) {
        for path in secrets::paths(&self.schema, &document) {
            let is_new = |value: &&Value| {
                !secrets::is_mask(value) && path.get(&self.original) != Some(value)
            };
            match path.get(&document).filter(is_new) {
                Some(value) => self.typed_secrets.push(value.clone()),
                None if in_list(&path) => {}
                None => path.put(&mut document, None),
            }
        }
        let missing = json::changes(&self.original, &document)
            .into_iter()
            .filter(|change| change.new.is_none());
        let read_only: Vec<_> = missing
            .map(|change| change.path)
            .filter(|path| self.row_at(path).read_only)
            .collect();
        for path in secrets::paths(&self.schema, &self.original)
            .into_iter()
            .chain(read_only)
        {
            let has_parent = path
                .parent()
                .is_some_and(|parent| parent.get(&document).is_some_and(|held| !held.is_null()));
            if has_parent && path.get(&document).is_none_or(secrets::is_mask) {
                path.put(&mut document, path.get(&self.original).cloned());
            }
        }
        self.set(&Path::default(), Some(document));
    }

    /// Makes changes that were worked out from masked documents. Returns the secrets among them, which are left alone.
    pub fn take_changes(&mut self, changes: Vec<Change>) -> Vec<Path> {
        let mut left = Vec::new();
        for Change { path, new, .. } in changes {
            match self.row_at(&path) {
                row if row.secret => left.push(path),
                row if row.read_only => {}
                _ => self.set(&path, new),
            }
        }
        left
    }
}
