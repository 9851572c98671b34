//! Tells the operator what a refused write lacked, and how to supply it: with a line in the config,
//! or with an extra field.

use std::fmt;

use indexmap::IndexSet;
use serde_json::Value;

use super::{WriteKind, missing_key, unknown_key};
use crate::{
    config::Connection,
    error::{Error, ErrorKind},
    json,
    model::write::StoredWrite,
    net::{self, FieldError},
};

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

/// A line to put into the connection's dialect.
#[derive(PartialEq, Eq, Hash)]
struct ConfigLine {
    entry: &'static str,
    /// The value, written in TOML.
    value: String,
}

impl ConfigLine {
    fn new(entry: &'static str, value: &str) -> Self {
        Self {
            entry,
            value: value.to_owned(),
        }
    }

    /// The line that makes `entry` name this key.
    fn naming(entry: &'static str, key: &str) -> Self {
        Self::new(entry, &format!("\"{key}\""))
    }

    /// Whether one typed value can stand in for this line. It cannot for the operator's values, a
    /// file, a version or a record, which the console must send itself.
    fn can_be_typed_instead(&self) -> bool {
        matches!(self.entry, "command_key" | "actor_key" | "reason_key")
    }
}

impl fmt::Display for ConfigLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.entry, self.value)
    }
}

/// The ways to give an agent what it has asked for.
#[derive(Default)]
struct Remedies {
    config_lines: IndexSet<ConfigLine>,
    /// The missing keys that the operator may supply as extra fields.
    typable_keys: Vec<String>,
    /// Those of them that no line of the config would supply, because they are the agent's own.
    own_keys: Vec<String>,
}

impl Remedies {
    fn find(complaints: &[FieldError], kind: WriteKind, sent: &Value) -> Self {
        let mut remedies = Self::default();

        for key in missing_key::find(complaints, kind, sent) {
            let lines = lines_that_send(&key, kind, sent);

            // A line is only a guess from the key's name, so the operator may still supply the key.
            if lines.iter().all(ConfigLine::can_be_typed_instead) {
                remedies.typable_keys.push(key.clone());
            }
            if lines.is_empty() {
                remedies.own_keys.push(key);
            }
            remedies.config_lines.extend(lines);
        }

        if kind == WriteKind::Correction && wants_pairs(complaints, sent) {
            let as_pairs = ConfigLine::new("correction_pair_keys", r#"["name", "value"]"#);
            remedies.config_lines.insert(as_pairs);
        }

        remedies
    }
}

/// Adds to a refusal what the write lacked, and how to supply it.
pub fn with_advice(mut error: Error, write: &StoredWrite, connection: &Connection) -> Error {
    let Some(kind) = WriteKind::of(write) else {
        return error;
    };
    let problem = match &mut error.kind {
        ErrorKind::Http(problem) if matches!(problem.status, 400 | 422) => problem,
        _ => return error,
    };

    let dialect = &connection.dialect;
    let table = format!("[agents.{}.dialect]", connection.name);
    let sent = write.json_body();
    let complaints = net::complaints(&problem.body, dialect);
    let remedies = Remedies::find(&complaints, kind, &sent);

    let mut sentences = if remedies.config_lines.is_empty() {
        unknown_key::advice(&complaints, &sent, kind, dialect, &table)
    } else {
        vec![advice_to_configure(&remedies.config_lines, &table)]
    };
    if !sentences.is_empty() {
        problem.config_advice = Some(sentences.join(". "));
    }
    problem.missing_keys = remedies.typable_keys;

    if !remedies.own_keys.is_empty() {
        sentences.push(advice_to_add(&remedies.own_keys, kind, &table));
    }
    if sentences.is_empty() {
        return error;
    }
    error.with_hint(sentences.join(". "))
}

fn advice_to_configure(lines: &IndexSet<ConfigLine>, table: &str) -> String {
    let lines: Vec<String> = lines.iter().map(ConfigLine::to_string).collect();
    let lines = lines.join(" and ");

    format!("The agent probably expects another body. Set {lines} under {table}")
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

/// The lines of the config that would send what the write already has under the missing key. There
/// are none if the key seems to be a field of the agent's own.
fn lines_that_send(key: &str, kind: WriteKind, sent: &Value) -> Vec<ConfigLine> {
    if key.contains('.') {
        return Vec::new();
    }

    // With the underscore in front, a name that is only the ending matches too.
    let name = format!("_{}", json::snake_case(key));
    let ends_with_any =
        |endings: &[&str]| endings.iter().any(|end| name.ends_with(&format!("_{end}")));

    if let Some(entry) = kind.input_entry() {
        let was_nested = json::children(sent).any(|input| json::field(input, key).is_some());
        if was_nested {
            return vec![ConfigLine::naming(entry, "")];
        }
        if ends_with_any(&INPUT_ENDINGS) {
            return vec![ConfigLine::naming(entry, key)];
        }
    }

    let named_key = NAMED_KEYS
        .iter()
        .find(|named| named.kinds.contains(&kind) && ends_with_any(named.endings));
    let Some(NamedKey { entry, .. }) = named_key else {
        return Vec::new();
    };

    let mut lines = vec![ConfigLine::naming(entry, key)];
    if *entry == "action_record_key" && name.ends_with('s') {
        lines.push(ConfigLine::new("action_record_as_list", "true"));
    }
    lines
}

/// Whether the agent asks for a list where an object was sent.
fn wants_pairs(complaints: &[FieldError], sent: &Value) -> bool {
    complaints.iter().any(|complaint| {
        let message = complaint.message.to_lowercase();
        let is_about_object = matches!(complaint.path_in_body(), [key] if sent[key].is_object());

        is_about_object && (message.contains("array") || message.contains("list"))
    })
}
