//! Works out which keys a refused write lacked, and which dialect entry would mend that.

use indexmap::IndexSet;
use serde_json::Value;

use super::{WriteKind, unknown_key};
use crate::{
    config::Connection,
    error::{Error, ErrorKind},
    json,
    model::write::StoredWrite,
    net::{self, FieldError},
};

/// Parts of the messages with which validators report a missing value.
const MISSING_WORDS: [&str; 9] = [
    "required",
    "missing",
    "blank",
    "null",
    "empty",
    "undefined",
    "present",
    "mandatory",
    "обязател",
];

/// In a message with no path, these words follow the key.
const PHRASES_AFTER_KEY: [&str; 5] = [
    " is required",
    " is missing",
    " field is required",
    " should not be",
    " must not be",
];

const MAX_KEY_LENGTH: usize = 64;
const MAX_MISSING_KEYS: usize = 6;

/// A key that the console sends under a name of the dialect's.
struct NamedKey {
    kinds: &'static [WriteKind],
    /// How the agent's own name for the key may end, in snake case.
    endings: &'static [&'static str],
    entry: &'static str,
}

const NAMED_KEYS: [NamedKey; 10] = [
    NamedKey {
        kinds: &[WriteKind::Settings],
        endings: &["version", "revision"],
        entry: "settings_version_key",
    },
    NamedKey {
        kinds: &[WriteKind::Action],
        endings: &["version", "revision"],
        entry: "action_version_key",
    },
    NamedKey {
        kinds: &[WriteKind::Action],
        endings: &["id", "ids", "pk", "pks", "record", "records", "resources"],
        entry: "action_record_key",
    },
    NamedKey {
        kinds: &[WriteKind::Command],
        endings: &["command", "name", "type", "kind", "action"],
        entry: "command_key",
    },
    NamedKey {
        kinds: &[WriteKind::Settings, WriteKind::Command, WriteKind::Action],
        endings: &["actor", "user", "author", "by"],
        entry: "actor_key",
    },
    NamedKey {
        kinds: &[WriteKind::Settings, WriteKind::Command, WriteKind::Action],
        endings: &["reason", "comment"],
        entry: "reason_key",
    },
    NamedKey {
        kinds: &[WriteKind::Replacement],
        endings: &["file", "document", "upload", "attachment"],
        entry: "replacement_file_key",
    },
    NamedKey {
        kinds: &[WriteKind::Binding],
        endings: &["url", "uri", "endpoint", "base", "address"],
        entry: "binding_url_key",
    },
    NamedKey {
        kinds: &[WriteKind::Binding],
        endings: &["key", "token", "secret"],
        entry: "binding_secret_key",
    },
    NamedKey {
        kinds: &[WriteKind::Binding],
        endings: &["model", "model_name", "model_id"],
        entry: "binding_model_key",
    },
];

/// How an agent's name for the key that holds the operator's values may end.
const INPUT_ENDINGS: [&str; 16] = [
    "values",
    "settings",
    "config",
    "configuration",
    "changes",
    "patch",
    "updates",
    "fields",
    "corrections",
    "data",
    "attributes",
    "payload",
    "params",
    "parameters",
    "arguments",
    "input",
];

/// Adds to a refusal what the write lacked, and how to supply it.
pub fn with_advice(mut error: Error, write: &StoredWrite, connection: &Connection) -> Error {
    let (ErrorKind::Http(problem), Some(kind)) = (&mut error.kind, WriteKind::of(write)) else {
        return error;
    };
    if !matches!(problem.status, 400 | 422) {
        return error;
    }

    let sent = write.json_body();
    let complaints = net::complaints(&problem.body, &connection.dialect);
    let table = format!("[agents.{}.dialect]", connection.name);

    let mut entries = IndexSet::new();
    let mut own_keys = Vec::new();
    for key in missing_keys(&complaints, kind, &sent) {
        let mending = mending_entries(&key, kind, &sent);

        // An entry is only a guess from the key's name, so the operator may still supply the key.
        if mending.iter().all(|entry| can_be_typed_instead(entry)) {
            problem.missing_keys.push(key.clone());
        }
        if mending.is_empty() {
            own_keys.push(key);
        }
        entries.extend(mending);
    }
    if kind == WriteKind::Correction && wants_pairs(&complaints, &sent) {
        entries.insert("correction_pair_keys = [\"name\", \"value\"]".to_owned());
    }

    if !entries.is_empty() {
        let entries = Vec::from_iter(entries).join(" and ");
        problem.config_advice = Some(format!(
            "The agent probably expects another body. Set {entries} under {table}"
        ));
    } else {
        let advice = unknown_key::advice(&complaints, write, kind, &connection.dialect, &table);
        problem.config_advice = (!advice.is_empty()).then(|| advice.join(". "));
    }

    let mut sentences: Vec<String> = problem.config_advice.iter().cloned().collect();
    if !own_keys.is_empty() {
        sentences.push(advice_to_add(&own_keys, kind, &table));
    }

    if sentences.is_empty() {
        return error;
    }
    error.with_hint(sentences.join(". "))
}

