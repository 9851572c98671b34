//! The key table agrees with itself and with the manual, and `[keys]` is applied or refused.

use super::{Action, KeyBinding, KeyContext, TABLE, keymap::Keymap};
use crate::{config::Remap, error::Result, model::case::ActionKind};

const RESOLVE: Action = Action::OnCase(ActionKind::Resolve);

/// The keymap for a `[keys]` table with these names and keys.
fn keymap_with(lines: &[(&str, &str)]) -> Result<Keymap> {
    let remaps: Vec<Remap> = lines
        .iter()
        .map(|(name, key)| Remap {
            name: (*name).to_owned(),
            keys: vec![(*key).to_owned()],
            origin: "line 1".to_owned(),
        })
        .collect();

    Keymap::with_remaps(&remaps)
}

#[track_caller]
fn assert_refused(name: &str, key: &str, reason: &str) {
    let error = keymap_with(&[(name, key)]).err().unwrap();

    assert!(error.message.contains(reason), "{error}");
}

/// Every pair of bindings that have the same context.
fn pairs_in_one_context() -> Vec<(&'static KeyBinding, &'static KeyBinding)> {
    let mut pairs = Vec::new();

    for (row, binding) in TABLE.iter().enumerate() {
        for earlier in &TABLE[..row] {
            if earlier.context == binding.context {
                pairs.push((earlier, binding));
            }
        }
    }

    pairs
}

fn manual_row(binding: &KeyBinding) -> String {
    let keys = binding.key_names().replace(", ", "`, `");

    format!(
        "| `{keys}` | {} | `{}` |",
        binding.label,
        binding.full_name()
    )
}

#[test]
fn no_key_has_two_meanings_in_one_context() {
    for (one, other) in pairs_in_one_context() {
        let shared_key = one.keys.iter().find(|key| other.keys.contains(key));

        assert_eq!(shared_key, None, "{} and {}", one.label, other.label);
    }
}

#[test]
fn no_two_bindings_in_one_context_have_the_same_name() {
    for (one, other) in pairs_in_one_context() {
        assert_ne!(one.name, other.name);
    }
}

#[test]
fn every_binding_has_a_label() {
    for binding in TABLE {
        assert_ne!(binding.label, "", "{}", binding.full_name());
    }
}

#[test]
fn every_default_key_is_parsed_back_from_its_name() {
    for key in TABLE.iter().flat_map(|binding| binding.keys) {
        assert_eq!(key.to_string().parse(), Ok(*key));
    }
}

#[test]
fn the_manual_lists_every_binding_and_no_other() {
    let manual = include_str!("../../../docs/keys.md");

    let listed: Vec<&str> = manual
        .lines()
        .filter(|line| line.starts_with("| `"))
        .collect();
    let expected: Vec<String> = TABLE.iter().map(manual_row).collect();

    assert_eq!(listed, expected);
}

#[test]
fn two_actions_can_swap_their_keys() {
    let keymap = keymap_with(&[("cases.resolve", "u"), ("cases.resume", "r")]).unwrap();

    assert_eq!(keymap.key(KeyContext::Cases, RESOLVE), "u");
}

#[test]
fn a_key_name_may_be_written_in_lower_case() {
    let keymap = keymap_with(&[("hall.reply", "ctrl-t")]).unwrap();

    assert_eq!(keymap.key(KeyContext::Hall, Action::Reply), "Ctrl-T");
}

#[test]
fn a_clash_names_the_line_and_the_other_action() {
    assert_refused("cases.resolve", "u", "line 1: u clashes with cases.resume");
}

#[test]
fn a_russian_letter_clashes_with_the_latin_letter_on_its_key() {
    assert_refused("cases.resolve", "г", "clashes with cases.resume");
}

#[test]
fn a_key_clashes_with_every_context_on_the_same_screen() {
    assert_refused("cases.resolve", "j", "clashes with list.down");
    assert_refused("list.copy", "w", "clashes with events.wrap");
    assert_refused("settings.history", "a", "clashes with form.add");
}

#[test]
fn a_key_that_a_text_field_needs_is_refused() {
    assert_refused("prompt.send", "s", "types or edits text");
    assert_refused("anywhere.redraw", "Ctrl-U", "types or edits text");
}

#[test]
fn ctrl_c_cannot_be_remapped() {
    assert_refused("anywhere.interrupt", "F2", "Ctrl-C cannot be changed");
}

#[test]
fn an_unknown_action_is_refused() {
    assert_refused("cases.resolv", "R", "no action is named");
}

#[test]
fn a_key_that_a_terminal_cannot_send_is_refused() {
    assert_refused("cases.resolve", "Hyper-R", "is not a key");
    assert_refused("cases.resolve", "Ctrl-I", "as Tab");
}

#[test]
fn a_newer_action_moves_aside_for_a_key_that_the_operator_had_chosen() {
    let keymap = keymap_with(&[("cases.resolve", "x")]).unwrap();

    let reject = Action::OnCase(ActionKind::Reject);
    assert_eq!(keymap.key(KeyContext::Cases, RESOLVE), "x");
    assert_eq!(keymap.key(KeyContext::Cases, reject), "F2");
}

#[test]
fn a_list_is_still_exported_with_its_older_key_if_the_operator_has_taken_the_newer() {
    let keymap = keymap_with(&[("views.action", "s")]).unwrap();

    let keys: Vec<String> = keymap
        .bindings(&[KeyContext::Records])
        .filter(|binding| binding.action == Action::Export)
        .map(KeyBinding::key_names)
        .collect();
    assert_eq!(keys, ["F2", "x"]);
}
