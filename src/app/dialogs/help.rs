//! The help dialog, which lists the keys that work now.

use super::viewer::Viewer;
use crate::{
    app::{
        keys::{Action, KeyBinding, TABLE},
        tab::Tab,
    },
    text,
    widgets::{Line, Role},
};

const KEYS_WIDTH: usize = 18;

/// The help dialog for the bindings that are available.
pub fn dialog(available: &[&KeyBinding]) -> Viewer {
    // With their default keys, all tabs fit on one line.
    let tabs_have_default_keys = available
        .iter()
        .filter(|binding| matches!(binding.action, Action::Tab(_)))
        .all(|binding| has_default_keys(binding));

    let mut lines = Vec::new();
    for binding in available {
        match binding.action {
            Action::Tab(Tab::Agent) if tabs_have_default_keys => lines.push(all_tabs_line()),
            Action::Tab(_) if tabs_have_default_keys => {}
            _ => lines.push(binding_line(binding)),
        }
    }

    Viewer::new("Keys", lines)
}

fn has_default_keys(binding: &KeyBinding) -> bool {
    TABLE
        .iter()
        .any(|default| default.action == binding.action && default.keys == binding.keys)
}

fn all_tabs_line() -> Line {
    let last = Tab::ALL.len();
    let keys = format!("1…{last}, Alt-1…{last}");

    help_line(&keys, "Go to a tab; with Alt, also from a text field")
}

fn binding_line(binding: &KeyBinding) -> Line {
    let line = help_line(&binding.key_names(), binding.label);

    if binding.writes {
        line.and(Role::Warning, "  (writes)")
    } else {
        line
    }
}

fn help_line(keys: &str, label: &str) -> Line {
    Line::new(Role::Key, text::pad(keys, KEYS_WIDTH))
        .with_hanging_indent()
        .and(Role::Text, label)
}
