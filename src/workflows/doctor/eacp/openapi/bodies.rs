//! Turns the documented body of each write into dialect entries.
//!
//! Each field that the console sends is looked for under its usual names. A required field that is
//! left over is a constant if only one value is allowed. Otherwise the operator must supply it.

use serde_json::Value;

use super::schema::{Field, Schema};
use crate::{json, workflows::doctor::config_advice::Entries};

const ACTOR: &[&str] = &[
    "actor",
    "changed_by",
    "updated_by",
    "requested_by",
    "performed_by",
];
const REASON: &[&str] = &["reason", "change_reason", "justification"];
const VERSION: &[&str] = &[
    "expected_version",
    "expected_revision",
    "base_version",
    "if_version",
    "version",
    "revision",
];
/// A setting or a parameter may have one of these names too, so they count only if required.
const LOOSE_ACTOR: &[&str] = &["user", "author", "operator"];
const LOOSE_REASON: &[&str] = &["comment", "note"];

// The names of the field that holds the operator's values.
const SETTINGS: &[&str] = &["values", "settings", "changes", "patch", "updates"];
const CORRECTIONS: &[&str] = &["fields", "corrections", "changes", "values", "updates"];
const INPUT: &[&str] = &[
    "parameters",
    "params",
    "arguments",
    "args",
    "input",
    "payload",
    "values",
];
const LOOSE_CONTAINER: &[&str] = &["data", "config", "body", "options"];

const PAIR_NAME: &[&str] = &["name", "field", "key", "field_name", "field_key", "path"];
const PAIR_VALUE: &[&str] = &["value", "new_value", "corrected_value"];
const COMMAND: &[&str] = &[
    "command",
    "command_name",
    "command_type",
    "command_id",
    "name",
    "type",
    "action",
    "kind",
];
const RECORD: &[&str] = &[
    "record_id",
    "record_ids",
    "row_id",
    "row_ids",
    "selected_ids",
    "id",
    "ids",
    "records",
    "selection",
];
const BINDING_URL: &[&str] = &[
    "base_url", "url", "endpoint", "api_base", "api_url", "address",
];
const BINDING_MODEL: &[&str] = &["model", "model_name", "model_id"];
const BINDING_SECRET: &[&str] = &["api_key", "service_key", "key", "token", "secret"];

/// The fields of an action on a case whose names the specification fixes.
const CASE_FIELDS: [&str; 3] = ["expected_version", "actor", "reason"];
const CANDIDATE_FIELD: &str = "candidate_id";

/// A kind of write, and how its documented body is read.
pub struct WriteKind {
    /// What a finding calls the write.
    pub title: &'static str,
    pub method: &'static str,
    pub route: &'static str,
    /// A part of the name of the body's media type.
    pub media_type: &'static str,
    pub constants_entry: &'static str,
    match_fields: fn(&mut BodyReading),
}

pub const WRITE_KINDS: [WriteKind; 9] = [
    WriteKind {
        method: "patch",
        ..post(
            "Saving settings",
            "/settings",
            "settings_constants",
            settings,
        )
    },
    post(
        "Resolving a case",
        "/attention-cases/*/resolve",
        "resolve_constants",
        case_action,
    ),
    post(
        "Resuming a case",
        "/attention-cases/*/resume",
        "resume_constants",
        case_action,
    ),
    post(
        "Selecting a candidate",
        "/attention-cases/*/select-*",
        "select_constants",
        select,
    ),
    post(
        "Correcting a case",
        "/attention-cases/*/corrections",
        "correction_constants",
        correct,
    ),
    WriteKind {
        media_type: "multipart",
        ..post(
            "Replacing a document",
            "/attention-cases/*/replacement-document",
            "replacement_constants",
            replace,
        )
    },
    post(
        "Running a command",
        "/commands",
        "command_constants",
        command,
    ),
    post(
        "Acting on a record",
        "/ui/views/*/actions/*",
        "action_constants",
        view_action,
    ),
    WriteKind {
        method: "put",
        ..post(
            "Setting the model",
            "/llm-binding",
            "binding_constants",
            binding,
        )
    },
];

const fn post(
    title: &'static str,
    route: &'static str,
    constants_entry: &'static str,
    match_fields: fn(&mut BodyReading),
) -> WriteKind {
    WriteKind {
        title,
        method: "post",
        route,
        media_type: "json",
        constants_entry,
        match_fields,
    }
}

/// One documented body, while its fields are matched to those that the console sends.
pub struct BodyReading<'a> {
    pub entries: Entries,
    /// The fields that have not been matched. In the end, those that the operator must supply.
    pub unmatched: Vec<Field<'a>>,
    takes_any_field: bool,
}

impl WriteKind {
    /// Returns `None` if the schema names no field, and so says nothing about the body's shape.
    pub fn read<'a>(&self, body: &Schema<'a>) -> Option<BodyReading<'a>> {
        if !body.has_fields() {
            return None;
        }

        let mut reading = BodyReading {
            entries: Entries::new(),
            unmatched: body.fields(),
            takes_any_field: body.takes_any_field(),
        };
        (self.match_fields)(&mut reading);

        reading.unmatched.retain(|field| field.is_required);
        reading.match_constants(self.constants_entry);
        Some(reading)
    }
}

fn settings(body: &mut BodyReading) {
    body.match_audit_fields();
    body.match_key("settings_version_key", VERSION);
    body.match_container("settings_values_key", SETTINGS);
}

fn case_action(body: &mut BodyReading) {
    body.unmatched
        .retain(|field| !CASE_FIELDS.contains(&field.name));
}

