//! A sample agent's jobs, ledger, commands, declared views and model binding.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::agent::{Agent, Refusal, audit, refuse};

const OPERATION_TIME: SignedDuration = SignedDuration::from_millis(1500);

#[derive(Clone, Deserialize)]
pub struct Work {
    pub commands: Vec<Value>,
    /// Each as it is declared, with its `records`, and with what each action `sets`.
    views: Vec<Value>,
    pub binding: Option<Value>,
    /// Newest first.
    #[serde(skip)]
    pub ledger: Vec<Value>,
    /// When each was accepted, and how it will end.
    #[serde(skip)]
    operations: Vec<(Timestamp, Value)>,
}

fn check(schema: &Value, input: &Value) -> Result<(), Refusal> {
    let is_valid = schema.is_null()
        || jsonschema::validator_for(schema).is_ok_and(|validator| validator.is_valid(input));
    if is_valid {
        Ok(())
    } else {
        refuse(422, "VALIDATION_ERROR", "The input does not fit its schema")
    }
}

fn found<T>(thing: Option<T>, what: &str) -> Result<T, Refusal> {
    thing.map_or_else(
        || refuse(404, "NOT_FOUND", format!("There is no such {what}")),
        Ok,
    )
}

/// The first line names the fields of the first record.
pub fn csv(records: &[Value]) -> Vec<u8> {
    let keys: Vec<_> = records
        .iter()
        .take(1)
        .filter_map(Value::as_object)
        .flat_map(|first| first.keys().cloned())
        .collect();
    let mut writer = csv::Writer::from_writer(Vec::new());
    let rows = records.iter().map(|record| {
        keys.iter()
            .map(|key| {
                record[key]
                    .as_str()
                    .map_or_else(|| record[key].to_string(), str::to_owned)
            })
            .collect()
    });
    [keys.clone()]
        .into_iter()
        .chain(rows)
        .for_each(|row: Vec<String>| drop(writer.write_record(row)));
    writer.into_inner().unwrap_or_default()
}

impl Work {
    pub fn enter(&mut self, action: &str, subject: &str, actor: &str, reason: &str, at: Timestamp) {
        let id = self
            .ledger
            .first()
            .and_then(|last| last["id"].as_u64())
            .unwrap_or(0)
            + 1;
        let entry = json!({"id": id, "at": format!("{at:.0}"), "action": action, "subject": subject, "actor": actor, "reason": reason});
        self.ledger.insert(0, entry);
    }

    pub fn start(&mut self, body: &Value) -> Result<Value, Refusal> {
        let (actor, reason) = audit(body, &Value::Null)?;
        let command = found(
            self.commands
                .iter()
                .find(|command| **command == body["command"] || command["name"] == body["command"]),
            "command",
        )?;
        check(&command["parameters_schema"], &body["parameters"])?;
        let (id, now) = (
            format!("op-{}", self.operations.len() + 1),
            Timestamp::now(),
        );
        self.operations
            .push((now, json!({"operation_id": id, "command": body["command"], "parameters": body["parameters"]})));
        self.enter(
            "command",
            body["command"].as_str().unwrap_or_default(),
            actor,
            reason,
            now,
        );
        Ok(json!({"operation_id": id, "status": "accepted", "accepted_at": format!("{now:.0}")}))
    }

    pub fn operation(&self, id: &str) -> Result<Value, Refusal> {
        let (accepted, mut operation) = found(
            self.operations
                .iter()
                .find(|(_, operation)| operation["operation_id"] == id)
                .cloned(),
            "operation",
        )?;
        operation["status"] = if Timestamp::now() < accepted + OPERATION_TIME {
            "running"
        } else {
            "succeeded"
        }
        .into();
        Ok(operation)
    }

    pub fn declared(&self) -> Value {
        let declaration = |view: &Value| {
            Value::from_iter(
                view.as_object()
                    .into_iter()
                    .flatten()
                    .filter(|(key, _)| *key != "records")
                    .map(|(key, part)| (key.clone(), part.clone())),
            )
        };
        json!({"views": Value::from_iter(self.views.iter().map(declaration))})
    }

