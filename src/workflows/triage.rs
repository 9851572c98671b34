//! Reading cases and acting on them. An action is one write through the outbox, after which the
//! case is read again.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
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
        case::{Case, CaseListing, CaseWrite, ChosenAction},
        ids::AgentId,
    },
    net::download,
    outbox::{Outbox, Outcome, Progress},
    workflows::{Services, blocking, preview::OpenedFile, query::Query},
};

/// The largest file that may replace a case's document.
const MAX_DOCUMENT_BYTES: u64 = 64 * 1024 * 1024;
/// How long the selection must rest on a case before its source is downloaded.
const SOURCE_PAUSE: Duration = Duration::from_millis(150);

/// Sends one action on a case.
pub async fn send(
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

    write_result(agent, &write.instance_id, &write.case_id, outcome).await
}

/// Builds a write's result from its outcome and, where that is useful, the case as it is now.
pub async fn write_result(
    agent: &dyn AgentBackend,
    instance_id: &str,
    case_id: &str,
    outcome: Outcome,
) -> WriteResult {
    let current_case = case_after_write(agent, instance_id, case_id, &outcome).await;
    let target_state = current_case.map(|read| read.map(Arc::new).map(TargetState::Case));

    WriteResult {
        outcome,
        target_state,
    }
}

/// The case as it is after a write. `None` if the case would tell the operator nothing.
async fn case_after_write(
    agent: &dyn AgentBackend,
    instance_id: &str,
    case_id: &str,
    outcome: &Outcome,
) -> Option<Result<Case>> {
    if !is_case_worth_reading(outcome) {
        return None;
    }

    if let Outcome::Done(reply) = outcome
        && let Some(case) = agent.case_in_reply(instance_id, reply)
        && case.id == case_id
        && case.version.is_some()
    {
        return Some(Ok(case));
    }

    let read = agent.case(case_id).await;

    // Another instance's case with the same id says nothing about a write with an unknown outcome.
    let is_other_instance = matches!(&read, Ok(case) if case.instance_id != instance_id);
    if is_other_instance && matches!(outcome, Outcome::Unknown { .. }) {
        return None;
    }

    Some(read)
}

/// A case is read again only if the agent has answered the write, and has accepted the token.
fn is_case_worth_reading(outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Done(_) | Outcome::Conflict(_) => true,
        Outcome::Refused(error) => !error.needs_token(),
        Outcome::Unknown { retry_refused, .. } => *retry_refused,
        Outcome::NotSent(_) => false,
    }
}

/// The form in which the operator corrects a case's fields.
pub fn correction_form(case: &Case) -> Form {
    let schema = Schema::inferred().without_secrets();

    Form::new(Arc::new(schema), case.correctable_fields())
}

/// The correction that sends the fields that were changed in the form.
///
/// A changed top-level field is sent whole, because an agent may not merge the values inside one.
pub fn correction_in(form: &Form) -> Result<ChosenAction> {
    let mut fields = Map::new();

    for change in form.changes() {
        let Some(Step::Key(name)) = change.path.0.first() else {
            continue;
        };

        let value = &form.current()[name];
        if parse::has_rounded_integer(value) {
            return Err(Error::failed(format!("{name} {}", parse::TOO_LARGE)));
        }

        fields.insert(name.clone(), value.clone());
    }

    if fields.is_empty() {
        let message = "the case has these values already, so there is nothing to send";
        return Err(Error::failed(message));
    }

    Ok(ChosenAction::Correct(fields))
}

/// Reads a file, and returns the action that replaces a case's document with it.
pub fn read_replacement(path: &Path) -> Result<ChosenAction> {
    let bytes = files::read(path, MAX_DOCUMENT_BYTES)?;
    if bytes.is_empty() {
        return Err(Error::failed(format!("{} is empty", path.display())));
    }

    // The path "-" stands for standard input, which has no name.
    let name = match path.file_name() {
        Some(name) if name != "-" => name.to_string_lossy().into_owned(),
        _ => "document".to_owned(),
    };

    Ok(ChosenAction::Replace {
        name,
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
    type Output = CaseListing;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<CaseListing> {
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
        let call = eacp::cases::source_file_call(&self.case_id)?;
        let file = download::fetch(http, call, &self.case_id, progress).await?;

        OpenedFile::with_preview(file).await
    }
}

/// Waits before the download, so that it can be cancelled if the operator is only passing the case.
#[derive(Debug)]
pub struct DownloadSourceAfterPause(pub DownloadSource);

impl Query for DownloadSourceAfterPause {
    type Output = OpenedFile;

    async fn run(self, services: &Services, progress: Progress<'_>) -> Result<OpenedFile> {
        tokio::time::sleep(SOURCE_PAUSE).await;

        self.0.run(services, progress).await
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
        let read_file = move || {
            let path = files::require_regular_file(&self.path)?;
            read_replacement(&path)
        };

        blocking(read_file).await
    }
}

/// Finds the kind of candidate that an agent last accepted a selection of, in any run.
#[derive(Debug)]
pub struct RecallCandidateKind {
    pub agent: AgentId,
}

impl Query for RecallCandidateKind {
    type Output = Option<String>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Option<String>> {
        let address = &services.agents[self.agent].http().connection.address;

        services.outbox.store.last_selected_kind(address).await
    }
}
