//! The names in the replies of the collaboration hall.

use super::{Constants, Entries, EntryError, Pointers, Words};

/// The operator's account at the hall.
#[derive(Clone, Debug)]
pub struct AccountNames {
    pub id: Pointers,
    pub name: Pointers,
    pub credits: Pointers,
}

impl AccountNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            id: entries.get("account_id")?,
            name: entries.get("account_name")?,
            credits: entries.get("account_credits")?,
        })
    }
}

/// A message in a hall thread.
#[derive(Clone, Debug)]
pub struct MessageNames {
    pub id: Pointers,
    pub author: Pointers,
    pub author_name: Pointers,
    pub source: Pointers,
    pub agent_sources: Words,
    pub text: Pointers,
    pub reply_to: Pointers,
    pub time: Pointers,
    pub posted_message_id: Pointers,
}

impl MessageNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            id: entries.get("message_id")?,
            author: entries.get("message_author")?,
            author_name: entries.get("message_author_name")?,
            source: entries.get("message_source")?,
            agent_sources: entries.get("message_agent_sources")?,
            text: entries.get("message_text")?,
            reply_to: entries.get("message_reply_to")?,
            time: entries.get("message_time")?,
            posted_message_id: entries.get("posted_message_id")?,
        })
    }
}

/// A thread's task.
#[derive(Clone, Debug)]
pub struct TaskNames {
    pub id: Pointers,
    pub status: Pointers,
    pub revision: Pointers,
    pub submissions: Pointers,
    pub current_submission: Pointers,
    pub submitted_statuses: Words,
    pub blocked_statuses: Words,
    pub ended_statuses: Words,
    pub title: Pointers,
    pub description: Pointers,
    pub criteria: Pointers,
    pub required_files: Pointers,
    pub inputs: Pointers,
}

impl TaskNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            id: entries.get("task_id")?,
            status: entries.get("task_status")?,
            revision: entries.get("task_revision")?,
            submissions: entries.get("task_submissions")?,
            current_submission: entries.get("task_current_submission")?,
            submitted_statuses: entries.get("task_submitted_statuses")?,
            blocked_statuses: entries.get("task_blocked_statuses")?,
            ended_statuses: entries.get("hall_ended_statuses")?,
            title: entries.get("task_title")?,
            description: entries.get("task_description")?,
            criteria: entries.get("task_criteria")?,
            required_files: entries.get("task_required_files")?,
            inputs: entries.get("task_inputs")?,
        })
    }
}

/// A submission for a task, and its review.
#[derive(Clone, Debug)]
pub struct SubmissionNames {
    pub id: Pointers,
    pub status: Pointers,
    pub sent_back_words: Words,
    pub number: Pointers,
    pub time: Pointers,
    pub id_in_event: Pointers,
    pub summary: Pointers,
    pub files: Pointers,
    pub review: Pointers,
    pub review_decision: Pointers,
    pub review_feedback: Pointers,
}

impl SubmissionNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            id: entries.get("submission_id")?,
            status: entries.get("submission_status")?,
            sent_back_words: entries.get("submission_sent_back_words")?,
            number: entries.get("submission_number")?,
            time: entries.get("submission_time")?,
            id_in_event: entries.get("submission_id_in_event")?,
            summary: entries.get("submission_summary")?,
            files: entries.get("submission_files")?,
            review: entries.get("submission_review")?,
            review_decision: entries.get("review_decision")?,
            review_feedback: entries.get("review_feedback")?,
        })
    }
}

/// A file at the hall, and the receipt for an upload.
#[derive(Clone, Debug)]
pub struct FileNames {
    pub name: Pointers,
    pub media_type: Pointers,
    pub size: Pointers,
    pub sha256: Pointers,
    pub url: Pointers,
    /// Whether a file that is neither text nor MP4 may be submitted, as base64.
    pub allows_base64: bool,
    pub base64_key: String,
    pub base64_constants: Constants,
    pub upload_list: Pointers,
    pub upload_id: Pointers,
}

impl FileNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            name: entries.get("file_name")?,
            media_type: entries.get("file_media_type")?,
            size: entries.get("file_size")?,
            sha256: entries.get("file_sha256")?,
            url: entries.get("file_url")?,
            allows_base64: entries.get("file_base64")?,
            base64_key: entries.get("file_base64_key")?,
            base64_constants: entries.get("file_base64_constants")?,
            upload_list: entries.get("upload_list")?,
            upload_id: entries.get("upload_id")?,
        })
    }
}
