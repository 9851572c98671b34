//! The edits that an operator makes to a form, one field at a time.

use serde_json::Value;

use super::{Form, Row, Widget, parse};
use crate::json::{self, Path, Step};

impl Form {
    /// Sets a field's value. `None` removes the field.
    pub fn set(&mut self, path: &Path, value: Option<Value>) {
        let is_removal = value.is_none();
        let is_list_item = matches!(path.last_step(), Some(Step::Index(_)));

        if is_removal && is_list_item {
            let list = path.parent().unwrap_or_default();
            self.forget_item_state(&list);
        }

        path.put(&mut self.current, value);
        if is_removal {
            self.remove_emptied_sections(path);
        }

        self.unfinished.retain(|other, _| !other.starts_with(path));
        self.clashes.retain(|clash| !clash.path.overlaps(path));
        self.save_findings
            .retain(|finding| !finding.path.overlaps(path));

        self.refresh();
    }

    /// The text that editing a field starts from. For a secret it is always empty.
    pub fn text_to_edit(&self, row: &Row, widget: &Widget) -> String {
        if row.secret {
            return String::new();
        }

        parse::text(widget, row.path.get(&self.masked_current))
    }

    /// The value that typing `text` would give the field, or the reason why the text is not valid.
    pub fn parse_typed(
        &self,
        row: &Row,
        widget: &Widget,
        text: &str,
    ) -> Result<Option<Value>, String> {
        let old_value = row.path.get(&self.current);

        // Unchanged text keeps the old value. So a secret that is left empty keeps its value too.
        if text == self.text_to_edit(row, widget) {
            return Ok(old_value.cloned());
        }

        let means_null = row.nullable && !widget.is_text() && matches!(text.trim(), "" | "null");
        if means_null {
            return Ok(Some(Value::Null));
        }

        parse::field_value(row, widget, text, old_value).map(Some)
    }

    /// Sets a field from the text that was typed into it.
    pub fn type_in(&mut self, row: &Row, widget: &Widget, text: &str) -> Result<(), String> {
        let value = self.parse_typed(row, widget, text)?;

        let is_new_secret = row.secret && !text.is_empty();
        if is_new_secret && let Some(secret) = &value {
            self.typed_secrets.insert(secret.clone());
        }

        self.set(&row.path, value);
        Ok(())
    }

    /// Keeps text that was typed into a field but has not become its value.
    pub fn leave_unfinished(&mut self, path: &Path, text: String) {
        self.unfinished.insert(path.clone(), text);
        self.refresh();
    }

    /// Gives a field its original value back.
    pub fn undo(&mut self, path: &Path) {
        self.chosen_variants.remove(path);

        let original_value = path.get(&self.original).cloned();
        self.set(path, original_value);
    }

    /// Opens or closes a section.
    pub fn set_open(&mut self, path: &Path, is_open: bool) {
        self.open_sections.insert(path.clone(), is_open);
        self.refresh();
    }

    /// Opens all the sections that a field is inside.
    pub fn reveal(&mut self, path: &Path) {
        for section in path.ancestors() {
            self.open_sections.insert(section, true);
        }

        self.refresh();
    }

    /// Adds `key` to a map or, with no key, an item to a list. Returns the new entry's path.
    pub fn add(&mut self, container: &Path, key: Option<&str>) -> Path {
        let contents = container.get(&self.current).unwrap_or(&Value::Null);
        let path = match key {
            Some(key) => container.key(key),
            None => container.index(contents.as_array().map_or(0, Vec::len)),
        };

        if path.get(&self.current).is_none() {
            let first_sibling = json::children(contents).next();
            let blank = self.layout().shape_at(&path).blank_value(first_sibling);
            self.set(&path, Some(blank));
        }

        self.reveal(&path);
        path
    }

    /// Swaps a list's item with the item `distance` after it. Returns the item's new path, or
    /// `None` if there is nothing to swap it with.
    pub fn move_item(&mut self, item: &Path, distance: isize) -> Option<Path> {
        let Some(&Step::Index(from)) = item.last_step() else {
            return None;
        };
        let to = from.checked_add_signed(distance)?;

        let list = item.parent()?;
        let items = list.get_mut(&mut self.current)?.as_array_mut()?;
        if from >= items.len() || to >= items.len() {
            return None;
        }
        items.swap(from, to);

        self.forget_item_state(&list);
        self.refresh();
        Some(list.index(to))
    }

    /// Switches a field to another of its variants. Switching back restores what the field held.
    pub fn choose_variant(&mut self, path: &Path, variant: usize) {
        let old_variant = self.layout().shape_at(path).variant;
        let old_value = path
            .get(&self.current)
            .filter(|value| !value.is_null())
            .cloned();
        if variant == old_variant && old_value.is_some() {
            return;
        }

        let remembered_value = self
            .values_of_other_variants
            .remove(&(path.clone(), variant));
        let new_value = remembered_value.unwrap_or_else(|| self.convert_to_variant(path, variant));

        if let Some(old_value) = old_value {
            self.values_of_other_variants
                .insert((path.clone(), old_variant), old_value);
        }

        self.chosen_variants.insert(path.clone(), variant);
        self.set(path, Some(new_value));
    }

    /// A blank value of the new variant, with every current field carried over apart from those
    /// that only the old variant has. A tag gets the new variant's value.
    fn convert_to_variant(&self, path: &Path, variant: usize) -> Value {
        let layout = self.layout();
        let new_shape = layout.shape_with_variant(path, Some(variant));
        let new_names = new_shape.property_names();
        let old_shape = layout.shape_at(path);
        let old_names = old_shape.property_names();

        let mut new_value = new_shape.blank_value(None);
        if let Value::Object(new_fields) = &mut new_value
            && let Some(Value::Object(old_fields)) = path.get(&self.current)
        {
            for (key, value) in old_fields {
                let name = key.as_str();
                let is_only_in_old = old_names.contains(name) && !new_names.contains(name);
                if is_only_in_old {
                    continue;
                }

                let new_tags = new_shape.tag_values(name, &old_shape);
                let carried_value = new_tags.first().unwrap_or(value);
                new_fields
                    .entry(key)
                    .or_insert_with(|| carried_value.clone());
            }
        }

        new_value
    }

    /// Removes the sections that were created only to hold a field that has now been removed.
    fn remove_emptied_sections(&mut self, removed: &Path) {
        for section in removed.ancestors() {
            if section.is_in_list() {
                return;
            }

            let original_value = section.get(&self.original);
            let was_created_here = original_value.is_none_or(Value::is_null);
            let is_empty = section.get(&self.current).is_some_and(is_empty_container);

            if was_created_here && is_empty {
                section.put(&mut self.current, original_value.cloned());
            }
        }
    }

    /// Forgets all that is remembered by path about a list's items. Once the items have shifted,
    /// those paths would point at the wrong ones.
    fn forget_item_state(&mut self, list: &Path) {
        let is_inside = |path: &Path| path != list && path.starts_with(list);

        self.open_sections.retain(|path, _| !is_inside(path));
        self.chosen_variants.retain(|path, _| !is_inside(path));
        self.values_of_other_variants
            .retain(|(path, _), _| !is_inside(path));
        self.save_findings
            .retain(|finding| !is_inside(&finding.path));
        self.unfinished.retain(|path, _| !is_inside(path));
    }
}

fn is_empty_container(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}
