//! The names that the console assumes, from `assets/dialect.toml` and a connection's overrides.

use serde::Deserialize;
use serde_json::Value;

const DEFAULTS: &str = include_str!("../../assets/dialect.toml");

#[derive(Clone, Debug, Deserialize)]
pub struct Dialect {
    /// All of the below by name, for the doctor.
    #[serde(skip)]
    entries: toml::Table,

    pub list_items: Pointers,
    pub list_next: Pointers,
    pub list_total: Pointers,
    pub limit_param: String,
    pub cursor_param: String,
    pub offset_param: String,
    pub status_param: String,

    pub ready_state: Pointers,
    pub ready_words: Words,

    pub token_refused_codes: Words,
    pub permission_refused_codes: Words,
    pub problem_code: Pointers,
    pub problem_detail: Pointers,
    pub conflict_codes: Words,
    pub error_list: Pointers,
    pub error_path: Pointers,
    pub error_text: Pointers,

    pub case_list: Pointers,
    pub case_statuses: Words,
    pub case_id: Pointers,
    pub case_version: Pointers,
    pub case_status: Pointers,
    pub case_title: Pointers,
    pub case_reason_code: Pointers,
    pub case_created_at: Pointers,
    pub case_fields: Pointers,
    pub case_candidates: Pointers,
    pub case_allowed_actions: Pointers,
    pub candidate_id: Pointers,
    pub candidate_kind: Pointers,
    pub candidate_label: Pointers,
    pub candidate_score: Pointers,
    pub correction_fields_key: String,
    pub replacement_file_key: String,

    pub event_list: Pointers,
    pub events_after_param: String,
    pub event_sequence: Pointers,
    pub event_time: Pointers,
    pub event_type: Pointers,
    pub event_severity: Pointers,
    pub event_message: Pointers,
    pub event_case: Pointers,
    pub event_job: Pointers,
    pub event_masked: Pointers,
    pub event_heartbeats: Words,
    pub event_errors: Words,
    pub event_warnings: Words,

    pub settings_values: Pointers,
    pub settings_version: Pointers,
    pub settings_schema: Pointers,
    pub settings_values_key: String,
    pub settings_version_key: String,
    pub settings_patch: PatchStyle,
    pub history_list: Pointers,
    pub history_time: Pointers,
    pub history_actor: Pointers,
    pub history_reason: Pointers,
    pub history_version: Pointers,
    pub history_changes: Pointers,
    pub history_values: Pointers,

    pub job_list: Pointers,
    pub job_id: Pointers,
    pub job_status: Pointers,
    pub job_statuses: Words,
    pub ledger_list: Pointers,
    pub command_name: Pointers,
    pub command_title: Pointers,
    pub command_schema: Pointers,
    pub command_key: String,
    pub command_parameters_key: String,
    pub operation_id: Pointers,
    pub operation_status: Pointers,
    pub success_statuses: Words,
    pub failure_statuses: Words,

    pub actor_key: String,
    pub reason_key: String,

    pub binding_url: Pointers,
    pub binding_model: Pointers,
    pub binding_secret: Pointers,
    pub binding_url_key: String,
    pub binding_model_key: String,
    pub binding_secret_key: String,

    pub ui_version_header: String,
    pub view_list: Pointers,
    pub view_id: Pointers,
    pub view_key: Pointers,
    pub view_title: Pointers,
    pub view_columns: Pointers,
    pub view_filters: Pointers,
    pub view_actions: Pointers,
    pub view_export: Pointers,
    pub column_type: Pointers,
    pub number_types: Words,
    pub time_types: Words,
    pub flag_types: Words,
    pub status_types: Words,
    pub filter_options: Pointers,
    pub filter_multiple: Pointers,
    pub option_value: Pointers,
    pub action_schema: Pointers,
    pub action_record_key: String,
    pub action_input_key: String,
    pub action_version_key: String,
    pub record_list: Pointers,
    pub record_id: Pointers,
    pub record_version: Pointers,
    pub record_cells: Pointers,

