//! The keys that work now, from the key table.

use super::viewer::Viewer;
use crate::{
    app::{
        keys::{Action, KeyBinding, TABLE},
        tab::Tab,
    },
    text,
    widgets::{Line, Role},
};

pub fn of(possible: &[&KeyBinding]) -> Viewer {
    let line = |keys: &str, label: &str| {
        Line::new(Role::Key, text::pad(keys, 18))
            .hang_here()
            .and(Role::Text, label)
    };
    let is_usual = |binding: &&KeyBinding| {
        TABLE
            .iter()
            .any(|usual| usual.action == binding.action && usual.keys == binding.keys)
    };
    let has_usual_tabs = possible
        .iter()
        .filter(|binding| matches!(binding.action, Action::Tab(_)))
        .all(is_usual);
    let mut lines = Vec::new();
    for binding in possible {
        match binding.action {
            Action::Tab(Tab::Agent) if has_usual_tabs => lines.push(line(
                "1…8, Alt-1…8",
                "Go to a tab; with Alt, also from a text field",
            )),
            Action::Tab(_) if has_usual_tabs => {}
            _ => lines.push(line(&binding.key_names(), binding.label).and(
                Role::Warning,
                if binding.writes { "  (writes)" } else { "" },
            )),
        }
    }
    Viewer::new("Keys", lines)
}