    fn view(&mut self, id: &str) -> Result<&mut Value, Refusal> {
        found(self.views.iter_mut().find(|view| view["id"] == id), "view")
    }

    /// A filter with options wants one of its values, and any other a part of the text.
    pub fn records(
        &mut self,
        view: &str,
        query: &[(String, String)],
    ) -> Result<Vec<Value>, Refusal> {
        let view = self.view(view)?;
        let passes = |record: &Value, filter: &Value| {
            let key = filter["key"].as_str().unwrap_or_default();
            let (held, wanted): (_, Vec<_>) = (
                record[key].as_str().unwrap_or_default(),
                query.iter().filter(|(name, _)| name == key).collect(),
            );
            wanted.is_empty()
                || wanted.iter().any(|(_, value)| {
                    if filter["options"].is_null() {
                        held.contains(value)
                    } else {
                        held == value
                    }
                })
        };
        let records = view["records"].as_array().into_iter().flatten();
        Ok(records
            .filter(|record| {
                view["filters"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .all(|filter| passes(record, filter))
            })
            .cloned()
            .collect())
    }

    pub fn record(&mut self, view: &str, id: &Value) -> Result<&mut Value, Refusal> {
        let is_it = |record: &&mut Value| {
            record["id"] == *id
                || id
                    .as_str()
                    .and_then(|id| id.parse::<u64>().ok())
                    .is_some_and(|id| record["id"] == id)
        };
        found(
            self.view(view)?["records"]
                .as_array_mut()
                .into_iter()
                .flatten()
                .find(is_it),
            "record",
        )
    }

    pub fn press(&mut self, view: &str, action: &str, body: &Value) -> Result<Value, Refusal> {
        let declared = found(
            self.view(view)?["actions"]
                .as_array()
                .into_iter()
                .flatten()
                .find(|own| own["id"] == action)
                .cloned(),
            "action",
        )?;
        check(&declared["input_schema"], &body["input"])?;
        let record = self.record(view, &body["record_id"])?;
        let (actor, reason) = audit(body, &record.get("version").cloned().unwrap_or_default())?;
        [&declared["sets"], &body["input"]]
            .into_iter()
            .filter_map(Value::as_object)
            .flatten()
            .for_each(|(key, value)| record[key] = value.clone());
        record
            .get_mut("version")
            .into_iter()
            .for_each(|version| *version = (version.as_u64().unwrap_or(0) + 1).into());
        let record = record.clone();
        self.enter(action, view, actor, reason, Timestamp::now());
        Ok(record)
    }

    pub fn shown_binding(&self) -> Result<Value, Refusal> {
        let binding = found(self.binding.as_ref(), "binding")?;
        Ok(
            json!({"base_url": binding["base_url"], "model": binding["model"], "api_key": "********"}),
        )
    }
}

impl Agent {
    /// Newest first, as their events tell of them.
    pub fn jobs(&self) -> Vec<Value> {
        let mut jobs = indexmap::IndexMap::new();
        for (id, event) in self
            .events_after(0)
            .filter_map(|event| Some((event["job_id"].as_str()?, event)))
        {
            let job = jobs.entry(id).or_insert_with(
                || json!({"id": id, "status": "succeeded", "started_at": event["occurred_at"], "steps": 0}),
            );
            job["steps"] = (job["steps"].as_u64().unwrap_or(0) + 1).into();
            if job["status"] != "failed" {
                job["last_step"] = event["message"].clone();
                job["status"] = if event["severity"] == "error" {
                    "failed"
                } else {
                    "succeeded"
                }
                .into();
            }
        }
        jobs.values_mut()
            .last()
            .into_iter()
            .filter(|job| job["status"] != "failed")
            .for_each(|job| job["status"] = "running".into());
        jobs.into_values().rev().collect()
    }

    pub fn job(&self, id: &str) -> Result<Value, Refusal> {
        found(self.jobs().into_iter().find(|job| job["id"] == id), "job")
    }
}
