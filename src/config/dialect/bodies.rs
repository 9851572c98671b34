//! The entries that shape the body of a write to an agent, beyond the names of its keys.

use serde_json::{Map, Value};

use super::{Entries, EntryError};
use crate::json::PairKeys;

/// Fields with fixed values that are added to the body of a write.
pub type Constants = Map<String, Value>;

/// How the body of each kind of write is laid out.
#[derive(Clone, Debug)]
pub struct BodyShapes {
    /// The keys of a correction's name and value. `None` if corrections are sent as one object.
    pub correction_pair: Option<PairKeys>,
    /// Whether a view's action takes a list of ids in place of one id.
    pub record_as_list: bool,
    pub resolve_constants: Constants,
    pub resume_constants: Constants,
    pub select_constants: Constants,
    pub correction_constants: Constants,
    pub replacement_constants: Constants,
    pub settings_constants: Constants,
    pub command_constants: Constants,
    pub action_constants: Constants,
    pub binding_constants: Constants,
}

impl BodyShapes {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            correction_pair: read_pair_keys(entries, "correction_pair_keys")?,
            record_as_list: entries.get("action_record_as_list")?,
            resolve_constants: entries.get("resolve_constants")?,
            resume_constants: entries.get("resume_constants")?,
            select_constants: entries.get("select_constants")?,
            correction_constants: entries.get("correction_constants")?,
            replacement_constants: entries.get("replacement_constants")?,
            settings_constants: entries.get("settings_constants")?,
            command_constants: entries.get("command_constants")?,
            action_constants: entries.get("action_constants")?,
            binding_constants: entries.get("binding_constants")?,
        })
    }
}

fn read_pair_keys(entries: &Entries, entry: &str) -> Result<Option<PairKeys>, EntryError> {
    let keys: Vec<String> = entries.get(entry)?;

    match keys.as_slice() {
        [] => Ok(None),
        [name, value] if name != value => Ok(Some(PairKeys {
            name: name.clone(),
            value: value.clone(),
        })),
        _ => Err(EntryError {
            entry: entry.to_owned(),
            problem: "give two keys, such as [\"name\", \"value\"], or none".to_owned(),
        }),
    }
}
