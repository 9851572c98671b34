//! Compares two readings of a case.

use crate::{
    json,
    model::case::Case,
    widgets::{Line, Role, document},
};

/// Whether the later reading has another version, or comes from another instance of the agent.
/// A reading with no version, such as a summary in a list, does not count as a change.
pub fn has_changed(earlier: &Case, later: &Case) -> bool {
    let has_other_version = later.version.is_some() && earlier.version != later.version;

    has_other_version || earlier.instance_id != later.instance_id
}

/// What differs between the readings, field by field.
pub fn difference_lines(earlier: &Case, later: &Case) -> Vec<Line> {
    let mut lines = Vec::new();

    if earlier.instance_id != later.instance_id {
        let warning = format!("  The agent is now another instance, {}", later.instance_id);
        lines.push(Line::new(Role::Error, warning));
    }

    let changes = json::changes_by_item(&earlier.json(), &later.json());
    lines.extend(document::changes(&changes));

    lines
}
