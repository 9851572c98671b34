//! With every key remapped, no screen may still tell the operator to press a default key.

use regex::Regex;

use super::*;
use crate::{app::keys::Action, config::Remap};

const SESSIONS: usize = 12;

/// Gives each action a key of its own that no default has: Alt with an accented letter.
fn keymap_with_no_default_key() -> Keymap {
    let bindings = TABLE
        .iter()
        .filter(|binding| binding.action != Action::Interrupt);

    let remaps: Vec<Remap> = bindings
        .zip('Ā'..)
        .map(|(binding, letter)| Remap {
            name: binding.full_name(),
            keys: vec![Key::Alt(letter).to_string()],
            origin: String::new(),
        })
        .collect();

    Keymap::with_remaps(&remaps).unwrap()
}

/// Finds a default key in a sentence. Ctrl-C is left out, because it cannot be remapped.
fn default_key_pattern() -> Regex {
    let named_key = r"\b(Enter|Esc|Space|Page(Up|Down)|Pg(Up|Dn)|Ctrl-[ABD-Z])\b";
    let pressed_key = r"[Pp]ress ([A-Za-z0-9]|Up|Down|Tab)\b";
    // Such as ". O opens". A, a and I are left out, because they are words.
    let key_with_verb = r"[.,;] ([B-HJ-Zb-z]|Up|Down|Tab) [a-z]+s\b";

    Regex::new(&[named_key, pressed_key, key_with_verb].join("|")).unwrap()
}

#[test]
fn the_pattern_finds_the_ways_in_which_a_message_names_a_key() {
    let pattern = default_key_pattern();

    for message in [
        "Enter sends.",
        "Press m to load them",
        "It failed. O opens the outbox",
    ] {
        assert!(pattern.is_match(message), "{message}");
    }
}

#[tokio::test]
async fn no_screen_names_a_default_key() {
    let env = TestEnv::new().await;
    let demo = DemoData::read(&env).await;
    let keymap = keymap_with_no_default_key();
    let default_key = default_key_pattern();

    let mut runner = TestRunner::new(testing::seeded_proptest_config(1));
    let any_session = prop::collection::vec(any_step(), STEPS_IN_A_SESSION);

    let mut write_count = 0;
    for _ in 0..SESSIONS {
        let mut session = RandomSession::start(&demo, keymap);

        for step in any_session.new_tree(&mut runner).unwrap().current() {
            session.play(step).await;

            let screen = session.app.screen();
            let found = default_key.find(&screen).map(|found| found.as_str());
            assert_eq!(found, None, "in\n{screen}");
        }
        write_count += session.written_targets.len();
    }

    assert!(
        write_count > 0,
        "the remapped keys never got as far as a write"
    );
}
