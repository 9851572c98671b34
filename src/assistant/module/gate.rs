//! The middleware: a decision for each request, from the rules or from the operator. The kernel takes silence for
//! consent, so every request gets an answer.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::{
    sync::{oneshot, watch},
    time::{sleep, timeout},
};
use uuid::Uuid;

use crate::{
    config::{
        Dialect,
        module::{Module, Ruling, STAGES, Unanswered},
    },
    json,
    model::write::{StoredWrite, WriteTarget},
    outbox::{EntryState, OutboxEntry},
    store::Store,
    text,
};

const WITHDRAWN: &str = "the kernel stopped waiting, so it has probably gone ahead";
const MOST_WAITING: usize = 100;
/// A busy database must not hold the answer up. The entry is still written, after it.
const RECORDING: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Continue,
    Cancel { reason: String },
    Patch { payload: Value },
}

impl Decision {
    pub fn reply(self, dialect: &Dialect) -> Value {
        let key = &dialect.module.decision_key;
        match self {
            Self::Continue => json!({key: dialect.module.continue_word}),
            Self::Cancel { reason } => {
                json!({key: dialect.module.cancel_word, &dialect.module.reason_key: reason})
            }
            Self::Patch { payload } => {
                json!({key: dialect.module.patch_word, &dialect.module.payload_key: payload})
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    pub id: Uuid,
    pub stage: String,
    pub payload: Value,
    pub deadline: Timestamp,
}

pub struct Gate {
    module: Module,
    store: Store,
    actor: String,
    /// Oldest first. With nobody watching it, there is nobody to ask.
    waiting: watch::Sender<Vec<Approval>>,
    answers: Mutex<HashMap<Uuid, oneshot::Sender<Decision>>>,
}

/// Takes an approval off the screen however its request ends.
struct Listed<'a>(&'a Gate, Uuid);

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.answers().remove(&self.1);
        self.0
            .waiting
            .send_modify(|waiting| waiting.retain(|approval| approval.id != self.1));
    }
}

impl Gate {
    pub fn new(module: Module, store: Store, actor: String) -> Self {
        Self {
            module,
            store,
            actor,
            waiting: watch::Sender::default(),
            answers: Mutex::default(),
        }
    }

    fn answers(&self) -> MutexGuard<'_, HashMap<Uuid, oneshot::Sender<Decision>>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn stages(&self) -> Vec<&'static str> {
        STAGES
            .into_iter()
            .filter(|stage| self.module.rules.iter().any(|rule| rule.stage == *stage))
            .collect()
    }

    /// While this is held, "ask" waits for the operator. Dropping it answers all that wait with the default.
    pub fn watch(&self) -> watch::Receiver<Vec<Approval>> {
        self.waiting.subscribe()
    }

    /// False if the request has had its answer already.
    pub fn decide(&self, id: Uuid, decision: Decision) -> bool {
        self.answers()
            .remove(&id)
            .is_some_and(|answer| answer.send(decision).is_ok())
    }

    /// `withdrawn` ends if the kernel stops waiting.
    pub async fn handle(
        &self,
        stage: &str,
        mut payload: Value,
        dialect: &Dialect,
        withdrawn: impl Future<Output = ()>,
    ) -> Decision {
        let mut rules = self.module.rules.iter().zip(1..);
        let Some((rule, number)) =
            rules.find(|(rule, _)| rule.stage == stage && rule.pattern.matches(&payload))
        else {
            return Decision::Continue;
        };
        let target = format!(
            "{stage} {}",
            text::clip(
                &dialect
                    .module
                    .payload_name
                    .text(&payload)
                    .unwrap_or_default(),
                60
            )
        )
        .trim_end()
        .to_owned();
        let (decision, how) = match &rule.decision {
            Ruling::Continue => (Decision::Continue, "by the rule"),
            Ruling::Cancel(reason) => (
                Decision::Cancel {
                    reason: reason.clone(),
                },
                "by the rule",
            ),
            Ruling::Patch(patch) => {
                json::merge(&mut payload, patch);
                (Decision::Patch { payload }, "by the rule")
            }
            Ruling::Ask => self.ask(stage, payload, withdrawn).await,
        };
        self.record(target, decision, format!("rule {number}: {how}"))
            .await
    }

    /// No rule can be tried on it, so it might be what one of them forbids.
    pub async fn handle_unreadable(&self) -> Decision {
        let (decision, how) = self.by_default("the request could not be read");
        self.record("an unreadable request".to_owned(), decision, how.to_owned())
            .await
    }

    fn by_default(&self, why: &'static str) -> (Decision, &'static str) {
        match self.module.unanswered {
            Unanswered::Cancel => (
                Decision::Cancel {
                    reason: format!("This needs an operator's approval, and {why}."),
                },
                why,
            ),
            Unanswered::Continue => (Decision::Continue, why),
        }
    }

    async fn ask(
        &self,
        stage: &str,
        payload: Value,
        withdrawn: impl Future<Output = ()>,
    ) -> (Decision, &'static str) {
        if self.waiting.is_closed() || self.answers().len() >= MOST_WAITING {
            return self.by_default("nobody could be asked");
        }
        let ((answer, mut answered), listed) = (oneshot::channel(), Listed(self, Uuid::new_v4()));
        self.answers().insert(listed.1, answer);
        let deadline = Timestamp::now() + self.module.deadline();
        self.waiting.send_modify(|waiting| {
            waiting.push(Approval {
                id: listed.1,
                stage: stage.to_owned(),
                payload,
                deadline,
            })
        });
        let why = tokio::select! {
            Ok(decision) = &mut answered => return (decision, "by the operator"),
            () = sleep(self.module.deadline()) => "none came in time",
            () = self.waiting.closed() => "the console ended",
            () = withdrawn => WITHDRAWN,
        };
        // An operator who was told that their answer counted must not be overruled by the clock.
        answered.close();
        answered.try_recv().map_or_else(
            |_| self.by_default(why),
            |decision| (decision, "by the operator"),
        )
    }

    /// The payload is not kept: it may be someone else's words.
    async fn record(&self, target: String, decision: Decision, note: String) -> Decision {
        let (action, reason) = match &decision {
            _ if note.ends_with(WITHDRAWN) => ("lapse", note.clone()),
            Decision::Continue => ("allowing", note.clone()),
            Decision::Cancel { reason } => ("denial", reason.clone()),
            Decision::Patch { .. } => ("patch", note.clone()),
        };
        let write = StoredWrite {
            target: WriteTarget::Other(target),
            action: action.to_owned(),
            method: super::lines::HANDLE.to_owned(),
            actor: self.actor.clone(),
            reason,
            ..StoredWrite::default()
        };
        let address = self
            .module
            .socket
            .as_ref()
            .map(|socket| socket.display().to_string())
            .unwrap_or_default();
        tracing::info!(action, note, "gate");
        let entry = OutboxEntry {
            id: 0,
            key: Uuid::new_v4().to_string(),
            state: EntryState::Done,
            connection: "module".to_owned(),
            address,
            write,
            note,
            created: Timestamp::now(),
        };
        let _ = timeout(RECORDING, self.store.add_entry(entry)).await;
        decision
    }
}