    pub account_id: Pointers,
    pub account_name: Pointers,
    pub account_credits: Pointers,
    pub message_id: Pointers,
    pub message_author: Pointers,
    pub message_author_name: Pointers,
    pub message_source: Pointers,
    pub message_agent_sources: Words,
    pub message_text: Pointers,
    pub message_reply_to: Pointers,
    pub message_time: Pointers,
    pub posted_message_id: Pointers,
    pub task_id: Pointers,
    pub task_status: Pointers,
    pub task_revision: Pointers,
    pub task_submissions: Pointers,
    pub task_submitted_statuses: Words,
    pub task_blocked_statuses: Words,
    pub hall_ended_statuses: Words,
    pub submission_id: Pointers,
    pub submission_summary: Pointers,
    pub submission_files: Pointers,
    pub submission_review: Pointers,
    pub task_title: Pointers,
    pub task_description: Pointers,
    pub task_criteria: Pointers,
    pub task_required_files: Pointers,
    pub task_inputs: Pointers,
    pub review_decision: Pointers,
    pub review_feedback: Pointers,
    pub file_name: Pointers,
    pub file_media_type: Pointers,
    pub file_size: Pointers,
    pub file_sha256: Pointers,
    pub file_url: Pointers,
    pub upload_list: Pointers,
    pub upload_id: Pointers,

    pub eva_chats_route: Route,
    pub eva_history_route: Route,
    pub eva_person_route: Route,
    pub eva_complete_route: Route,
    pub eva_turn_route: Route,
    pub eva_rejoin_route: Route,
    pub eva_cancel_route: Route,
    pub eva_answer_route: Route,
    pub eva_chat_id: Pointers,
    pub eva_chat_title: Pointers,
    pub eva_person_id: Pointers,
    pub eva_completion: Pointers,
    pub eva_message_role: Pointers,
    pub eva_message_text: Pointers,
    pub eva_user_roles: Words,
    pub eva_assistant_roles: Words,
    pub eva_text_key: String,
    pub eva_tool_schema_key: String,
    pub eva_title_key: String,
    pub eva_alias_key: String,
    pub eva_name_key: String,
    pub eva_system_key: String,
    pub eva_question_key: String,
    pub eva_length_key: String,
    pub eva_sender_key: String,
    pub eva_source_key: String,
    pub eva_effort_key: String,
    pub eva_tools_key: String,
    pub eva_tool_name_key: String,
    pub eva_tool_description_key: String,
    pub eva_tool_ends_turn_key: String,
    pub eva_tool_timeout_key: String,
    pub eva_block_title_key: String,
    pub eva_block_content_key: String,
    pub eva_blocks_key: String,
    pub eva_failure_key: String,
    pub eva_thinking_types: Words,
    pub eva_call_types: Words,
    pub eva_result_types: Words,
    pub eva_error_types: Words,
    pub eva_done_types: Words,
    pub eva_event_type: Pointers,
    pub eva_event_text: Pointers,
    pub eva_replay: Pointers,
    pub eva_call_id: Pointers,
    pub eva_call_name: Pointers,
    pub eva_call_input: Pointers,
    pub eva_result_content: Pointers,
    pub eva_result_failed: Pointers,
    pub eva_error_message: Pointers,

