//! The fields that the doctor expects in each kind of reply.
//!
//! Each field has its dialect entry, its type, and the names that services usually give it. The
//! usual names serve only the doctor's advice. No client reads them.

use super::expected::{
    Expected,
    ValueType::{Id, List, ListOrObject, Number, Object, Text, Time, True},
    optional, required,
};

const STATUS_NAMES: &str = "status state phase stage";
const TITLE_NAMES: &str = "title summary subject name label caption";
const CREATED_NAMES: &str =
    "createdat created openedat occurredat changedat timestamp time ts at date";
const VERSION_NAMES: &str =
    "version revision rev lockversion rowversion versionnumber caseversion recordversion etag v";

// Any list.

pub const LIST_ITEMS: Expected = required(
    "list_items",
    List,
    "items data results rows records entries content values list",
);

// An agent's cases.

pub const CASE_ID: Expected = required("case_id", Id, "id caseid uuid key number ref");

pub const CASE: &[Expected] = &[
    CASE_ID,
    required("case_version", Id, VERSION_NAMES),
    optional("case_status", Text, STATUS_NAMES),
    optional("case_title", Text, TITLE_NAMES),
    optional("case_reason_code", Text, "reasoncode reason code cause"),
    optional("case_created_at", Time, CREATED_NAMES),
    optional(
        "case_fields",
        ListOrObject,
        "fields extracted extractedfields values attributes",
    ),
    optional(
        "case_candidates",
        ListOrObject,
        "candidates suggestions matches",
    ),
    optional(
        "case_allowed_actions",
        List,
        "allowedactions availableactions actions",
    ),
];

pub const CANDIDATE: &[Expected] = &[
    required("candidate_id", Id, "id candidateid uuid key"),
    optional("candidate_kind", Text, "kind type category"),
    optional("candidate_label", Text, TITLE_NAMES),
];

// An agent's events.

pub const EVENT_SEQUENCE: Expected = required(
    "event_sequence",
    Number,
    "sequence seq sequencenumber sequenceno seqno offset position number id eventid",
);

pub const EVENT: &[Expected] = &[
    required(
        "event_masked",
        True,
        "piimasked masked redacted piiredacted ismasked isredacted ispiimasked ispiiredacted \
         personaldatamasked pdmasked piisanitized sanitized anonymized",
    ),
    optional("event_time", Time, CREATED_NAMES),
    optional("event_type", Text, "type eventtype kind event"),
    optional("event_severity", Id, "severity level loglevel priority"),
    optional(
        "event_message",
        Text,
        "message msg text description summary",
    ),
    optional("event_case", Id, "caseid attentioncaseid case"),
    optional("event_job", Id, "jobid job"),
];

// An agent's settings.

pub const SETTINGS_VERSION: Expected = required("settings_version", Id, VERSION_NAMES);

pub const SETTINGS: &[Expected] = &[
    required("settings_values", Object, "values settings config data"),
    SETTINGS_VERSION,
];

pub const WRAPPED_SCHEMA: &[Expected] = &[required("settings_schema", Object, "schema jsonschema")];

pub const SETTINGS_HISTORY_ENTRY: &[Expected] = &[
    optional("history_time", Time, CREATED_NAMES),
    optional("history_actor", Text, "actor user author changedby by"),
    optional("history_reason", Text, "reason comment note why"),
    optional("history_version", Id, VERSION_NAMES),
    optional("history_changes", ListOrObject, "changes patch diff delta"),
    optional("history_values", Object, "values settings after snapshot"),
];

// An agent's jobs and commands.

pub const JOB: &[Expected] = &[
    required("job_id", Id, "id jobid uuid key"),
    required("job_status", Text, STATUS_NAMES),
];

pub const OPERATION: &[Expected] = &[required("operation_status", Text, STATUS_NAMES)];

pub const COMMAND: &[Expected] = &[
    required("command_name", Text, "name id command key"),
    optional("command_title", Text, "title label caption"),
    optional(
        "command_schema",
        Object,
        "parametersschema paramsschema inputschema schema parameters",
    ),
];

// The views that an agent declares.

pub const VIEW_LIST: Expected = required("view_list", List, "views sections items tabs");

pub const VIEW: &[Expected] = &[
    required("view_id", Id, "id viewid key slug"),
    optional("view_title", Text, TITLE_NAMES),
    optional("view_columns", List, "columns cols fields"),
    optional("view_filters", List, "filters facets"),
    optional("view_actions", List, "actions buttons operations commands"),
    optional("view_export", True, "export exportable canexport"),
];

pub const COLUMN: &[Expected] = &[
    required("view_key", Text, "key field id name"),
    optional("column_type", Text, "type kind format"),
];

pub const FILTER: &[Expected] = &[
    required("view_key", Text, "key field param id name"),
    optional("filter_options", List, "options choices values enum"),
    optional("filter_multiple", True, "multiple multi many"),
];

pub const ACTION: &[Expected] = &[
    required("view_id", Id, "id actionid key name"),
    optional("action_schema", Object, "inputschema schema form"),
];

pub const RECORD_CELLS: Expected = required(
    "record_cells",
    Object,
    "cells values fields attributes data",
);

pub const RECORD_ID: Expected = optional("record_id", Id, "id recordid uuid");

pub const RECORD_VERSION: Expected = optional("record_version", Id, VERSION_NAMES);

pub const RECORD: &[Expected] = &[RECORD_ID, RECORD_VERSION];

// The model that an agent uses through Eva.

pub const MODEL_BINDING: &[Expected] = &[
    required("binding_url", Text, "baseurl url gatewayurl endpoint"),
    required("binding_model", Text, "model modelname"),
    optional("binding_secret", Text, "apikey servicekey key token"),
];

// The hall.

pub const ACCOUNT: &[Expected] = &[
    required("account_id", Id, "id actorid accountid userid"),
    optional("account_name", Text, "name displayname"),
    optional("account_credits", Number, "credits balance"),
];

pub const HALL_MESSAGE: &[Expected] = &[
    required("message_id", Id, "id messageid"),
    required("message_author", Id, "actorid authorid senderid"),
    required("message_text", Text, "content text body"),
    optional(
        "message_author_name",
        Text,
        "actorname authorname sendername",
    ),
    optional("message_source", Text, "source origin"),
    optional("message_reply_to", Id, "replyto inreplyto parentid"),
    optional("message_time", Time, CREATED_NAMES),
];

pub const TASK: &[Expected] = &[
    required("task_id", Id, "id taskid"),
    required("task_status", Text, STATUS_NAMES),
    required(
        "task_revision",
        Id,
        "briefrevision taskrevision revision version",
    ),
    optional("task_submissions", List, "submissions deliveries"),
];

pub const SUBMISSION: &[Expected] = &[
    required("submission_id", Id, "id submissionid"),
    optional("submission_summary", Text, "summary description"),
    optional("submission_files", List, "artifacts files"),
    optional("submission_review", Object, "review verdict"),
];

pub const FILE: &[Expected] = &[
    optional("file_size", Number, "size bytes sizebytes length"),
    optional("file_sha256", Text, "sha256 hash checksum"),
    optional("file_url", Text, "downloadurl url href"),
];

// Eva's kernel.

pub const CHAT: &[Expected] = &[
    required("eva_chat_id", Id, "id chatid uuid"),
    optional("eva_chat_title", Text, TITLE_NAMES),
];

pub const CHAT_MESSAGE: &[Expected] = &[
    required("eva_message_role", Text, "role author from"),
    required("eva_message_text", Text, "text content body"),
];
