//! Acting on a case: one write through the outbox, then a look at where the case stands.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::Map;

use super::{TargetState, WriteResult};
use crate::{
    clients::{AgentBackend, eacp},
    error::{Error, Result},
    files,
    form::{Form, Schema, parse},
    json::Step,
    model::{
        case::{Case, CaseWrite, ChosenAction, Listing},
        ids::AgentId,
    },
    net::download,
    outbox::{Outbox, Outcome, Progress},
    workflows::{Services, blocking, preview::OpenedFile, query::Query},
};

const DOCUMENT_LIMIT: u64 = 64 << 20;

pub async fn apply(
    outbox: &Outbox,
    agent: &dyn AgentBackend,
    write: CaseWrite,
    progress: Progress<'_>,
) -> WriteResult {
    if write.reason.trim().is_empty() {
        return WriteResult::not_sent(Error::usage("a reason is required"));
    }

    let outcome = match agent.encode_case_write(&write).await {
        Ok(stored) => outbox.send(agent, stored, progress).await,
        Err(error) => Outcome::before_sending(error),
    };
    report(agent, &write.instance_id, &write.case_id, outcome).await
}

/// Adds the case as it now stands to the outcome, if the outcome gives a reason to look at it.
pub async fn report(
    agent: &dyn AgentBackend,
    instance_id: &str,
    case_id: &str,
    outcome: Outcome,
) -> WriteResult {
    let in_reply = match &outcome {
        Outcome::Done(reply) => agent.case_in_reply(instance_id, reply),
        Outcome::Conflict(_)
        | Outcome::Unknown {
            retry_refused: true,
            ..
        } => None,
        Outcome::Refused(error) if !error.needs_token() => None,
        _ => {
            return WriteResult {
                outcome,
                target_state: None,
            };
        }
    };
    let present = match in_reply {
        Some(case) if case.id == case_id && case.version.is_some() => Ok(case),
        _ => agent.case(case_id).await,
    };

    // Another instance's case of the same id says nothing about a write whose outcome is unknown.
    let is_other_instance = present
        .as_ref()
        .is_ok_and(|case| case.instance_id != instance_id);
    if is_other_instance && matches!(outcome, Outcome::Unknown { .. }) {
        return WriteResult {
            outcome,
            target_state: None,
        };
    }
    WriteResult {
        outcome,
        target_state: Some(present.map(|case| TargetState::Case(Arc::new(case)))),
    }
}

pub fn correction_form(case: &Case) -> Form {
    Form::new(
        Arc::new(Schema::inferred().without_secrets()),
        case.correctable_fields(),
    )
}

/// The fields that changed. Each goes whole, since nothing says that an agent merges inside one.
pub fn correction(form: &Form) -> Result<ChosenAction> {
    let mut fields = Map::new();
    for change in form.changes() {
        let Some(Step::Key(key)) = change.path.0.first() else {
            continue;
        };
        let value = &form.current()[key];
        if parse::has_rounded_integer(value) {
            return Err(Error::failed(format!("{key} {}", parse::TOO_LARGE)));
        }
        fields.insert(key.clone(), value.clone());
    }
    if fields.is_empty() {
        return Err(Error::failed(
            "the case has these values already, so there is nothing to send",
        ));
    }
    Ok(ChosenAction::Correct(fields))
}

pub fn replacement(path: &Path) -> Result<ChosenAction> {
    let bytes = files::read(path, DOCUMENT_LIMIT)?;
    if bytes.is_empty() {
        return Err(Error::failed(format!("{} is empty", path.display())));
    }
    let name = path
        .file_name()
        .filter(|name| *name != "-")
        .map_or("document".into(), |name| name.to_string_lossy());
    Ok(ChosenAction::Replace {
        name: name.into_owned(),
        bytes: bytes.into(),
    })
}

/// Lists the cases of one agent in one status.
#[derive(Debug)]
pub struct ListCases {
    pub agent: AgentId,
    pub status: String,
}

impl Query for ListCases {
    type Output = Listing;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Listing> {
        services.agents[self.agent].cases(Some(&self.status)).await
    }
}

/// Reads one case in full.
#[derive(Debug)]
pub struct ReadCase {
    pub agent: AgentId,
    pub id: String,
}

impl Query for ReadCase {
    type Output = Arc<Case>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Arc<Case>> {
        let case = services.agents[self.agent].case(&self.id).await?;

        Ok(Arc::new(case))
    }
}

/// Downloads the file that a case is about.
#[derive(Debug)]
pub struct DownloadSource {
    pub agent: AgentId,
    pub case_id: String,
}

impl Query for DownloadSource {
    type Output = OpenedFile;

    async fn run(self, services: &Services, progress: Progress<'_>) -> Result<OpenedFile> {
        let http = services.agents[self.agent].http();
        let call = eacp::cases::source_file(&self.case_id)?;
        let file = download::fetch(http, call, &self.case_id, progress).await?;

        OpenedFile::with_preview(file).await
    }
}

/// Reads the local file that is to replace a case's document.
#[derive(Debug)]
pub struct ReadReplacement {
    pub path: PathBuf,
}

impl Query for ReadReplacement {
    type Output = ChosenAction;

    async fn run(self, _: &Services, _: Progress<'_>) -> Result<ChosenAction> {
        blocking(move || replacement(&files::regular(&self.path)?)).await
    }
}
