//! Finds the rows of many paths in one form.

use std::collections::HashMap;

use super::{Row, layout::Layout, shape::Shape};
use crate::json::{Path, Step};

/// Builds rows by path, and remembers the sections on the way. Describing a section can take as
/// long as validating it, which is too long to repeat for each of its fields.
pub struct RowFinder<'a> {
    layout: Layout<'a>,
    sections: HashMap<Path, Field<'a>>,
}

/// A field's row, and the shape that the row was built from.
struct Field<'a> {
    row: Row,
    shape: Shape<'a>,
}

impl<'a> RowFinder<'a> {
    pub fn new(layout: Layout<'a>) -> Self {
        Self {
            layout,
            sections: HashMap::new(),
        }
    }

    /// The row for any path, whether or not it is shown or has a value.
    pub fn row_at(&mut self, path: &Path) -> Row {
        self.field_at(path).row
    }

    fn field_at(&mut self, path: &Path) -> Field<'a> {
        let layout = self.layout;

        let (Some(parent_path), Some(step)) = (path.parent(), path.last_step()) else {
            let shape = layout.shape_at(path);
            let row = layout.build_row(path, &shape, None);
            return Field { row, shape };
        };

        let parent = self.section_at(&parent_path);
        let shape = layout.child_shape(&parent.shape, step, path);
        let mut row = layout.build_row(path, &shape, Some(&parent.row));

        if let Step::Key(key) = step {
            row.unlisted = !parent.row.can_add_entry && !parent.shape.has_property(key);
        }

        Field { row, shape }
    }

    fn section_at(&mut self, path: &Path) -> &Field<'a> {
        if !self.sections.contains_key(path) {
            let section = self.field_at(path);
            self.sections.insert(path.clone(), section);
        }

        &self.sections[path]
    }
}
