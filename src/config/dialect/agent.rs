//! The names in the requests and replies of an EACP agent.

use super::{Entries, EntryError, PatchStyle, Pointers, Words};

/// How a list is split into pages.
#[derive(Clone, Debug)]
pub struct PagingNames {
    pub items: Pointers,
    pub next: Pointers,
    pub total: Pointers,
}

impl PagingNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            items: entries.get("list_items")?,
            next: entries.get("list_next")?,
            total: entries.get("list_total")?,
        })
    }
}

/// How an agent says that it is ready.
#[derive(Clone, Debug)]
pub struct ReadinessNames {
    pub state: Pointers,
    pub words: Words,
}

impl ReadinessNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            state: entries.get("ready_state")?,
            words: entries.get("ready_words")?,
        })
    }
}

/// The parts of an error reply, from any service.
#[derive(Clone, Debug)]
pub struct ErrorNames {
    pub token_refused_codes: Words,
    pub permission_refused_codes: Words,
    pub problem_code: Pointers,
    pub problem_detail: Pointers,
    pub conflict_codes: Words,
    pub list: Pointers,
    pub path: Pointers,
    pub text: Pointers,
}

impl ErrorNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            token_refused_codes: entries.get("token_refused_codes")?,
            permission_refused_codes: entries.get("permission_refused_codes")?,
            problem_code: entries.get("problem_code")?,
            problem_detail: entries.get("problem_detail")?,
            conflict_codes: entries.get("conflict_codes")?,
            list: entries.get("error_list")?,
            path: entries.get("error_path")?,
            text: entries.get("error_text")?,
        })
    }
}

/// An attention case, and the bodies of its actions.
#[derive(Clone, Debug)]
pub struct CaseNames {
    pub list: Pointers,
    pub statuses: Words,
    pub closed_statuses: Words,
    pub id: Pointers,
    pub version: Pointers,
    pub status: Pointers,
    pub title: Pointers,
    pub reason_code: Pointers,
    pub created_at: Pointers,
    pub fields: Pointers,
    pub candidates: Pointers,
    pub allowed_actions: Pointers,
    pub correction_fields_key: String,
    pub replacement_file_key: String,
}

impl CaseNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            list: entries.get("case_list")?,
            statuses: entries.get("case_statuses")?,
            closed_statuses: entries.get("case_closed_statuses")?,
            id: entries.get("case_id")?,
            version: entries.get("case_version")?,
            status: entries.get("case_status")?,
            title: entries.get("case_title")?,
            reason_code: entries.get("case_reason_code")?,
            created_at: entries.get("case_created_at")?,
            fields: entries.get("case_fields")?,
            candidates: entries.get("case_candidates")?,
            allowed_actions: entries.get("case_allowed_actions")?,
            correction_fields_key: entries.get("correction_fields_key")?,
            replacement_file_key: entries.get("replacement_file_key")?,
        })
    }
}

/// One of the candidates of a case.
#[derive(Clone, Debug)]
pub struct CandidateNames {
    pub id: Pointers,
    pub kind: Pointers,
    pub label: Pointers,
    pub score: Pointers,
}

impl CandidateNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            id: entries.get("candidate_id")?,
            kind: entries.get("candidate_kind")?,
            label: entries.get("candidate_label")?,
            score: entries.get("candidate_score")?,
        })
    }
}

/// An event, and the history of events.
#[derive(Clone, Debug)]
pub struct EventNames {
    pub list: Pointers,
    pub after_param: String,
    pub sequence: Pointers,
    pub time: Pointers,
    pub kind: Pointers,
    pub severity: Pointers,
    pub message: Pointers,
    pub case_id: Pointers,
    pub job_id: Pointers,
    pub masked: Pointers,
    pub heartbeats: Words,
    pub errors: Words,
    pub warnings: Words,
}

