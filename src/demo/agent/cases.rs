//! A sample agent's cases: how they are opened, and what each action does to one.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    COLLEAGUE, DemoAgent, sample::SampleCase, source_file::SourceFile, validation::check_write,
};
use crate::demo::{
    refusal::Refusal,
    values::{array_items, copy_fields, format_time, increment, text_or_empty},
};

/// The actions that every open case allows.
const COMMON_ACTIONS: [&str; 4] = ["corrections", "resume", "resolve", "replacement-document"];
/// The action that chooses a candidate is named with this prefix and the kind of choice.
const SELECT_PREFIX: &str = "select-";

/// In a lively demo, the colleague edits a case just before the operator's third action arrives,
/// and before every sixth action from then on. The operator then sees a version conflict.
const FIRST_CONFLICTING_ACTION: u64 = 3;
const ACTIONS_PER_CONFLICT: u64 = 6;

/// What the colleague writes into a case's `note` field.
const COLLEAGUE_NOTES: [&str; 3] = [
    "Called them; waiting for an answer",
    "Checked against the register: all correct",
    "Confirmed with the sender",
];

/// One case of a sample agent.
pub struct DemoCase {
    /// The case as clients receive it.
    pub json: Value,
    sample: SampleCase,
    /// The document that the operator uploaded to replace the source file.
    replacement: Option<SourceFile>,
}

impl DemoCase {
    fn new(id: &str, sample: SampleCase, created_at: Timestamp) -> Self {
        let mut allowed_actions = Vec::from(COMMON_ACTIONS.map(str::to_owned));
        for kind in sample.candidates.keys() {
            allowed_actions.push(format!("{SELECT_PREFIX}{kind}"));
        }

        let json = json!({
            "id": id,
            "version": 1,
            "status": "open",
            "title": sample.title,
            "reason_code": sample.reason_code,
            "created_at": format_time(created_at),
            "fields": sample.fields,
            "candidates": sample.candidates,
            "allowed_actions": allowed_actions,
        });

        Self {
            json,
            sample,
            replacement: None,
        }
    }

    fn id(&self) -> &str {
        text_or_empty(&self.json["id"])
    }

    pub(super) fn source_file(&self) -> SourceFile {
        match &self.replacement {
            Some(replacement) => replacement.clone(),
            None => SourceFile::generate(self.id(), &self.sample),
        }
    }

    /// Makes the change that `action` stands for, but leaves the version as it is.
    fn apply(
        &mut self,
        action: &str,
        body: &Value,
        file: Option<SourceFile>,
    ) -> Result<(), Refusal> {
        let allowed_actions = array_items(&self.json["allowed_actions"]);
        if !allowed_actions.contains(&action.into()) {
            let detail = format!("{action} is not allowed on this case now");
            return Err(Refusal::conflict("INVALID_STATE", detail));
        }

        if let Some(kind) = action.strip_prefix(SELECT_PREFIX) {
            return self.select_candidate(kind, &body["candidate_id"]);
        }

        match action {
            "resolve" => self.close("resolved"),
            "resume" => self.close("resumed"),
            "corrections" if body["fields"].is_object() => {
                copy_fields(&body["fields"], &mut self.json["fields"]);
            }
            "replacement-document" if file.is_some() => self.replacement = file,
            _ => return Err(bad_action_input()),
        }
        Ok(())
    }

    fn select_candidate(&mut self, kind: &str, candidate_id: &Value) -> Result<(), Refusal> {
        let is_offered = array_items(&self.json["candidates"][kind])
            .iter()
            .any(|candidate| candidate["id"] == *candidate_id);
        if !is_offered {
            return Err(bad_action_input());
        }

        self.json["selected"][kind] = candidate_id.clone();
        Ok(())
    }

    fn close(&mut self, status: &str) {
        self.json["status"] = status.into();
        self.json["allowed_actions"] = json!([]);
    }

    /// Gives the case its next version. Returns the event that announces the change.
    fn advance_version(&mut self, actor: &str, action: &str) -> Value {
        increment(&mut self.json["version"]);
        self.json["updated_by"] = actor.into();

        json!({
            "type": "case.updated",
            "message": format!("{action} by {actor}"),
            "case_id": self.id(),
        })
    }
}

fn bad_action_input() -> Refusal {
    Refusal::invalid("The fields, the file or the candidate is missing or unknown")
}

impl DemoAgent {
    pub fn case(&mut self, id: &str) -> Result<&mut DemoCase, Refusal> {
        let case = self.cases.iter_mut().find(|case| case.id() == id);
        case.ok_or_else(|| Refusal::not_found(format!("There is no case {id}")))
    }

    /// Opens one of the sample cases that arrive while the demo runs. They take turns.
    pub fn open_new_case(&mut self) {
        let samples = self.sample.cases.iter();
        let arriving: Vec<_> = samples.filter(|case| case.minutes_old == 0).collect();
        let sample = arriving[self.cases.len() % arriving.len()].clone();

        self.open_case(sample, Timestamp::now());
    }

    pub(super) fn open_case(&mut self, sample: SampleCase, at: Timestamp) {
        let number = self.sample.first_case + self.cases.len();
        let id = format!("{}{number}", self.sample.case_prefix);

        let event = json!({
            "type": "case.opened",
            "severity": "warning",
            "message": sample.title,
            "case_id": id,
        });
        self.emit(&event, at);

        self.cases.push(DemoCase::new(&id, sample, at));
    }

    /// Has the colleague write a note on the open case with this id. With no id, the colleague
    /// picks the oldest open case.
    pub fn let_colleague_edit(&mut self, id: Option<&str>) {
        let case = self
            .cases
            .iter_mut()
            .filter(|case| case.json["status"] == "open")
            .find(|case| id.is_none_or(|id| case.id() == id));
        let Some(case) = case else {
            return;
        };

        let version = case.json["version"].as_u64().unwrap_or(0);
        let note = COLLEAGUE_NOTES[version as usize % COLLEAGUE_NOTES.len()];
        case.json["fields"]["note"] = note.into();

        let event = case.advance_version(COLLEAGUE, "corrections");
        self.emit(&event, Timestamp::now());
    }

    /// Carries out the operator's action, and returns the changed case.
    pub(super) fn act_on_case(
        &mut self,
        id: &str,
        action: &str,
        body: &Value,
        file: Option<SourceFile>,
    ) -> Result<Value, Refusal> {
        self.case_action_count += 1;
        let is_conflict_due =
            self.case_action_count % ACTIONS_PER_CONFLICT == FIRST_CONFLICTING_ACTION;
        if self.has_colleague && is_conflict_due {
            self.let_colleague_edit(Some(id));
        }

        let case = self.case(id)?;
        let audit = check_write(body, &case.json["version"])?;

        case.apply(action, body, file)?;
        let event = case.advance_version(audit.actor, action);
        let changed_case = case.json.clone();

        let now = Timestamp::now();
        self.work.add_ledger_entry(action, id, audit, now);
        self.emit(&event, now);

        Ok(changed_case)
    }
}
