//! The names in the requests and replies of Eva's kernel.

use super::{Entries, EntryError, Pointers, Route, Words};

/// The routes of Eva's kernel.
#[derive(Clone, Debug)]
pub struct EvaRoutes {
    pub chats: Route,
    pub history: Route,
    pub person: Route,
    pub complete: Route,
    pub turn: Route,
    pub rejoin: Route,
    pub cancel: Route,
    pub answer: Route,
}

impl EvaRoutes {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            chats: entries.get("eva_chats_route")?,
            history: entries.get("eva_history_route")?,
            person: entries.get("eva_person_route")?,
            complete: entries.get("eva_complete_route")?,
            turn: entries.get("eva_turn_route")?,
            rejoin: entries.get("eva_rejoin_route")?,
            cancel: entries.get("eva_cancel_route")?,
            answer: entries.get("eva_answer_route")?,
        })
    }
}

/// The keys of the bodies that are sent to the kernel.
#[derive(Clone, Debug)]
pub struct EvaRequestNames {
    pub text_key: String,
    pub tool_schema_key: String,
    pub title_key: String,
    pub alias_key: String,
    pub name_key: String,
    pub system_key: String,
    pub question_key: String,
    pub length_key: String,
    pub sender_key: String,
    pub source_key: String,
    pub effort_key: String,
    pub tools_key: String,
    pub tool_name_key: String,
    pub tool_description_key: String,
    pub tool_ends_turn_key: String,
    pub tool_timeout_key: String,
    pub block_title_key: String,
    pub block_content_key: String,
    pub blocks_key: String,
    pub failure_key: String,
}

impl EvaRequestNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            text_key: entries.get("eva_text_key")?,
            tool_schema_key: entries.get("eva_tool_schema_key")?,
            title_key: entries.get("eva_title_key")?,
            alias_key: entries.get("eva_alias_key")?,
            name_key: entries.get("eva_name_key")?,
            system_key: entries.get("eva_system_key")?,
            question_key: entries.get("eva_question_key")?,
            length_key: entries.get("eva_length_key")?,
            sender_key: entries.get("eva_sender_key")?,
            source_key: entries.get("eva_source_key")?,
            effort_key: entries.get("eva_effort_key")?,
            tools_key: entries.get("eva_tools_key")?,
            tool_name_key: entries.get("eva_tool_name_key")?,
            tool_description_key: entries.get("eva_tool_description_key")?,
            tool_ends_turn_key: entries.get("eva_tool_ends_turn_key")?,
            tool_timeout_key: entries.get("eva_tool_timeout_key")?,
            block_title_key: entries.get("eva_block_title_key")?,
            block_content_key: entries.get("eva_block_content_key")?,
            blocks_key: entries.get("eva_blocks_key")?,
            failure_key: entries.get("eva_failure_key")?,
        })
    }
}

/// The events in which the kernel streams a turn.
#[derive(Clone, Debug)]
pub struct EvaStreamNames {
    pub thinking_types: Words,
    pub call_types: Words,
    pub result_types: Words,
    pub error_types: Words,
    pub done_types: Words,
    pub event_type: Pointers,
    pub event_text: Pointers,
    pub replay: Pointers,
    pub call_id: Pointers,
    pub call_name: Pointers,
    pub call_input: Pointers,
    pub result_content: Pointers,
    pub result_failed: Pointers,
    pub error_message: Pointers,
}

impl EvaStreamNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            thinking_types: entries.get("eva_thinking_types")?,
            call_types: entries.get("eva_call_types")?,
            result_types: entries.get("eva_result_types")?,
            error_types: entries.get("eva_error_types")?,
            done_types: entries.get("eva_done_types")?,
            event_type: entries.get("eva_event_type")?,
            event_text: entries.get("eva_event_text")?,
            replay: entries.get("eva_replay")?,
            call_id: entries.get("eva_call_id")?,
            call_name: entries.get("eva_call_name")?,
            call_input: entries.get("eva_call_input")?,
            result_content: entries.get("eva_result_content")?,
            result_failed: entries.get("eva_result_failed")?,
            error_message: entries.get("eva_error_message")?,
        })
    }
}

/// The kernel's chats, and the messages in them.
#[derive(Clone, Debug)]
pub struct EvaReplyNames {
    pub chat_id: Pointers,
    pub chat_title: Pointers,
    pub person_id: Pointers,
    pub completion: Pointers,
    pub message_role: Pointers,
    pub message_text: Pointers,
    pub user_roles: Words,
    pub assistant_roles: Words,
}

impl EvaReplyNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            chat_id: entries.get("eva_chat_id")?,
            chat_title: entries.get("eva_chat_title")?,
            person_id: entries.get("eva_person_id")?,
            completion: entries.get("eva_completion")?,
            message_role: entries.get("eva_message_role")?,
            message_text: entries.get("eva_message_text")?,
            user_roles: entries.get("eva_user_roles")?,
            assistant_roles: entries.get("eva_assistant_roles")?,
        })
    }
}

/// What the MCP module and its gate exchange with the kernel.
#[derive(Clone, Debug)]
pub struct ModuleNames {
    pub stages_key: String,
    pub icon_key: String,
    pub brief_key: String,
    pub decision_key: String,
    pub reason_key: String,
    pub payload_key: String,
    pub continue_word: String,
    pub cancel_word: String,
    pub patch_word: String,
    pub payload_name: Pointers,
    pub payload_arguments: Pointers,
    pub stage: Pointers,
    pub payload: Pointers,
}

impl ModuleNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            stages_key: entries.get("module_stages_key")?,
            icon_key: entries.get("module_icon_key")?,
            brief_key: entries.get("module_brief_key")?,
            decision_key: entries.get("module_decision_key")?,
            reason_key: entries.get("module_reason_key")?,
            payload_key: entries.get("module_payload_key")?,
            continue_word: entries.get("module_continue_word")?,
            cancel_word: entries.get("module_cancel_word")?,
            patch_word: entries.get("module_patch_word")?,
            payload_name: entries.get("module_payload_name")?,
            payload_arguments: entries.get("module_payload_arguments")?,
            stage: entries.get("module_stage")?,
            payload: entries.get("module_payload")?,
        })
    }
}