    pub module_stages_key: String,
    pub module_icon_key: String,
    pub module_brief_key: String,
    pub module_decision_key: String,
    pub module_reason_key: String,
    pub module_payload_key: String,
    pub module_continue_word: String,
    pub module_cancel_word: String,
    pub module_patch_word: String,
    pub module_payload_name: Pointers,
    pub module_stage: Pointers,
    pub module_payload: Pointers,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PatchStyle {
    Merge,
    Whole,
    /// Each changed value is put in its place exactly, so null stays a value. No dialect entry can ask for this.
    #[serde(skip)]
    Exact,
}

impl Dialect {
    /// On a mistake, returns the entry at fault and what is wrong with it.
    pub fn with(
        overrides: impl IntoIterator<Item = (String, toml::Value)>,
    ) -> Result<Self, (String, String)> {
        let mut entries: toml::Table = DEFAULTS
            .parse()
            .map_err(|e: toml::de::Error| (String::new(), e.to_string()))?;
        for (name, value) in overrides {
            if entries.insert(name.clone(), value).is_none() {
                return Err((
                    name,
                    "no such dialect entry; docs/compatibility.md lists them".to_owned(),
                ));
            }
        }
        let read = serde_path_to_error::deserialize(entries.clone());
        read.map(|dialect| Self { entries, ..dialect })
            .map_err(|error| {
                let name = error
                    .path()
                    .iter()
                    .next()
                    .map(ToString::to_string)
                    .unwrap_or_default();
                (name, error.inner().message().to_owned())
            })
    }

    pub fn plain() -> crate::error::Result<Self> {
        Self::with([]).map_err(|(entry, fault)| crate::error::Error::failed(fault).context(entry))
    }

    pub fn pointers(&self, entry: &str) -> Option<Pointers> {
        self.entries.get(entry)?.clone().try_into().ok()
    }

    #[cfg(test)]
    pub fn standard() -> Self {
        Self::with([]).unwrap()
    }
}

/// Where a value may be found. The first pointer that leads to something other than null wins.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Pointers(Vec<String>);

impl TryFrom<Vec<String>> for Pointers {
    type Error = String;

    fn try_from(pointers: Vec<String>) -> Result<Self, String> {
        match pointers
            .iter()
            .find(|pointer| !pointer.is_empty() && !pointer.starts_with('/'))
        {
            Some(wrong) => Err(format!(
                "\"{wrong}\" is not a JSON pointer; write \"/{}\"",
                wrong.replace('.', "/")
            )),
            None => Ok(Self(pointers)),
        }
    }
}

impl Pointers {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn find<'a>(&self, document: &'a Value) -> Option<&'a Value> {
        self.iter()
            .filter_map(|pointer| document.pointer(pointer))
            .find(|value| !value.is_null())
    }

    /// A scalar as text, so that an id may be a string or a number.
    pub fn text(&self, document: &Value) -> Option<String> {
        self.find(document)
            .filter(|value| !value.is_object() && !value.is_array())
            .map(crate::json::plain)
    }

    /// Takes out what `find` would return, leaving the fields that the console does not know.
    pub fn take(&self, document: &mut Value) {
        if let Some(pointer) = self
            .iter()
            .find(|pointer| document.pointer(pointer).is_some())
        {
            crate::json::Path::from_pointer(document, pointer).put(document, None);
        }
    }
}

/// A path below the connection's address, in which `{chat}` or `{call}` stands for an id.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Route(String);

impl TryFrom<String> for Route {
    type Error = &'static str;

    fn try_from(path: String) -> Result<Self, Self::Error> {
        if path.starts_with('/') && !path.contains(['?', '#']) {
            Ok(Self(path))
        } else {
            Err("a route starts with / and has no query")
        }
    }
}

impl Route {
    pub fn path(&self) -> &str {
        &self.0
    }

    pub fn with(&self, id: &str) -> crate::error::Result<String> {
        let segment = super::address::path(&[id])?;
        Ok(self
            .0
            .replace("/{chat}", &segment)
            .replace("/{call}", &segment))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Words(pub Vec<String>);

impl Words {
    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|known| known.eq_ignore_ascii_case(word))
    }

    pub fn any_inside(&self, text: &str) -> bool {
        self.0
            .iter()
            .any(|word| text.to_uppercase().contains(&word.to_uppercase()))
    }

    pub fn first(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }
}
