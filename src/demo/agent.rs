//! One sample agent's state and rules: versions, idempotency keys, and what each action does.

use std::collections::{HashMap, VecDeque};

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use super::work::Work;

const COLLEAGUE: &str = "demo:colleague";
/// In a lively demo, the colleague gets in ahead of one write in this many.
const COLLEAGUE_TURN: u64 = 6;
const EVENTS_KEPT: usize = 50_000;

#[derive(Deserialize)]
struct Sample {
    agent: Value,
    case_prefix: String,
    first_case: usize,
    status: Map<String, Value>,
    events: Vec<Value>,
    schema: Value,
    settings: Value,
    /// The keys whose values are never shown.
    secrets: Vec<String>,
    cases: Vec<SampleCase>,
    work: Work,
}

#[derive(Clone, Deserialize)]
pub struct SampleCase {
    /// Zero for one that arrives while the demo runs.
    minutes_old: i64,
    reason_code: String,
    pub title: String,
    pub fields: Map<String, Value>,
    #[serde(default)]
    candidates: Map<String, Value>,
    pub source: String,
    #[serde(default)]
    pub text: String,
}

pub struct Refusal {
    pub status: u16,
    pub code: &'static str,
    pub detail: String,
    pub errors: Vec<Value>,
}

pub fn refuse<T>(status: u16, code: &'static str, detail: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal {
        status,
        code,
        detail: detail.into(),
        errors: Vec::new(),
    })
}

/// Each key's request and its answer.
pub type Answered = HashMap<String, (Value, Value)>;

/// Runs `write` once for a key. The same key with another request is refused.
pub fn once<S>(
    state: &mut S,
    answered: fn(&mut S) -> &mut Answered,
    key: Option<&str>,
    request: Value,
    write: impl FnOnce(&mut S) -> Result<Value, Refusal>,
) -> Result<Value, Refusal> {
    let Some(key) = key else {
        return refuse(
            400,
            "IDEMPOTENCY_KEY_REQUIRED",
            "Idempotency-Key is missing",
        );
    };
    match answered(state).get(key) {
        Some((first, answer)) if *first == request => Ok(answer.clone()),
        Some(_) => refuse(
            409,
            "IDEMPOTENCY_CONFLICT",
            "This key was used for another request",
        ),
        None => write(state).inspect(|answer| {
            drop(answered(state).insert(key.to_owned(), (request, answer.clone())))
        }),
    }
}

pub struct Case {
    pub json: Value,
    pub sample: SampleCase,
    /// The name and bytes of a document that replaced the first.
    pub replacement: Option<(String, Vec<u8>)>,
}

pub struct Agent {
    sample: Sample,
    pub manifest: Value,
    pub cases: Vec<Case>,
    events: VecDeque<Value>,
    /// The newest event's number.
    pub head: watch::Sender<u64>,
    pub settings: Value,
    pub settings_version: u64,
    /// Newest first.
    pub history: Vec<Value>,

    pub work: Work,
    pub answered: Answered,
    has_colleague: bool,
    writes: u64,
}

impl Agent {
    pub fn new(sample: &str, has_colleague: bool) -> serde_json::Result<Self> {
        let (sample, now): (Sample, _) = (serde_json::from_str(sample)?, Timestamp::now());
        let capabilities = json!({
            "settings": true, "settings_schema": true, "event_history": true, "event_stream": true, "jobs": true,
            "llm_via_eva": sample.work.binding.is_some(), "commands": sample.work.commands,
        });
        let mut agent = Self {
            manifest: json!({"protocol_version": "1.1", "agent": sample.agent, "capabilities": capabilities}),
            settings: sample.settings.clone(),
            work: sample.work.clone(),
            sample,
            cases: Vec::new(),
            events: VecDeque::new(),
            head: watch::Sender::new(0),
            settings_version: 0,
            history: Vec::new(),
            answered: HashMap::new(),
            has_colleague,
            writes: 0,
        };
        agent.record_settings(
            COLLEAGUE,
            "First set-up",
            &json!({}),
            now - SignedDuration::from_hours(72),
        );
        // The past, played through: a case at its age, and some work each minute of the last two hours.
        for minutes in (1..3000).rev() {
            let then = now - SignedDuration::from_mins(minutes);
            if let Some(case) = agent
                .sample
                .cases
                .iter()
                .find(|case| case.minutes_old == minutes)
                .cloned()
            {
                agent.open_case(case, then);
            }
            if minutes < 120 {
                agent.work(then);
            }
        }
        Ok(agent)
    }

