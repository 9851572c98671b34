//! The case or the job that an event is about.

use super::{event::Event, ids::AgentId};
use crate::{config::Dialect, text};

/// A case or a job that events are about.
#[derive(Clone, Debug, PartialEq)]
pub struct EventSubject {
    pub agent: AgentId,
    pub kind: SubjectKind,
    pub id: String,
}

/// Whether a subject is a case or a job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SubjectKind {
    Case,
    Job,
}

impl EventSubject {
    /// Whether an event of the subject's agent, which has this dialect, is about the subject.
    pub fn is_named_by(&self, event: &Event, dialect: &Dialect) -> bool {
        match self.kind {
            SubjectKind::Case => event.is_about_case(&self.id, text::digest(&self.id), dialect),
            SubjectKind::Job => event.is_about_job(&self.id, dialect),
        }
    }
}

impl SubjectKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Case => "case",
            Self::Job => "job",
        }
    }
}

impl Event {
    /// Whether the event belongs to the case. `id_digest` is `text::digest` of the case's id.
    pub fn is_about_case(&self, id: &str, id_digest: u32, dialect: &Dialect) -> bool {
        // The digest rules out nearly every event without a parse. Two ids may share a digest.
        self.case_digest == Some(id_digest) && self.details(dialect).case_id.as_deref() == Some(id)
    }

    fn is_about_job(&self, id: &str, dialect: &Dialect) -> bool {
        // A search of the text rules out most events without a parse. An escape may hide the id.
        let may_contain_id = self.raw.contains(id) || self.raw.contains('\\');

        may_contain_id && self.details(dialect).job_id.as_deref() == Some(id)
    }
}
