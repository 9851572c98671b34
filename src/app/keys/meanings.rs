//! One key means one thing, on every tab and in every dialog.
//!
//! A key may trigger several actions only if [`SHARED_MEANINGS`] says what they have in common.
//! The rule covers the characters: the other keys move, confirm and leave.

use super::{Action, KeyBinding, TABLE};
use crate::{
    model::case::ActionKind,
    widgets::{Key, Motion},
};

/// Different actions that are the same thing to an operator.
#[rustfmt::skip]
const SHARED_MEANINGS: &[(&str, &[Action])] = &[
    ("choose who answers", &[Action::Profiles, Action::ChooseModel]),
    ("compare", &[Action::CompareAgents, Action::CompareSubmissions]),
    ("delete", &[Action::Remove, Action::DeleteBinding, Action::DeleteChat, Action::Discard]),
    ("go to the end", &[Action::Follow, Action::Move(Motion::Bottom)]),
    ("go to its events", &[Action::CaseEvents, Action::JobEvents]),
    ("go left", &[Action::MoveColumn(-1), Action::PreviousSection]),
    ("go right", &[Action::MoveColumn(1), Action::NextSection]),
    ("leave", &[Action::Back, Action::Quit]),
    ("look back over time", &[Action::History, Action::Histogram]),
    ("mark", &[Action::Mark, Action::ToggleTick, Action::SwitchKind]),
    ("open a file", &[Action::OpenSourceFile, Action::Files, Action::OpenAttachment]),
    ("reject", &[Action::OnCase(ActionKind::Reject), Action::RejectCard, Action::Deny]),
    ("save", &[Action::SaveEvents, Action::SaveFile, Action::Export]),
    ("show the raw form", &[Action::ToggleRawJson, Action::ToggleRawText, Action::EditJson]),
    ("start a new one", &[Action::NewTask, Action::NewChat, Action::Note]),
    ("take all", &[Action::MarkAll, Action::AllowTool]),
    ("take it out of view", &[Action::Fold, Action::FilterOut]),
    ("type a time", &[Action::GoToTime, Action::CountSpan, Action::HandoverSpan]),
    ("undo", &[
        Action::UndoField, Action::UndoDone, Action::UndoCard, Action::Revert, Action::RevokeTool,
    ]),
    ("write a text", &[Action::OnCase(ActionKind::Answer), Action::FocusMessage]),
];

/// Bindings that were released before the rule, and that operators rely on. Add none.
#[rustfmt::skip]
const OLDER_THAN_THE_RULE: &[&str] = &[
    "cases.resolve", "cases.resume", "cases.select", "cases.replace", "cases.status",
    "events.pause", "events.next_error", "events.only_this", "events.go_to_case", "events.zone",
    "form.add", "form.variant", "form.reset", "form.set_null", "form.next_changed",
    "hall.reply", "hall.submit", "hall.done", "hall.progress", "hall.block", "hall.fetch_on",
    "hall.show_done", "hall.open_by_id",
    "chat.apply", "chat.chats", "chat.effort", "chat.preview", "preview.focus", "preview.chat",
    "approval.allow", "approval.edit",
    "work.status", "views.action", "views.filters", "records.export",
];

/// Bindings that follow a convention of other programs: a pager's `n` while a search is in force,
/// and `+` and `-` to zoom.
#[rustfmt::skip]
const CONVENTIONAL: &[&str] = &[
    "events.next_match", "hallsearch.next_match", "chat_search.next_match", "viewer.next_match",
    "histogram.narrow", "histogram.widen",
];

fn exceptions() -> impl Iterator<Item = &'static str> {
    OLDER_THAN_THE_RULE.iter().chain(CONVENTIONAL).copied()
}

fn bindings_under_the_rule() -> impl Iterator<Item = &'static KeyBinding> {
    TABLE
        .iter()
        .filter(|binding| exceptions().all(|name| name != binding.full_name()))
}

fn mean_the_same(one: Action, other: Action) -> bool {
    let mut groups = SHARED_MEANINGS.iter().map(|(_meaning, actions)| actions);

    one == other || groups.any(|actions| actions.contains(&one) && actions.contains(&other))
}

/// The names of the bindings that give one of this binding's characters another meaning.
fn rivals_of(binding: &KeyBinding) -> Vec<String> {
    let is_its_character = |key: &Key| matches!(key, Key::Char(_)) && binding.keys.contains(key);

    bindings_under_the_rule()
        .filter(|other| other.keys.iter().any(is_its_character))
        .filter(|other| !mean_the_same(binding.action, other.action))
        .map(KeyBinding::full_name)
        .collect()
}

#[test]
fn a_key_has_one_meaning() {
    for binding in bindings_under_the_rule() {
        let rivals = rivals_of(binding);

        assert!(rivals.is_empty(), "{}: {rivals:?}", binding.full_name());
    }
}

#[test]
fn every_exception_is_needed() {
    for name in exceptions() {
        let binding = TABLE.iter().find(|binding| binding.full_name() == name);

        assert!(!rivals_of(binding.unwrap()).is_empty(), "{name}");
    }
}
