//! The words in which the operator is told about a write, such as "Resolved M-1041".

use super::state::State;
use crate::{
    json,
    model::{
        case::{ActionKind, Case, ChosenAction},
        ids::ConnectionId,
        settings::SettingsWrite,
        write::{StoredWrite, WriteTarget},
    },
    text,
    workflows::WriteRequest,
};

const CANDIDATE_WIDTH: usize = 60;

/// What a write does, as a verb and its object.
#[derive(Clone, Debug, PartialEq)]
pub struct WriteDescription {
    verb: Verb,
    /// The words between the verb and the target's name, such as "the document of".
    words_before_target: String,
    /// The target as the operator knows it. For a case, this is its label.
    pub target_name: String,
}

/// A verb in the two forms that the messages need.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Verb {
    infinitive: &'static str,
    /// Capitalised, because it starts a sentence.
    past: &'static str,
}

impl WriteDescription {
    /// Describes an action on a case with the case's label, and with its word for the action.
    pub fn of_case(case: &Case, action: &ChosenAction) -> Self {
        let mut description = Self::of_case_verb(case.verb_for(action.kind()), &case.label);

        if let ChosenAction::Select { kind, candidate } = action {
            let name = match case.candidate(kind, candidate) {
                Some(offered) if !offered.label.is_empty() => offered.label.clone(),
                _ => json::plain_text(candidate),
            };
            description.words_before_target =
                format!("\"{}\" for", text::clip(&name, CANDIDATE_WIDTH));
        }

        description
    }

    /// Describes any request. For a case, prefer [`Self::of_case`], which shows its label instead
    /// of its id.
    pub fn of_request(request: &WriteRequest) -> Self {
        Self::of_action(&stored_action_of(request), &target_of(request))
    }

    /// Describes a write from the outbox.
    pub fn of_stored(write: &StoredWrite, connection: ConnectionId, state: &State) -> Self {
        if let WriteTarget::Case(id) = &write.target
            && let Some(agent) = connection.agent()
            && let Some(case) = state.agents[agent].queued_case(id)
            && let Some(kind) = ActionKind::of_stored_write(&write.action)
        {
            return Self::of_case_verb(case.verb_for(kind), &case.label);
        }

        Self::of_action(&write.action, &write.target)
    }

    /// For example "Resolved M-1041".
    pub fn done(&self) -> String {
        self.with_verb(self.verb.past)
    }

    /// For example "resolve M-1041".
    pub fn to_do(&self) -> String {
        self.with_verb(self.verb.infinitive)
    }

    fn with_verb(&self, verb: &str) -> String {
        if self.words_before_target.is_empty() {
            format!("{verb} {}", self.target_name)
        } else {
            format!("{verb} {} {}", self.words_before_target, self.target_name)
        }
    }

    fn new(
        infinitive: &'static str,
        past: &'static str,
        words_before_target: &str,
        target_name: &str,
    ) -> Self {
        Self {
            verb: Verb { infinitive, past },
            words_before_target: words_before_target.to_owned(),
            target_name: target_name.to_owned(),
        }
    }

    /// `action` is the name that the outbox stores.
    pub fn of_action(action: &str, target: &WriteTarget) -> Self {
        match target {
            WriteTarget::Case(id) => {
                let verb = ActionKind::of_stored_write(action).map_or(action, |kind| kind.verb());
                Self::of_case_verb(verb, id)
            }
            WriteTarget::Collaboration(id) => Self::of_hall_action(action, id),
            WriteTarget::Settings => Self::new("save", "Saved", "the", "settings"),
            WriteTarget::Command(name) => Self::new("start", "Started", "the command", name),
            WriteTarget::ModelBinding if action == "removal" => {
                Self::new("remove", "Removed", "the", "model binding")
            }
            WriteTarget::ModelBinding => Self::new("change", "Changed", "the", "model binding"),
            WriteTarget::Record { .. } | WriteTarget::Other(_) => {
                Self::of_named_action(action, &target.to_string())
            }
        }
    }