impl EventNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            list: entries.get("event_list")?,
            after_param: entries.get("events_after_param")?,
            sequence: entries.get("event_sequence")?,
            time: entries.get("event_time")?,
            kind: entries.get("event_type")?,
            severity: entries.get("event_severity")?,
            message: entries.get("event_message")?,
            case_id: entries.get("event_case")?,
            job_id: entries.get("event_job")?,
            masked: entries.get("event_masked")?,
            heartbeats: entries.get("event_heartbeats")?,
            errors: entries.get("event_errors")?,
            warnings: entries.get("event_warnings")?,
        })
    }
}

/// The settings, and the body that changes them.
#[derive(Clone, Debug)]
pub struct SettingsNames {
    pub values: Pointers,
    pub version: Pointers,
    pub schema: Pointers,
    pub values_key: String,
    pub version_key: String,
    pub patch: PatchStyle,
}

impl SettingsNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            values: entries.get("settings_values")?,
            version: entries.get("settings_version")?,
            schema: entries.get("settings_schema")?,
            values_key: entries.get("settings_values_key")?,
            version_key: entries.get("settings_version_key")?,
            patch: entries.get("settings_patch")?,
        })
    }
}

/// One entry in the history of the settings.
#[derive(Clone, Debug)]
pub struct HistoryNames {
    pub list: Pointers,
    pub time: Pointers,
    pub actor: Pointers,
    pub reason: Pointers,
    pub version: Pointers,
    pub changes: Pointers,
    pub values: Pointers,
}

impl HistoryNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            list: entries.get("history_list")?,
            time: entries.get("history_time")?,
            actor: entries.get("history_actor")?,
            reason: entries.get("history_reason")?,
            version: entries.get("history_version")?,
            changes: entries.get("history_changes")?,
            values: entries.get("history_values")?,
        })
    }
}

/// Jobs, and the ledger.
#[derive(Clone, Debug)]
pub struct JobNames {
    pub list: Pointers,
    pub id: Pointers,
    pub status: Pointers,
    pub statuses: Words,
    pub ledger_list: Pointers,
}

impl JobNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            list: entries.get("job_list")?,
            id: entries.get("job_id")?,
            status: entries.get("job_status")?,
            statuses: entries.get("job_statuses")?,
            ledger_list: entries.get("ledger_list")?,
        })
    }
}

/// A command that an agent declares, and the body that runs it.
#[derive(Clone, Debug)]
pub struct CommandNames {
    pub name: Pointers,
    pub title: Pointers,
    pub schema: Pointers,
    pub key: String,
    pub parameters_key: String,
}

impl CommandNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            name: entries.get("command_name")?,
            title: entries.get("command_title")?,
            schema: entries.get("command_schema")?,
            key: entries.get("command_key")?,
            parameters_key: entries.get("command_parameters_key")?,
        })
    }
}

/// The long-running operation that a command starts.
#[derive(Clone, Debug)]
pub struct OperationNames {
    pub id: Pointers,
    pub status: Pointers,
    pub success_statuses: Words,
    pub failure_statuses: Words,
}

impl OperationNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            id: entries.get("operation_id")?,
            status: entries.get("operation_status")?,
            success_statuses: entries.get("success_statuses")?,
            failure_statuses: entries.get("failure_statuses")?,
        })
    }
}

/// The keys under which a write says who made it, and why.
#[derive(Clone, Debug)]
pub struct AuditNames {
    pub actor_key: String,
    pub reason_key: String,
}

impl AuditNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            actor_key: entries.get("actor_key")?,
            reason_key: entries.get("reason_key")?,
        })
    }
}

/// An agent's model binding.
#[derive(Clone, Debug)]
pub struct BindingNames {
    pub url: Pointers,
    pub model: Pointers,
    pub secret: Pointers,
    pub url_key: String,
    pub model_key: String,
    pub secret_key: String,
}

impl BindingNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            url: entries.get("binding_url")?,
            model: entries.get("binding_model")?,
            secret: entries.get("binding_secret")?,
            url_key: entries.get("binding_url_key")?,
            model_key: entries.get("binding_model_key")?,
            secret_key: entries.get("binding_secret_key")?,
        })
    }
}