fn select(body: &mut BodyReading) {
    case_action(body);
    body.unmatched.retain(|field| field.name != CANDIDATE_FIELD);
}

fn correct(body: &mut BodyReading) {
    case_action(body);

    let Some(container) = body.match_container("correction_fields_key", CORRECTIONS) else {
        return;
    };
    if container.schema.has_type("object") {
        body.set("correction_pair_keys", toml::value::Array::new());
        return;
    }

    let mut item_fields = container.schema.items().fields();
    let name = take_named(&mut item_fields, PAIR_NAME);
    let value = take_named(&mut item_fields, PAIR_VALUE);

    if let (Some(name), Some(value)) = (name, value) {
        body.set("correction_pair_keys", vec![name.name, value.name]);
    }
}

fn replace(body: &mut BodyReading) {
    case_action(body);

    if let Some(file) = take_first(&mut body.unmatched, |field| field.schema.is_file()) {
        body.set("replacement_file_key", file.name);
    } else {
        body.match_key("replacement_file_key", &["file", "document", "upload"]);
    }
}

fn command(body: &mut BodyReading) {
    body.match_audit_fields();
    body.match_key("command_key", COMMAND);
    body.match_container("command_parameters_key", INPUT);
}

fn view_action(body: &mut BodyReading) {
    body.match_audit_fields();
    body.match_key("action_version_key", VERSION);

    if let Some(record) = body.match_key("action_record_key", RECORD) {
        body.set("action_record_as_list", record.schema.has_type("array"));
    }
    body.match_container("action_input_key", INPUT);
}

fn binding(body: &mut BodyReading) {
    body.match_audit_fields();
    body.match_key("binding_url_key", BINDING_URL);
    body.match_key("binding_model_key", BINDING_MODEL);
    body.match_key("binding_secret_key", BINDING_SECRET);
}

impl<'a> BodyReading<'a> {
    fn set(&mut self, entry: &str, value: impl Into<toml::Value>) {
        self.entries.insert(entry.to_owned(), value.into());
    }

    fn take(&mut self, names: &[&str]) -> Option<Field<'a>> {
        take_named(&mut self.unmatched, names)
    }

    fn take_required(&mut self, names: &[&str]) -> Option<Field<'a>> {
        take_first(&mut self.unmatched, |field| {
            field.is_required && is_named(field, names)
        })
    }

    /// Sets `entry` to the name of the field that has one of these names.
    fn match_key(&mut self, entry: &str, names: &[&str]) -> Option<Field<'a>> {
        let field = self.take(names)?;

        self.set(entry, field.name);
        Some(field)
    }

    fn match_audit_fields(&mut self) {
        let audit_fields = [
            ("actor_key", ACTOR, LOOSE_ACTOR),
            ("reason_key", REASON, LOOSE_REASON),
        ];

        for (entry, names, loose_names) in audit_fields {
            if let Some(field) = self.take(names).or_else(|| self.take_required(loose_names)) {
                self.set(entry, field.name);
            }
        }
    }

    /// Sets `entry` to the name of the field that holds the operator's values. If the values go
    /// beside the other fields, the entry is empty.
    ///
    /// A field that has none of `names` needs two other signs, since a flat body has objects too.
    fn match_container(&mut self, entry: &str, names: &[&str]) -> Option<Field<'a>> {
        let is_alone = self.unmatched.len() == 1;
        let is_container = |field: &Field| {
            let has_loose_name = is_named(field, LOOSE_CONTAINER);
            let signs = [is_alone, field.is_required, has_loose_name];
            let has_two_signs = signs.into_iter().filter(|sign| *sign).count() >= 2;

            field.schema.may_hold_values() && (is_named(field, names) || has_two_signs)
        };

        let container = take_first(&mut self.unmatched, is_container);
        let has_room_for_values =
            self.takes_any_field || self.unmatched.iter().any(|field| !is_constant(field));

        match &container {
            Some(field) => self.set(entry, field.name),
            None if has_room_for_values => self.set(entry, ""),
            None => {}
        }
        container
    }

    fn match_constants(&mut self, entry: &str) {
        let mut constants = toml::Table::new();

        for field in std::mem::take(&mut self.unmatched) {
            match only_value(&field).and_then(|value| toml::Value::try_from(value).ok()) {
                Some(value) => {
                    constants.insert(field.name.to_owned(), value);
                }
                None => self.unmatched.push(field),
            }
        }

        if !constants.is_empty() {
            self.set(entry, constants);
        }
    }
}

fn only_value<'a>(field: &Field<'a>) -> Option<&'a Value> {
    match field.schema.choices().as_slice() {
        [only] => Some(only),
        _ => None,
    }
}

fn is_constant(field: &Field) -> bool {
    only_value(field).is_some()
}

fn is_named(field: &Field, names: &[&str]) -> bool {
    names.iter().any(|name| json::same_name(name, field.name))
}

/// Removes the field with one of these names. An earlier name is preferred.
pub fn take_named<'a>(fields: &mut Vec<Field<'a>>, names: &[&str]) -> Option<Field<'a>> {
    names
        .iter()
        .find_map(|name| take_first(fields, |field| json::same_name(name, field.name)))
}

fn take_first<'a>(
    fields: &mut Vec<Field<'a>>,
    is_wanted: impl Fn(&Field) -> bool,
) -> Option<Field<'a>> {
    let index = fields.iter().position(is_wanted)?;

    Some(fields.remove(index))
}
