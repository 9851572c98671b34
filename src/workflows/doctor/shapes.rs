//! What the doctor expects of each kind of reply. The familiar names are only for its advice: no client reads them.

use serde_json::Value;

use crate::time;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Id,
    Text,
    Number,
    Time,
    Mark,
    List,
    Object,
    ListOrObject,
}

impl Type {
    pub fn fits(self, value: &Value) -> bool {
        match self {
            Self::Id => value.is_string() || value.is_i64() || value.is_u64(),
            Self::Text => value.is_string(),
            Self::Number => {
                value.is_u64()
                    || value
                        .as_str()
                        .is_some_and(|text| text.parse::<u64>().is_ok())
            }
            Self::Time => time::parse(value).is_some_and(|at| at.as_second() > 1_000_000_000),
            Self::Mark => value == true,
            Self::List => value.is_array(),
            Self::Object => value.is_object(),
            Self::ListOrObject => value.is_array() || value.is_object(),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Id => "a string or an integer",
            Self::Text => "a string",
            Self::Number => "a whole number",
            Self::Time => "a time",
            Self::Mark => "the boolean true",
            Self::List => "a list",
            Self::Object => "an object",
            Self::ListOrObject => "a list or an object",
        }
    }
}

pub struct Expected {
    pub entry: &'static str,
    pub kind: Type,
    /// The console cannot work without it. Any other is a miss only if it seems to be there under another name.
    pub is_needed: bool,
    /// In lower case with no separators, the likeliest first.
    pub familiar: &'static str,
}

impl Expected {
    /// A write's aim or an event's privacy rests on some entries. For those, a familiar name inside another thing, such
    /// as `/parser/version`, is only a guess.
    pub fn may_be_at(&self, place: &str) -> bool {
        let subject = self.entry.split('_').next().unwrap_or_default();
        let is_wrapper = |name: &str| name == subject || WRAPPERS.contains(&name);
        !WEIGHTY.contains(&self.entry)
            || place
                .to_lowercase()
                .replace('_', "")
                .rsplit('/')
                .skip(1)
                .all(is_wrapper)
    }
}

const WEIGHTY: &[&str] = &[
    "case_id",
    "case_version",
    "settings_version",
    "record_id",
    "record_version",
    "task_revision",
    "event_masked",
];
const WRAPPERS: &[&str] = &["", "meta", "metadata", "header", "result", "privacy", "pii"];

const fn needed(entry: &'static str, kind: Type, familiar: &'static str) -> Expected {
    Expected {
        entry,
        kind,
        is_needed: true,
        familiar,
    }
}

const fn optional(entry: &'static str, kind: Type, familiar: &'static str) -> Expected {
    Expected {
        entry,
        kind,
        is_needed: false,
        familiar,
    }
}

use Type::*;

const STATUS: &str = "status state phase stage";
const TITLE: &str = "title summary subject name label caption";
const CREATED: &str = "createdat created openedat occurredat changedat timestamp time ts at date";
const VERSION: &str = "version revision rev etag lockversion";

pub const ITEMS: Expected = needed(
    "list_items",
    List,
    "items data results rows records entries content values list",
);
pub const NEXT: Expected = optional(
    "list_next",
    Id,
    "nextcursor next nextpagetoken nextpage nexttoken continuation cursor",
);
pub const TOTAL: Expected = optional(
    "list_total",
    Number,
    "total totalcount totalitems totalelements",
);

#[rustfmt::skip]
pub const CASE: &[Expected] = &[
    needed("case_id", Id, "id caseid uuid key number ref"),
    needed("case_version", Id, VERSION),
    optional("case_status", Text, STATUS),
    optional("case_title", Text, TITLE),
    optional("case_reason_code", Text, "reasoncode reason code cause"),
    optional("case_created_at", Time, CREATED),
    optional("case_fields", Object, "fields extracted extractedfields values attributes"),
    optional("case_candidates", ListOrObject, "candidates suggestions matches"),
    optional("case_allowed_actions", List, "allowedactions availableactions actions"),
];

#[rustfmt::skip]
pub const CANDIDATE: &[Expected] = &[
    needed("candidate_id", Id, "id candidateid uuid key"),
    optional("candidate_kind", Text, "kind type category"),
    optional("candidate_label", Text, TITLE),
];

pub const SEQUENCE: Expected = needed(
    "event_sequence",
    Number,
    "sequence seq sequencenumber offset position number id",
);

#[rustfmt::skip]
pub const EVENT: &[Expected] = &[
    needed("event_masked", Mark, "piimasked masked redacted piiredacted ismasked sanitized anonymized"),
    optional("event_time", Time, CREATED),
    optional("event_type", Text, "type eventtype kind event"),
    optional("event_severity", Text, "severity level loglevel priority"),
    optional("event_message", Text, "message msg text description summary"),
    optional("event_case", Id, "caseid attentioncaseid case"),
    optional("event_job", Id, "jobid job"),
];

