//! Switching a union to another variant by giving its tag a value, as in `source.kind=imap`.

use serde_json::Value;

use super::{Form, Row, Widget, parse};
use crate::json::{self, Path, Step};

/// A value of a tag, and the index of the variant that it stands for.
struct Tag {
    value: Value,
    variant: usize,
}

impl Form {
    /// Whether the field is a tag, so that assigning to it may switch its parent's variant.
    pub fn is_tag(&self, path: &Path) -> bool {
        !self.tags_of_other_variants(path).is_empty()
    }

    /// If the text is the tag of another variant, switches to that variant and returns true.
    pub(super) fn assign_tag(
        &mut self,
        row: &Row,
        widget: &Widget,
        text: &str,
    ) -> Result<bool, String> {
        let tags = self.tags_of_other_variants(&row.path);
        let Some(union) = row.path.parent() else {
            return Ok(false);
        };
        if tags.is_empty() {
            return Ok(false);
        }

        let parsed = match widget {
            Widget::Choice(own_options) => {
                let other_options = tags
                    .iter()
                    .map(|tag| (tag.value.clone(), json::plain_text(&tag.value)));
                let options = own_options.iter().cloned().chain(other_options).collect();
                parse::value(&Widget::Choice(options), text, None)
            }
            _ => parse::value(widget, text, None),
        };
        let value = match parsed {
            Ok(value) => value,
            // The text may still be `null`, which only the field itself can parse.
            Err(_) if row.nullable => return Ok(false),
            Err(problem) => return Err(problem),
        };

        let Some(tag) = tags.iter().find(|tag| tag.value == value) else {
            return Ok(false);
        };

        self.choose_variant(&union, tag.variant);
        self.set(&row.path, Some(value));
        Ok(true)
    }

    /// The values of this field that stand for another variant of its parent than the current one.
    fn tags_of_other_variants(&self, path: &Path) -> Vec<Tag> {
        let (Some(union), Some(Step::Key(key))) = (path.parent(), path.last_step()) else {
            return Vec::new();
        };

        let layout = self.layout();
        let current = layout.shape_at(&union);

        // A key that the current variant lacks is a tag only if that variant has no fields to lose.
        let has_fields = union.get(&self.current).is_some_and(Value::is_object);
        if has_fields && !current.has_property(key) {
            return Vec::new();
        }

        let mut tags = Vec::new();
        for variant in 0..current.variants.len() {
            let shape = layout.shape_with_variant(&union, Some(variant));

            for value in shape.tag_values(key, &current) {
                tags.push(Tag { value, variant });
            }
        }

        tags
    }
}
