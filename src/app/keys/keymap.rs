//! The key table with the operator's `[keys]` laid over it.

use super::{Action, KeyBinding, KeyContext, TABLE};
use crate::{
    config::Remap,
    error::{Error, Result},
    widgets::{Key, TextField},
};

#[derive(Clone, Copy)]
pub struct Keymap(&'static [KeyBinding]);

impl Default for Keymap {
    fn default() -> Self {
        Self(TABLE)
    }
}

impl Keymap {
    /// The table is leaked, once for each console, so that a remapped binding is as cheap to pass as a default one.
    pub fn with(remaps: &[Remap]) -> Result<Self> {
        let (mut table, mut changed) = (TABLE.to_vec(), Vec::new());
        for remap in remaps {
            let mistake = |fault: String| Error::usage(fault).context(&remap.origin);
            let place = table
                .iter()
                .position(|binding| binding.full_name() == remap.name);
            let place = place.ok_or_else(|| {
                mistake(format!("no action is named {}", remap.name))
                    .with_hint("docs/keys.md lists the names")
            })?;
            let keys: Vec<Key> = remap
                .keys
                .iter()
                .map(|name| name.parse())
                .collect::<Result<_, _>>()
                .map_err(mistake)?;
            if keys.is_empty() || table[place].action == Action::Interrupt {
                return Err(mistake(
                    if keys.is_empty() {
                        "give at least one key"
                    } else {
                        "Ctrl-C is always the way out"
                    }
                    .to_owned(),
                ));
            }
            table[place].keys = keys.leak();
            changed.push((place, &remap.origin));
        }
        let remapped: Vec<usize> = changed.iter().map(|(place, _)| *place).collect();
        move_aside(&mut table, &remapped);

        for (place, origin) in changed {
            let mut new_keys = table[place]
                .keys
                .iter()
                .filter(|key| !TABLE[place].keys.contains(key));
            if let Some(clash) = new_keys.find_map(|key| clash(&table, &table[place], *key)) {
                return Err(Error::usage(clash).context(origin));
            }
        }
        Ok(Self(table.leak()))
    }

    /// In the order of `contexts`, which is the order in which they get a key.
    pub fn bindings(self, contexts: &[KeyContext]) -> impl Iterator<Item = &'static KeyBinding> {
        contexts.iter().flat_map(move |context| {
            self.0
                .iter()
                .filter(move |binding| binding.context == *context)
        })
    }

    /// For a message that tells the operator what to press.
    pub fn key(self, context: KeyContext, action: Action) -> String {
        self.bindings(&[context])
            .find(|binding| binding.action == action)
            .map(|binding| binding.keys[0].to_string())
            .unwrap_or_default()
    }

    pub fn outbox(self) -> String {
        self.key(KeyContext::Console, Action::ShowOutbox)
    }

    /// Leaves a text field, or the prompt around one.
    pub fn leave(self) -> String {
        self.key(KeyContext::Field, Action::Back)
    }
}

/// Gives a free function key to each yielding binding whose default key the operator has given to another action.
fn move_aside(table: &mut [KeyBinding], remapped: &[usize]) {
    let chosen: Vec<KeyBinding> = remapped.iter().map(|position| table[*position]).collect();

    for position in 0..table.len() {
        let binding = table[position];
        let is_taken = binding
            .keys
            .iter()
            .any(|key| rival(&chosen, &binding, *key).is_some());
        if !binding.yields || remapped.contains(&position) || !is_taken {
            continue;
        }

        let mut function_keys = (2..=12).map(Key::F);
        if let Some(free) = function_keys.find(|key| rival(table, &binding, *key).is_none()) {
            table[position].keys = vec![free].leak();
        }
    }
}

/// Another action that `key` would trigger on a screen where `binding` applies.
fn rival<'a>(table: &'a [KeyBinding], binding: &KeyBinding, key: Key) -> Option<&'a KeyBinding> {
    let is_same_key = |other: &Key| {
        *other == key || other.in_latin_layout() == key || *other == key.in_latin_layout()
    };

    table.iter().find(|other| {
        other.action != binding.action
            && other.context.meets(binding.context)
            && other.keys.iter().any(is_same_key)
    })
}

fn clash(table: &[KeyBinding], binding: &KeyBinding, key: Key) -> Option<String> {
    let is_rival = |other: &&KeyBinding| {
        other.action != binding.action
            && other.keys.iter().any(|own| {
                *own == key || (!key.to_string().is_ascii() && *own == key.in_latin_layout())
            })
            && other.context.meets(binding.context)
    };
    // Enter is a field's only if nothing else takes it, and the arrows are left to a field of one line.
    let edits_text = !matches!(key, Key::Up | Key::Down) && TextField::line("").press(key);
    let is_under_a_field = binding.context.has_field()
        || (binding.context == KeyContext::Anywhere && !matches!(key, Key::Char(_)));
    match table.iter().find(is_rival) {
        Some(other) => Some(format!(
            "{key} clashes with {} ({}); give that another key too",
            other.full_name(),
            other.label
        )),
        None => (edits_text && is_under_a_field)
            .then(|| format!("{key} types or edits text in a field; choose another")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::case::ActionKind;

    fn with(pairs: &[(&str, &str)]) -> Result<Keymap> {
        let remap = |(name, key): &(&str, &str)| Remap {
            name: (*name).to_owned(),
            keys: vec![(*key).to_owned()],
            origin: "line 1".to_owned(),
        };
        Keymap::with(&pairs.iter().map(remap).collect::<Vec<_>>())
    }

    #[test]
    fn two_keys_can_be_swapped_and_a_clash_names_both_sides() {
        let swapped = with(&[
            ("cases.resolve", "u"),
            ("cases.resume", "r"),
            ("hall.reply", "ctrl-t"),
        ])
        .unwrap();
        assert_eq!(
            [
                swapped.key(KeyContext::Cases, Action::OnCase(ActionKind::Resolve)),
                swapped.key(KeyContext::Hall, Action::Reply)
            ],
            ["u", "Ctrl-T"]
        );
        for (name, key, fault) in [
            ("cases.resolve", "u", "line 1: u clashes with cases.resume"),
            ("cases.resolve", "г", "clashes with cases.resume"),
            ("cases.resolve", "j", "clashes with list.down"),
            ("list.copy", "w", "clashes with events.wrap"),
            ("settings.history", "a", "clashes with form.add"),
            ("prompt.send", "s", "types or edits text"),
            ("anywhere.redraw", "Ctrl-U", "types or edits text"),
            ("anywhere.interrupt", "F2", "always the way out"),
            ("cases.resolv", "R", "no action is named"),
            ("cases.resolve", "Hyper-R", "is not a key"),
            ("cases.resolve", "Ctrl-I", "as Tab"),
        ] {
            let message = with(&[(name, key)]).err().unwrap().message;
            assert!(message.contains(fault), "{message}");
        }
    }

    #[test]
    fn a_newer_action_moves_aside_for_a_key_that_the_operator_had_chosen() {
        let keymap = with(&[("cases.resolve", "x")]).unwrap();

        assert_eq!(
            keymap.key(KeyContext::Cases, Action::OnCase(ActionKind::Resolve)),
            "x"
        );
        assert_eq!(
            keymap.key(KeyContext::Cases, Action::OnCase(ActionKind::Reject)),
            "F2"
        );
    }

    #[test]
    fn every_default_key_reads_back_from_its_name() {
        for key in TABLE.iter().flat_map(|binding| binding.keys) {
            assert_eq!(key.to_string().parse(), Ok(*key));
        }
    }
}