pub const SETTINGS: &[Expected] = &[
    needed("settings_values", Object, "values settings config data"),
    needed("settings_version", Id, VERSION),
];
pub const SCHEMA: &[Expected] = &[needed("settings_schema", Object, "schema jsonschema")];

#[rustfmt::skip]
pub const HISTORY: &[Expected] = &[
    optional("history_time", Time, CREATED),
    optional("history_actor", Text, "actor user author changedby by"),
    optional("history_reason", Text, "reason comment note why"),
    optional("history_version", Id, VERSION),
    optional("history_changes", ListOrObject, "changes patch diff delta"),
    optional("history_values", Object, "values settings after snapshot"),
];

pub const JOB: &[Expected] = &[
    needed("job_id", Id, "id jobid uuid key"),
    needed("job_status", Text, STATUS),
];
pub const OPERATION: &[Expected] = &[needed("operation_status", Text, STATUS)];

#[rustfmt::skip]
pub const COMMAND: &[Expected] = &[
    needed("command_name", Text, "name id command key"),
    optional("command_title", Text, "title label caption"),
    optional("command_schema", Object, "parametersschema paramsschema inputschema schema parameters"),
];

pub const VIEWS: Expected = needed("view_list", List, "views sections items tabs");

#[rustfmt::skip]
pub const VIEW: &[Expected] = &[
    needed("view_id", Id, "id viewid key slug"),
    optional("view_title", Text, TITLE),
    optional("view_columns", List, "columns cols fields"),
    optional("view_filters", List, "filters facets"),
    optional("view_actions", List, "actions buttons operations commands"),
    optional("view_export", Mark, "export exportable canexport"),
];

pub const COLUMN: &[Expected] = &[
    needed("view_key", Text, "key field id name"),
    optional("column_type", Text, "type kind format"),
];

#[rustfmt::skip]
pub const FILTER: &[Expected] = &[
    needed("view_key", Text, "key field param id name"),
    optional("filter_options", List, "options choices values enum"),
    optional("filter_multiple", Mark, "multiple multi many"),
];

pub const ACTION: &[Expected] = &[
    needed("view_id", Id, "id actionid key name"),
    optional("action_schema", Object, "inputschema schema form"),
];
pub const CELLS: Expected = needed(
    "record_cells",
    Object,
    "cells values fields attributes data",
);
pub const RECORD: &[Expected] = &[
    optional("record_id", Id, "id recordid uuid"),
    optional("record_version", Id, VERSION),
];

#[rustfmt::skip]
pub const BINDING: &[Expected] = &[
    needed("binding_url", Text, "baseurl url gatewayurl endpoint"),
    needed("binding_model", Text, "model modelname"),
    optional("binding_secret", Text, "apikey servicekey key token"),
];

#[rustfmt::skip]
pub const ACCOUNT: &[Expected] = &[
    needed("account_id", Id, "id actorid accountid userid"),
    optional("account_name", Text, "name displayname"),
    optional("account_credits", Number, "credits balance"),
];

#[rustfmt::skip]
pub const MESSAGE: &[Expected] = &[
    needed("message_id", Id, "id messageid"),
    needed("message_author", Id, "actorid authorid senderid"),
    needed("message_text", Text, "content text body"),
    optional("message_author_name", Text, "actorname authorname sendername"),
    optional("message_source", Text, "source origin"),
    optional("message_reply_to", Id, "replyto inreplyto parentid"),
    optional("message_time", Time, CREATED),
];

#[rustfmt::skip]
pub const TASK: &[Expected] = &[
    needed("task_id", Id, "id taskid"),
    needed("task_status", Text, STATUS),
    needed("task_revision", Id, "briefrevision taskrevision revision version"),
    optional("task_submissions", List, "submissions deliveries"),
];

#[rustfmt::skip]
pub const SUBMISSION: &[Expected] = &[
    needed("submission_id", Id, "id submissionid"),
    optional("submission_summary", Text, "summary description"),
    optional("submission_files", List, "artifacts files"),
    optional("submission_review", Object, "review verdict"),
];

#[rustfmt::skip]
pub const FILE: &[Expected] = &[
    optional("file_size", Number, "size bytes sizebytes length"),
    optional("file_sha256", Text, "sha256 hash checksum"),
    optional("file_url", Text, "downloadurl url href"),
];

pub const CHAT: &[Expected] = &[
    needed("eva_chat_id", Id, "id chatid uuid"),
    optional("eva_chat_title", Text, TITLE),
];
pub const SAID: &[Expected] = &[
    needed("eva_message_role", Text, "role author from"),
    needed("eva_message_text", Text, "text content body"),
];
