//! Decides whether an action can be done on a row, and gives the reason if it cannot.

use serde_json::Value;

use super::{FormEditor, Refusal};
use crate::{
    app::keys::Action,
    form::{Form, Row, Widget},
    json::{Path, Step},
};

/// An entry can be added to the selected row, to its parent or to its grandparent.
const LEVELS_SEARCHED_FOR_CONTAINER: usize = 3;

/// Whether an action can be done on a row.
#[derive(PartialEq)]
pub enum Availability {
    Available,
    Refused(Refusal),
    /// The action means nothing in a form, so there is nothing to tell the operator.
    NotApplicable,
}

impl FormEditor {
    pub(super) fn availability(&self, action: Action, row: &Row, form: &Form) -> Availability {
        match action {
            // These are possible on a read-only row too.
            Action::Move(_) | Action::Filter | Action::NextChanged => Availability::Available,
            Action::Open if row.is_container() => Availability::Available,
            Action::Copy => require(!row.secret, "A secret cannot be copied"),
            Action::UndoField => require(can_undo(row, form), "This field has not been changed"),

            _ => match self.availability_if_writable(action, row, form) {
                Availability::NotApplicable => Availability::NotApplicable,
                _ if row.read_only => Availability::Refused("This field is read-only"),
                availability => availability,
            },
        }
    }

    fn availability_if_writable(&self, action: Action, row: &Row, form: &Form) -> Availability {
        let value = row.path.get(form.current());
        let depth = row.path.0.len();

        match action {
            Action::Open => Availability::Available,
            Action::ToggleTick if row.widget == Widget::Boolean => Availability::Available,
            Action::EditJson => require(
                !form.may_hold_secret(&row.path),
                "This holds a secret, so it is edited field by field",
            ),
            Action::Add => require(
                self.container_to_add_to(row, form).is_some(),
                "Nothing can be added here",
            ),
            Action::Remove if self.has_fixed_top_level && depth == 1 => {
                Availability::Refused("This field can be changed, but not removed")
            }
            Action::Remove => require(value.is_some() && depth > 0, "This field is not set"),
            Action::Variant => require(!row.variants.is_empty(), "This field has no variants"),
            Action::Reset => require(
                row.default.is_some() && value != row.default.as_ref(),
                "This field has no default, or is at its default already",
            ),
            Action::SetNull => {
                let allows_null = row.nullable || form.schema().is_inferred();
                let is_null = value == Some(&Value::Null);
                require(allows_null && !is_null, "This field cannot be set to null")
            }
            Action::MoveItem(_) => {
                let is_list_item = matches!(row.path.0.last(), Some(Step::Index(_)));
                require(is_list_item, "Only the items of a list can be moved")
            }
            _ => Availability::NotApplicable,
        }
    }

    /// The nearest list or map that accepts a new entry, starting from the row itself.
    pub(super) fn container_to_add_to(&self, row: &Row, form: &Form) -> Option<Row> {
        let is_fixed = |path: &Path| self.has_fixed_top_level && path.0.is_empty();

        std::iter::successors(Some(row.path.clone()), Path::parent)
            .take(LEVELS_SEARCHED_FOR_CONTAINER)
            .filter(|path| !is_fixed(path))
            .map(|path| form.row_at(&path))
            .find(|container| container.can_add_entry && !container.read_only)
    }
}

fn can_undo(row: &Row, form: &Form) -> bool {
    let is_changed = row.path.get(form.current()) != row.path.get(form.original());

    is_changed || form.unfinished(&row.path).is_some()
}

fn require(condition: bool, refusal: Refusal) -> Availability {
    if condition {
        Availability::Available
    } else {
        Availability::Refused(refusal)
    }
}