    /// `verb` is the word that a case has for one of its actions.
    fn of_case_verb(verb: &str, label: &str) -> Self {
        match verb {
            "resolve" => Self::new("resolve", "Resolved", "", label),
            "dismiss" => Self::new("dismiss", "Dismissed", "", label),
            "resume" => Self::new("resume", "Resumed", "", label),
            "retry" => Self::new("retry", "Retried", "", label),
            "select" => Self::new("select", "Selected", "a candidate for", label),
            "correct" => Self::new("correct", "Corrected", "", label),
            "replace" => Self::new("replace", "Replaced", "the document of", label),
            "answer" => Self::new("answer", "Answered", "", label),
            "respond" => Self::new("respond", "Responded", "to", label),
            "approve" => Self::new("approve", "Approved", "", label),
            "reject" => Self::new("reject", "Rejected", "", label),
            "edit" => Self::new("edit", "Edited and approved", "the call of", label),
            "decide each" => Self::new("decide", "Decided", "each call of", label),
            other => Self::of_named_action(other, label),
        }
    }

    fn of_hall_action(action: &str, thread_id: &str) -> Self {
        match action {
            "reply" => Self::new("reply", "Replied", "in", thread_id),
            "task" => Self::new("create", "Created", "a task in", thread_id),
            "progress" => Self::new("report", "Reported", "progress in", thread_id),
            "block" => Self::new("report", "Reported", "a blocker in", thread_id),
            "submission" => Self::new("submit", "Submitted", "the work in", thread_id),
            "review" => Self::new("review", "Reviewed", "the submission in", thread_id),
            "upload" => Self::new("upload", "Uploaded", "a file to", thread_id),
            other => Self::of_named_action(other, thread_id),
        }
    }

    /// For an action whose name may not be a verb, such as one that an agent has declared.
    fn of_named_action(name: &str, target_name: &str) -> Self {
        Self::new("run", "Ran", &format!("\"{name}\" on"), target_name)
    }
}

pub fn target_of(request: &WriteRequest) -> WriteTarget {
    match request {
        WriteRequest::Case(write) => write.target(),
        WriteRequest::Work(write) => write.action.target(),
        WriteRequest::Settings(_) => WriteTarget::Settings,
        WriteRequest::Hall(write) => write.target(),
    }
}

/// The name under which the outbox stores the request's action.
pub fn stored_action_of(request: &WriteRequest) -> String {
    match request {
        WriteRequest::Case(write) => write.action.name(),
        WriteRequest::Work(write) => write.action.name().to_owned(),
        WriteRequest::Settings(_) => SettingsWrite::ACTION.to_owned(),
        WriteRequest::Hall(write) => write.action.name().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stored_action_has_plain_words() {
        let expectations = [
            ("resolve", "case A", "Resolved A"),
            ("resume", "case A", "Resumed A"),
            ("select-program", "case A", "Selected a candidate for A"),
            ("corrections", "case A", "Corrected A"),
            (
                "replacement-document",
                "case A",
                "Replaced the document of A",
            ),
            ("answer", "case A", "Answered A"),
            ("approval", "case A", "Approved A"),
            ("rejection", "case A", "Rejected A"),
            ("decision", "case A", "Corrected A"),
            ("change", "settings", "Saved the settings"),
            ("start", "command rescan", "Started the command rescan"),
            (
                "block",
                "record 3 in ips",
                "Ran \"block\" on record 3 in ips",
            ),
            ("change", "model binding", "Changed the model binding"),
            ("removal", "model binding", "Removed the model binding"),
            ("reply", "collaboration c1", "Replied in c1"),
            ("task", "collaboration c1", "Created a task in c1"),
            ("progress", "collaboration c1", "Reported progress in c1"),
            ("block", "collaboration c1", "Reported a blocker in c1"),
            ("submission", "collaboration c1", "Submitted the work in c1"),
            (
                "review",
                "collaboration c1",
                "Reviewed the submission in c1",
            ),
            ("upload", "collaboration c1", "Uploaded a file to c1"),
        ];

        for (action, stored_target, expected) in expectations {
            let target = WriteTarget::from_stored(stored_target);
            let description = WriteDescription::of_action(action, &target);

            assert_eq!(description.done(), expected);
        }
    }
}
