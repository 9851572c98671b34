//! The key table with the operator's `[keys]` applied to it.

use std::ops::RangeInclusive;

use super::{Action, KeyBinding, KeyContext, TABLE};
use crate::{
    config::Remap,
    error::{Error, Result},
    widgets::{Key, TextField},
};

/// The numbers of the function keys that a yielding binding may move to.
const SPARE_FUNCTION_KEYS: RangeInclusive<u8> = 2..=12;

/// The bindings that are in force, in the order of [`TABLE`].
#[derive(Clone, Copy)]
pub struct Keymap(&'static [KeyBinding]);

impl Default for Keymap {
    fn default() -> Self {
        Self(TABLE)
    }
}

impl Keymap {
    /// Applies the operator's `[keys]`. An error names the line of the config that caused it.
    ///
    /// The new table is leaked, once for each console, so that a remapped binding is as cheap to
    /// pass around as a default one.
    pub fn with_remaps(remaps: &[Remap]) -> Result<Self> {
        let mut table = TABLE.to_vec();

        let mut remapped_rows = Vec::new();
        for remap in remaps {
            let row = apply(remap, &mut table).map_err(|error| error.context(&remap.origin))?;
            remapped_rows.push(row);
        }

        move_yielding_bindings(&mut table, &remapped_rows);

        // Clashes are looked for last, so that two actions can swap their keys.
        for (remap, row) in remaps.iter().zip(remapped_rows) {
            check_new_keys(&table, row).map_err(|error| error.context(&remap.origin))?;
        }

        Ok(Self(table.leak()))
    }

    /// The bindings of these contexts, in the order of `contexts`.
    pub fn bindings(self, contexts: &[KeyContext]) -> impl Iterator<Item = &'static KeyBinding> {
        contexts.iter().flat_map(move |context| {
            self.0
                .iter()
                .filter(move |binding| binding.context == *context)
        })
    }

    /// The name of the action's first key, for a message that tells the operator what to press.
    pub fn key(self, context: KeyContext, action: Action) -> String {
        self.bindings(&[context])
            .find(|binding| binding.action == action)
            .map(|binding| binding.keys[0].to_string())
            .unwrap_or_default()
    }

    /// The name of a key for an action that works everywhere, even while a field takes the letters.
    pub fn key_in_field(self, action: Action) -> String {
        self.bindings(&[KeyContext::Anywhere])
            .filter(|binding| binding.action == action)
            .flat_map(|binding| binding.keys)
            .find(|key| !matches!(key, Key::Char(_)))
            .map(Key::to_string)
            .unwrap_or_default()
    }

    /// The name of the key that opens the outbox.
    pub fn outbox_key(self) -> String {
        self.key(KeyContext::Console, Action::ShowOutbox)
    }

    /// The name of the key that leaves a text field, or the prompt around one.
    pub fn leave_key(self) -> String {
        self.key(KeyContext::Field, Action::Back)
    }
}

/// Gives the remap's keys to the binding that it names, and returns that binding's row.
fn apply(remap: &Remap, table: &mut [KeyBinding]) -> Result<usize> {
    let is_named = |binding: &KeyBinding| binding.full_name() == remap.name;
    let Some(row) = table.iter().position(is_named) else {
        let error = Error::usage(format!("no action is named {}", remap.name));
        return Err(error.with_hint("docs/keys.md lists the names"));
    };

    let mut keys: Vec<Key> = Vec::new();
    for name in &remap.keys {
        keys.push(name.parse().map_err(Error::usage)?);
    }

    if keys.is_empty() {
        return Err(Error::usage("give at least one key"));
    }
    if table[row].action == Action::Interrupt {
        return Err(Error::usage(
            "Ctrl-C cannot be changed, so that there is always a way to quit",
        ));
    }

    table[row].keys = keys.leak();
    Ok(row)
}

/// Gives a free function key to each yielding binding whose default key the operator has given to
/// another action.
fn move_yielding_bindings(table: &mut [KeyBinding], remapped_rows: &[usize]) {
    let remapped: Vec<KeyBinding> = remapped_rows.iter().map(|row| table[*row]).collect();

    for row in 0..table.len() {
        let binding = table[row];
        if !binding.yields || remapped_rows.contains(&row) {
            continue;
        }

        let has_lost_a_key = binding
            .keys
            .iter()
            .any(|key| is_taken(*key, &binding, &remapped));
        if !has_lost_a_key {
            continue;
        }

        let free_key = SPARE_FUNCTION_KEYS
            .map(Key::F)
            .find(|key| !is_taken(*key, &binding, table));
        if let Some(key) = free_key {
            table[row].keys = vec![key].leak();
        }
    }
}

/// Whether `key`, on either keyboard layout, triggers one of `others` where `binding` applies.
fn is_taken(key: Key, binding: &KeyBinding, others: &[KeyBinding]) -> bool {
    let is_same_key = |other: &Key| {
        *other == key || other.in_latin_layout() == key || *other == key.in_latin_layout()
    };

    others
        .iter()
        .any(|other| share_a_screen(binding, other) && other.keys.iter().any(is_same_key))
}

/// Whether the bindings are for different actions that can be possible at the same time.
fn share_a_screen(one: &KeyBinding, other: &KeyBinding) -> bool {
    one.action != other.action && one.context.overlaps(other.context)
}

/// Refuses a key that the operator has added to this row, if that key already does something else.
fn check_new_keys(table: &[KeyBinding], row: usize) -> Result<()> {
    let binding = &table[row];
    let default_keys = TABLE[row].keys;

    for &key in binding.keys {
        if default_keys.contains(&key) {
            continue;
        }

        if let Some(other) = clashing_binding(key, binding, table) {
            return Err(Error::usage(format!(
                "{key} clashes with {} ({}); give that action another key too",
                other.full_name(),
                other.label
            )));
        }
        if is_needed_by_fields(key, binding.context) {
            return Err(Error::usage(format!(
                "{key} types or edits text in a field; choose another key"
            )));
        }
    }

    Ok(())
}

/// Another action that `key` would trigger on a screen where `binding` applies.
fn clashing_binding<'a>(
    key: Key,
    binding: &KeyBinding,
    table: &'a [KeyBinding],
) -> Option<&'a KeyBinding> {
    // A Russian letter also triggers the action of the Latin letter on the same key.
    let is_latin = key.to_string().is_ascii();
    let latin_key = if is_latin { key } else { key.in_latin_layout() };

    table.iter().find(|other| {
        let has_key = other.keys.contains(&key) || other.keys.contains(&latin_key);

        has_key && share_a_screen(binding, other)
    })
}

/// Whether binding `key` in this context would take it away from a text field.
fn is_needed_by_fields(key: Key, context: KeyContext) -> bool {
    // In a field, a character is always text, even if `Anywhere` binds it.
    let is_character = matches!(key, Key::Char(_));
    let applies_in_fields =
        context.has_field() || (context == KeyContext::Anywhere && !is_character);

    applies_in_fields && edits_text(key)
}

/// Whether a field of one line needs this key. Such a field has no use for Enter, Up or Down.
fn edits_text(key: Key) -> bool {
    if matches!(key, Key::Up | Key::Down) {
        return false;
    }

    TextField::line("").press(key)
}