    pub fn status(&self) -> Value {
        let head = *self.head.borrow();
        let mut status =
            json!({"state": "running", "active_jobs": 1 + head % 3, "queued_jobs": head * 7 % 19});
        self.sample
            .status
            .iter()
            .for_each(|(key, value)| status[key] = value.clone());
        status
    }

    pub fn schema(&self) -> &Value {
        &self.sample.schema
    }

    pub fn emit(&mut self, fields: &Value, at: Timestamp) {
        let sequence = *self.head.borrow() + 1;
        let mut event = json!({"sequence": sequence, "occurred_at": format!("{at:.0}"), "severity": "info", "pii_masked": true});
        fields
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| event[key] = value.clone());
        self.events
            .drain(..self.events.len().saturating_sub(EVENTS_KEPT));
        self.events.push_back(event);
        self.head.send_replace(sequence);
    }

    pub fn events_after(&self, after: u64) -> impl Iterator<Item = &Value> {
        self.events.range(
            self.events
                .partition_point(|event| event["sequence"].as_u64() <= Some(after))..,
        )
    }

    pub fn work(&mut self, at: Timestamp) {
        let head = *self.head.borrow();
        let mut event = self.sample.events[head as usize % self.sample.events.len()].clone();
        event["job_id"] = format!("job-{}", 5200 + head / 4).into();
        self.work.enter(
            event["type"].as_str().unwrap_or_default(),
            event["job_id"].as_str().unwrap_or_default(),
            "agent",
            "",
            at,
        );
        self.work.ledger.truncate(EVENTS_KEPT);
        self.emit(&event, at);
    }

    pub fn open_new_case(&mut self) {
        let arriving: Vec<_> = self
            .sample
            .cases
            .iter()
            .filter(|case| case.minutes_old == 0)
            .collect();
        self.open_case(
            arriving[self.cases.len() % arriving.len()].clone(),
            Timestamp::now(),
        );
    }

    fn open_case(&mut self, sample: SampleCase, at: Timestamp) {
        let id = format!(
            "{}{}",
            self.sample.case_prefix,
            self.sample.first_case + self.cases.len()
        );
        let selections = sample
            .candidates
            .keys()
            .map(|kind| format!("select-{kind}"));
        let actions: Vec<_> = ["corrections", "resume", "resolve", "replacement-document"]
            .map(str::to_owned)
            .into_iter()
            .chain(selections)
            .collect();
        let json = json!({
            "id": id, "version": 1, "status": "open", "title": sample.title, "reason_code": sample.reason_code,
            "created_at": format!("{at:.0}"), "fields": sample.fields, "candidates": sample.candidates, "allowed_actions": actions,
        });
        self.emit(&json!({"type": "case.opened", "severity": "warning", "message": sample.title, "case_id": id}), at);
        self.cases.push(Case {
            json,
            sample,
            replacement: None,
        });
    }

    pub fn case(&mut self, id: &str) -> Result<&mut Case, Refusal> {
        self.cases
            .iter_mut()
            .find(|case| case.json["id"] == id)
            .map_or_else(
                || refuse(404, "NOT_FOUND", format!("There is no case {id}")),
                Ok,
            )
    }

    /// This case, or else the oldest that is open.
    pub fn let_colleague_edit(&mut self, id: Option<&str>) {
        let is_wanted = |case: &&mut Case| {
            case.json["status"] == "open" && id.is_none_or(|id| case.json["id"] == id)
        };
        let Some(Case { json: case, .. }) = self.cases.iter_mut().find(is_wanted) else {
            return;
        };
        let notes = [
            "Called them; waiting for an answer",
            "Проверил по реестру, всё верно",
            "已向对方确认",
        ];
        case["fields"]["note"] =
            notes[case["version"].as_u64().unwrap_or(0) as usize % notes.len()].into();
        let id = case["id"].as_str().unwrap_or_default().to_owned();
        self.advance(&id, COLLEAGUE, "corrections");
    }

    fn advance(&mut self, id: &str, actor: &str, action: &str) -> Value {
        self.emit(
            &json!({"type": "case.updated", "message": format!("{action} by {actor}"), "case_id": id}),
            Timestamp::now(),
        );
        let Ok(Case { json: case, .. }) = self.case(id) else {
            return Value::Null;
        };
        case["version"] = (case["version"].as_u64().unwrap_or(0) + 1).into();
        case["updated_by"] = actor.into();
        case.clone()
    }

    pub fn act(
        &mut self,
        id: &str,
        action: &str,
        body: &Value,
        file: Option<(String, Vec<u8>)>,
    ) -> Result<Value, Refusal> {
        self.writes += 1;
        if self.has_colleague && self.writes % COLLEAGUE_TURN == 3 {
            self.let_colleague_edit(Some(id));
        }
        let Case {
            json: case,
            replacement,
            ..
        } = self.case(id)?;
        let (actor, reason) = audit(body, &case["version"])?;
        if !case["allowed_actions"]
            .as_array()
            .is_some_and(|allowed| allowed.contains(&action.into()))
        {
            return refuse(
                409,
                "INVALID_STATE",
                format!("{action} is not allowed on this case now"),
            );
        }
        match (
            action,
            action.strip_prefix("select-"),
            body["fields"].as_object(),
        ) {
            ("resolve" | "resume", ..) => {
                (case["status"], case["allowed_actions"]) = (format!("{action}d").into(), json!([]))
            }
            ("corrections", _, Some(fields)) => fields
                .iter()
                .for_each(|(key, value)| case["fields"][key] = value.clone()),
            ("replacement-document", ..) if file.is_some() => *replacement = file,
            (_, Some(kind), _)
                if case["candidates"][kind]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .any(|c| c["id"] == body["candidate_id"]) =>
            {
                case["selected"][kind] = body["candidate_id"].clone();
            }
            _ => {
                return refuse(
                    422,
                    "VALIDATION_ERROR",
                    "The fields, the file or the candidate is missing or unknown",
                );
            }
        }
        self.work.enter(action, id, actor, reason, Timestamp::now());
        Ok(self.advance(id, actor, action))
    }

    pub fn shown_settings(&self) -> Value {
        json!({"version": self.settings_version, "values": hide(&self.settings, &self.sample.secrets)})
    }

    pub fn change_settings(&mut self, body: &Value) -> Result<Value, Refusal> {
        let (actor, reason) = audit(body, &self.settings_version.into())?;
        let mut merged = self.settings.clone();
        crate::json::merge(&mut merged, &body["values"]);
        let validator = jsonschema::options()
            .should_validate_formats(true)
            .build(self.schema());
        let faults = validator
            .iter()
            .flat_map(|validator| validator.iter_errors(&merged));
        let errors: Vec<_> = faults
            .map(|fault| json!({"pointer": fault.instance_path().as_str(), "detail": fault.masked().to_string()}))
            .collect();
        if !errors.is_empty() {
            return Err(Refusal {
                status: 422,
                code: "VALIDATION_ERROR",
                detail: "Invalid settings".to_owned(),
                errors,
            });
        }
        self.settings = merged;
        self.record_settings(actor, reason, &body["values"], Timestamp::now());
        self.emit(
            &json!({"type": "settings.changed", "message": format!("Settings changed by {actor}")}),
            Timestamp::now(),
        );
        Ok(self.shown_settings())
    }

    fn record_settings(&mut self, actor: &str, reason: &str, patch: &Value, at: Timestamp) {
        self.settings_version += 1;
        self.work.enter("change", "settings", actor, reason, at);
        let (changes, values) = (
            hide(patch, &self.sample.secrets),
            hide(&self.settings, &self.sample.secrets),
        );
        let entry = json!({"version": self.settings_version, "changed_at": format!("{at:.0}"), "actor": actor, "reason": reason, "changes": changes, "values": values});
        self.history.insert(0, entry);
    }
}

/// The actor and the reason of a write that names the present version.
pub fn audit<'a>(body: &'a Value, version: &Value) -> Result<(&'a str, &'a str), Refusal> {
    let text = |name| body[name].as_str().filter(|text| !text.trim().is_empty());
    match text("actor").zip(text("reason")) {
        None => refuse(422, "VALIDATION_ERROR", "actor and reason are required"),
        Some(_) if body["expected_version"] != *version => refuse(
            409,
            "VERSION_CONFLICT",
            format!("The present version is {version}"),
        ),
        Some(audit) => Ok(audit),
    }
}

fn hide(value: &Value, secrets: &[String]) -> Value {
    let hidden = |(key, value): (&String, &Value)| {
        (
            key.clone(),
            if secrets.contains(key) {
                "********".into()
            } else {
                hide(value, secrets)
            },
        )
    };
    match value {
        Value::Object(map) => Value::Object(map.iter().map(hidden).collect()),
        Value::Array(items) => items.iter().map(|item| hide(item, secrets)).collect(),
        other => other.clone(),
    }
}
