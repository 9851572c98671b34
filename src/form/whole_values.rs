//! Edits that arrive complete, from a command line, a file or the history, and are not typed into
//! a field.

use std::collections::HashMap;

use serde_json::Value;

use super::{Finding, Form, Row, RowFinder, Widget, layout::Layout, parse, secrets};
use crate::json::{self, Change, Path, Step};

impl Form {
    /// Sets a field from text that was given whole, and not edited from the field's old value.
    pub fn assign(&mut self, row: &Row, widget: &Widget, text: &str) -> Result<(), String> {
        if self.assign_tag(row, widget, text)? {
            return Ok(());
        }

        let value = self.parse_as_best_variant(row, widget, text)?;
        self.set(&row.path, Some(value));

        // Any secret in the new value was given by the operator, so it counts as typed.
        for secret_path in &self.secret_paths {
            if secret_path.overlaps(&row.path)
                && let Some(secret) = secret_path.innermost(&row.path).get(&self.current)
            {
                self.typed_secrets.insert(secret.clone());
            }
        }

        Ok(())
    }

    /// Parses the text as each type that the field may have, starting with its current type, and
    /// returns the first value that the schema accepts. Failing that, it returns the first value.
    fn parse_as_best_variant(
        &self,
        row: &Row,
        widget: &Widget,
        text: &str,
    ) -> Result<Value, String> {
        let mut widgets = vec![widget.clone()];

        // A caller that passes some other widget than the row's has already chosen the type.
        if *widget == row.widget {
            for variant in 0..row.variants.len() {
                widgets.push(self.widget_of_variant(&row.path, variant));
            }
        }

        let values: Vec<Value> = widgets
            .iter()
            .filter_map(|widget| self.parse_whole(row, widget, text).ok())
            .collect();
        let accepted = values
            .iter()
            .find(|&value| self.problem_with(&row.path, Some(value.clone())).is_none());

        match accepted.or(values.first()) {
            Some(value) => Ok(value.clone()),
            // The text is valid for no type, so report the error for the current type.
            None => self.parse_whole(row, widget, text),
        }
    }

    fn parse_whole(&self, row: &Row, widget: &Widget, text: &str) -> Result<Value, String> {
        let means_null = row.nullable && !widget.is_text() && text.trim() == "null";
        if means_null {
            return Ok(Value::Null);
        }

        parse::field_value(row, widget, text, row.path.get(&self.current))
    }

    /// The widget that the field would have if it were empty and had this variant.
    fn widget_of_variant(&self, path: &Path, variant: usize) -> Widget {
        let mut without_field = self.current.clone();
        path.put(&mut without_field, None);

        let layout = Layout {
            current: &without_field,
            original: &without_field,
            chosen_variants: &HashMap::from([(path.clone(), variant)]),
            ..self.layout()
        };

        RowFinder::new(layout).row_at(path).widget
    }

    /// Whether a value may be created at this path: the schema names the field, or the path adds an
    /// entry to a list or a map. A misspelt name gives false.
    pub fn allows_path(&self, path: &Path) -> bool {
        let Some(parent) = path.parent() else {
            return true;
        };
        let parent_value = parent.get(&self.current);

        let parent_allows_it = if let Some(&Step::Index(index)) = path.last_step() {
            let items = parent_value.and_then(Value::as_array);
            items.is_some_and(|items| index <= items.len())
        } else {
            self.row_at(&parent).widget == Widget::Section
                && !self.schema.is_inferred()
                && !self.row_at(path).unlisted
        };

        parent_allows_it && (parent_value.is_some() || self.allows_path(&parent))
    }

    /// The problems of the document that the form was created with. `may_lack_secrets` is for a
    /// document that came from an agent, which may have left its secrets out.
    pub fn document_findings(&self, may_lack_secrets: bool) -> Vec<Finding> {
        if may_lack_secrets {
            return self.findings.clone();
        }

        let is_about_mask = |finding: &Finding| {
            finding
                .path
                .get(&self.original)
                .is_some_and(secrets::is_mask)
        };

        self.original_findings
            .iter()
            .filter(|finding| !is_about_mask(finding))
            .cloned()
            .collect()
    }

    /// Replaces the whole edited document. A secret or a read-only field that `document` lacks, or
    /// has only as a mask, keeps its original value.
    pub fn replace_all(&mut self, mut document: Value) {
        self.accept_new_secrets(&mut document);
        self.restore_omitted_fields(&mut document);

        self.set(&Path::default(), Some(document));
    }

    /// Records the new secrets in `document` as typed, and gives the others their original values
    /// unless they are in a list.
    fn accept_new_secrets(&mut self, document: &mut Value) {
        for path in secrets::paths(&self.schema, document) {
            if let Some(value) = path.get(document)
                && !secrets::is_mask(value)
                && path.get(&self.original) != Some(value)
            {
                self.typed_secrets.insert(value.clone());
            } else if !path.is_in_list() {
                path.put(document, path.get(&self.original).cloned());
            }
        }
    }

    /// Copies into `document` the original secrets and read-only fields that it lacks or masks.
    fn restore_omitted_fields(&self, document: &mut Value) {
        let mut protected_paths = secrets::paths(&self.schema, &self.original);
        let mut rows = self.row_finder();

        for change in json::changes(&self.original, document) {
            if change.new.is_none() && rows.row_at(&change.path).read_only {
                protected_paths.push(change.path);
            }
        }

        for path in protected_paths {
            // A field is not brought back if its whole section has been removed.
            let parent_value = path.parent().and_then(|parent| parent.get(document));
            let has_parent = parent_value.is_some_and(|value| !value.is_null());
            let is_omitted = path.get(document).is_none_or(secrets::is_mask);

            if has_parent && is_omitted {
                path.put(document, path.get(&self.original).cloned());
            }
        }
    }

    /// Applies changes that were computed from masked documents. Secrets and read-only fields are
    /// skipped. Returns the paths of the skipped secrets.
    pub fn apply_masked_changes(&mut self, changes: Vec<Change>) -> Vec<Path> {
        let mut skipped_secrets = Vec::new();

        for change in changes {
            let row = self.row_at(&change.path);

            if row.secret {
                skipped_secrets.push(change.path);
            } else if !row.read_only {
                self.set(&change.path, change.new);
            }
        }

        skipped_secrets
    }
}