/// Whether one typed value can stand in for this line of the config. It cannot for the operator's
/// values, a file, a version or a record, which the console must send itself.
fn can_be_typed_instead(line: &str) -> bool {
    ["command_key", "actor_key", "reason_key"]
        .iter()
        .any(|entry| line.starts_with(entry))
}

fn advice_to_add(keys: &[String], kind: WriteKind, table: &str) -> String {
    let flags: Vec<String> = keys.iter().map(|key| format!("--field {key}=…")).collect();
    let flags = flags.join(" ");
    let advice = match keys {
        [key] => format!("`{key}` is required. Add it with `{flags}`"),
        _ => format!(
            "`{}` are required. Add them with `{flags}`",
            keys.join("`, `")
        ),
    };

    // A constant is always at the top of the body.
    if keys.iter().any(|key| key.contains('.')) {
        return advice;
    }

    let entry = kind.constants_entry();
    let constants: Vec<String> = keys.iter().map(|key| format!("{key} = \"…\"")).collect();
    let constants = constants.join(", ");
    format!("{advice}, or for every such write set {entry} = {{ {constants} }} under {table}")
}

/// The keys that the agent misses. One that belongs in the input of a command or an action is
/// dotted, as in `parameters.job_id`.
fn missing_keys(complaints: &[FieldError], kind: WriteKind, sent: &Value) -> IndexSet<String> {
    let names_fields = complaints.iter().any(|one| !path_in_body(one).is_empty());
    let takes_input = matches!(kind, WriteKind::Command | WriteKind::Action);
    let lacks = |object: &Value, key: &str| {
        is_plain_key(key) && !json::entries(object).any(|(own, _)| own.eq_ignore_ascii_case(key))
    };

    let mut keys = IndexSet::new();
    for complaint in complaints.iter().filter(|one| reports_missing_value(one)) {
        match path_in_body(complaint) {
            // Beside a list of fields, a general message only sums that list up.
            [] if !names_fields => {
                let key = key_in_message(&complaint.message).filter(|key| lacks(sent, key));
                keys.extend(key.map(str::to_owned));
            }
            [key] if lacks(sent, key) => {
                keys.insert(key.clone());
            }
            [outer, key] if takes_input && sent[outer].is_object() && lacks(&sent[outer], key) => {
                keys.insert(format!("{outer}.{key}"));
            }
            _ => {}
        }
    }

    keys.truncate(MAX_MISSING_KEYS);
    keys
}

fn reports_missing_value(complaint: &FieldError) -> bool {
    let message = complaint.message.to_lowercase();

    MISSING_WORDS.iter().any(|word| message.contains(word)) && !message.contains("header")
}

/// Some validators start each path with the part of the request that it is in.
pub(super) fn path_in_body(complaint: &FieldError) -> &[String] {
    match complaint.path.split_first() {
        Some((first, rest)) if first == "body" => rest,
        _ => &complaint.path,
    }
}

/// The key in a sentence such as "missing field `outcome`" or "outcome is required".
fn key_in_message(message: &str) -> Option<&str> {
    if let Some(quoted) = message.split(['`', '"', '\'']).nth(1) {
        return Some(quoted);
    }

    let before_phrase = PHRASES_AFTER_KEY
        .iter()
        .filter_map(|phrase| message.split_once(phrase))
        .map(|(before, _)| before)
        .min_by_key(|before| before.len());

    match before_phrase {
        Some(before) => Some(before.strip_prefix("The ").unwrap_or(before)),
        None => message.rsplit_once(": ").map(|(_, key)| key),
    }
}

/// The key is put into a line of the config and into a command, so it must be harmless there.
fn is_plain_key(key: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');

    key.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && key.len() <= MAX_KEY_LENGTH
        && key.chars().all(is_plain)
}

/// The lines of the config that would send what the write already has under the missing key. There
/// are none if the key seems to be a field of the agent's own.
fn mending_entries(key: &str, kind: WriteKind, sent: &Value) -> Vec<String> {
    if key.contains('.') {
        return Vec::new();
    }

    let name = format!("_{}", json::snake_case(key));
    let ends_with_any =
        |endings: &[&str]| endings.iter().any(|end| name.ends_with(&format!("_{end}")));

    if let Some(entry) = kind.input_entry() {
        let was_nested = json::children(sent).any(|input| json::field(input, key).is_some());
        if was_nested {
            return vec![format!("{entry} = \"\"")];
        }
        if ends_with_any(&INPUT_ENDINGS) {
            return vec![format!("{entry} = \"{key}\"")];
        }
    }

    let named_key = NAMED_KEYS
        .iter()
        .find(|named| named.kinds.contains(&kind) && ends_with_any(named.endings));
    let Some(NamedKey { entry, .. }) = named_key else {
        return Vec::new();
    };

    let mut entries = vec![format!("{entry} = \"{key}\"")];
    if *entry == "action_record_key" && name.ends_with('s') {
        entries.push("action_record_as_list = true".to_owned());
    }
    entries
}

/// Whether the agent asks for a list where an object was sent.
fn wants_pairs(complaints: &[FieldError], sent: &Value) -> bool {
    complaints.iter().any(|complaint| {
        let message = complaint.message.to_lowercase();
        let is_about_object = matches!(path_in_body(complaint), [key] if sent[key].is_object());

        is_about_object && (message.contains("array") || message.contains("list"))
    })
}
