//! Decides whether the kernel may go ahead with a step, by the rules or by asking the operator.
//!
//! The kernel treats silence as consent, so every request gets a decision.

use std::{
    collections::{BTreeSet, HashMap},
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

use super::{GATE_METHOD, gated_call::GatedCall};
use crate::{
    clock,
    config::{
        Dialect,
        module::{DefaultDecision, ModuleConfig, RuleDecision, STAGES, TOOL_CALL_STAGE},
    },
    json,
    model::write::{StoredWrite, WriteTarget},
    outbox::{EntryState, OutboxEntry},
    store::Store,
    text,
};

const MAX_WAITING_APPROVALS: usize = 100;
/// How much of a payload's name is recorded in the history.
const RECORDED_NAME_WIDTH: usize = 60;
/// How long a decision waits for its history entry to be stored. A busy database must not delay the
/// reply to the kernel. After this timeout the entry is still stored, only later.
const RECORD_TIMEOUT: Duration = Duration::from_millis(200);

/// What the kernel is told to do with a step.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Continue,
    Cancel {
        reason: String,
    },
    /// Continue, with this payload instead of the original.
    Patch {
        payload: Value,
    },
}

impl Decision {
    pub fn into_reply(self, dialect: &Dialect) -> Value {
        let names = &dialect.module;

        match self {
            Self::Continue => json!({&names.decision_key: names.continue_word}),
            Self::Cancel { reason } => {
                json!({&names.decision_key: names.cancel_word, &names.reason_key: reason})
            }
            Self::Patch { payload } => {
                json!({&names.decision_key: names.patch_word, &names.payload_key: payload})
            }
        }
    }
}

/// A step that is waiting for the operator's decision.
#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    pub id: Uuid,
    /// The kind of step, such as `tool.call`.
    pub stage: String,
    pub payload: Value,
    /// The payload in parts, if the step is a tool call.
    pub call: Option<GatedCall>,
    /// When the gate stops waiting and gives the default decision, by the steady clock.
    pub deadline: Timestamp,
}

/// A decision, and how the gate came to it.
struct GateOutcome {
    decision: Decision,
    cause: DecisionCause,
}

/// Why the gate gave a decision. All but the first three lead to the default decision.
#[derive(Clone, Copy, PartialEq)]
enum DecisionCause {
    Rule,
    Operator,
    AllowedTool,
    UnreadableRequest,
    NobodyToAsk,
    DeadlinePassed,
    ConsoleEnded,
    Withdrawn,
}

impl DecisionCause {
    /// The words for the history's note, and for the reason of a default denial.
    fn describe(self) -> &'static str {
        match self {
            Self::Rule => "by the rule",
            Self::Operator => "by the operator",
            Self::AllowedTool => "the operator has allowed this tool until the console quits",
            Self::UnreadableRequest => "the request could not be read",
            Self::NobodyToAsk => "nobody could be asked",
            Self::DeadlinePassed => "none came in time",
            Self::ConsoleEnded => "the console ended",
            Self::Withdrawn => "the kernel stopped waiting, so it has probably gone ahead",
        }
    }
}

/// The configured rules, and the approvals that are waiting.
pub struct Gate {
    config: ModuleConfig,
    store: Store,
    actor: String,
    /// The waiting approvals, oldest first. If this has no receiver, there is no operator to ask.
    approvals: watch::Sender<Vec<Approval>>,
    /// Where to send the operator's decision on each waiting approval, by the approval's id.
    decision_senders: Mutex<HashMap<Uuid, oneshot::Sender<Decision>>>,
    /// The tools that an "ask" rule lets through without asking. They are never stored.
    allowed_tools: watch::Sender<BTreeSet<String>>,
}

impl Gate {
    pub fn new(config: ModuleConfig, store: Store, actor: String) -> Self {
        Self {
            config,
            store,
            actor,
            approvals: watch::Sender::default(),
            decision_senders: Mutex::default(),
            allowed_tools: watch::Sender::default(),
        }
    }

    /// The stages that have at least one rule.
    pub fn stages(&self) -> Vec<&'static str> {
        STAGES
            .into_iter()
            .filter(|stage| self.config.rules.iter().any(|rule| rule.stage == *stage))
            .collect()
    }

    /// Watches the waiting approvals. An "ask" rule waits for the operator only while a receiver
    /// exists. When the last one is dropped, every waiting approval gets the default decision.
    pub fn watch(&self) -> watch::Receiver<Vec<Approval>> {
        self.approvals.subscribe()
    }

    /// Gives the operator's decision. Returns false if the approval has already been decided.
    pub fn decide(&self, approval_id: Uuid, decision: Decision) -> bool {
        let mut senders = self.lock_decision_senders();
        let Some(sender) = senders.remove(&approval_id) else {
            return false;
        };

        sender.send(decision).is_ok()
    }

    pub fn watch_allowed_tools(&self) -> watch::Receiver<BTreeSet<String>> {
        self.allowed_tools.subscribe()
    }

    /// Stops asking about this tool for the rest of the run. Its waiting calls go ahead too.
    pub async fn allow_tool(&self, tool: &str) {
        let is_new = self
            .allowed_tools
            .send_if_modified(|tools| tools.insert(tool.to_owned()));

        if is_new {
            let note = "by the operator: every call of this tool, until the console quits";
            self.record_permission("permission", tool, note).await;
        }
    }

    /// Asks about this tool again.
    pub async fn revoke_tool(&self, tool: &str) {
        let was_allowed = self
            .allowed_tools
            .send_if_modified(|tools| tools.remove(tool));

        if was_allowed {
            let note = "by the operator: calls of this tool need approval again";
            self.record_permission("revocation", tool, note).await;
        }
    }

    /// Decides a request by the first rule that matches it. `withdrawn` finishes if the kernel
    /// stops waiting.
    pub async fn on_request(
        &self,
        stage: &str,
        mut payload: Value,
        dialect: &Dialect,
        withdrawn: impl Future<Output = ()>,
    ) -> Decision {
        let rules = &self.config.rules;
        let first_match = rules
            .iter()
            .position(|rule| rule.stage == stage && rule.pattern.matches(&payload));
        let Some(index) = first_match else {
            return Decision::Continue;
        };

        let target = describe_step(stage, &payload, dialect);
        let by_rule = |decision| GateOutcome {
            decision,
            cause: DecisionCause::Rule,
        };
        let outcome = match &rules[index].decision {
            RuleDecision::Continue => by_rule(Decision::Continue),
            RuleDecision::Cancel(reason) => by_rule(Decision::Cancel {
                reason: reason.clone(),
            }),
            RuleDecision::Patch(patch) => {
                json::merge(&mut payload, patch);
                by_rule(Decision::Patch { payload })
            }
            RuleDecision::Ask => {
                let approval = Approval {
                    id: Uuid::new_v4(),
                    stage: stage.to_owned(),
                    call: GatedCall::read(stage, &payload, dialect),
                    payload,
                    deadline: clock::steady_now() + self.config.deadline(),
                };
                self.ask_operator(approval, withdrawn).await
            }
        };

        let note = format!("rule {}: {}", index + 1, outcome.cause.describe());
        self.record(target, &outcome, note).await;

        outcome.decision
    }

    /// Gives the default decision. A request that cannot be read cannot be compared with the rules,
    /// and it might be one that they forbid.
    pub async fn on_unreadable_request(&self) -> Decision {
        let outcome = self.default_outcome(DecisionCause::UnreadableRequest);

        let target = "an unreadable request".to_owned();
        let note = outcome.cause.describe().to_owned();
        self.record(target, &outcome, note).await;

        outcome.decision
    }

    fn default_outcome(&self, cause: DecisionCause) -> GateOutcome {
        let explanation = cause.describe();
        let decision = match self.config.unanswered {
            DefaultDecision::Continue => Decision::Continue,
            DefaultDecision::Cancel => Decision::Cancel {
                reason: format!("This needs an operator's approval, and {explanation}."),
            },
        };

        GateOutcome { decision, cause }
    }

    async fn ask_operator(
        &self,
        approval: Approval,
        withdrawn: impl Future<Output = ()>,
    ) -> GateOutcome {
        let tool = approval.call.as_ref().map(|call| call.tool.clone());
        let has_tool =
            |tools: &BTreeSet<String>| tool.as_ref().is_some_and(|tool| tools.contains(tool));
        let as_allowed_tool = GateOutcome {
            decision: Decision::Continue,
            cause: DecisionCause::AllowedTool,
        };

        let mut allowed_tools = self.watch_allowed_tools();
        if has_tool(&allowed_tools.borrow()) {
            return as_allowed_tool;
        }

        let is_full = self.lock_decision_senders().len() >= MAX_WAITING_APPROVALS;
        if is_full || self.approvals.is_closed() {
            return self.default_outcome(DecisionCause::NobodyToAsk);
        }

        let (sender, mut receiver) = oneshot::channel();
        let _guard = self.add_approval(approval, sender);

        let by_operator = |decision| GateOutcome {
            decision,
            cause: DecisionCause::Operator,
        };
        let cause = tokio::select! {
            Ok(decision) = &mut receiver => return by_operator(decision),
            _ = allowed_tools.wait_for(has_tool) => DecisionCause::AllowedTool,
            () = sleep(self.config.deadline()) => DecisionCause::DeadlinePassed,
            () = self.approvals.closed() => DecisionCause::ConsoleEnded,
            () = withdrawn => DecisionCause::Withdrawn,
        };

        // The operator may have decided at this very moment, and been told that the decision
        // counts. So refuse any later decision first, and then look once more.
        receiver.close();
        match receiver.try_recv() {
            Ok(decision) => by_operator(decision),
            Err(_) if cause == DecisionCause::AllowedTool => as_allowed_tool,
            Err(_) => self.default_outcome(cause),
        }
    }

    /// Shows an approval to the operator until the returned guard is dropped.
    fn add_approval(
        &self,
        approval: Approval,
        sender: oneshot::Sender<Decision>,
    ) -> ApprovalGuard<'_> {
        let id = approval.id;

        self.lock_decision_senders().insert(id, sender);
        self.approvals.send_modify(|waiting| waiting.push(approval));

        ApprovalGuard { gate: self, id }
    }

    fn lock_decision_senders(&self) -> MutexGuard<'_, HashMap<Uuid, oneshot::Sender<Decision>>> {
        self.decision_senders
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a decision to the operator's history. The payload is not stored, because it may hold
    /// another person's words.
    async fn record(&self, target: String, outcome: &GateOutcome, note: String) {
        let (action, reason) = match &outcome.decision {
            _ if outcome.cause == DecisionCause::Withdrawn => ("lapse", &note),
            Decision::Continue => ("allowing", &note),
            Decision::Cancel { reason } => ("denial", reason),
            Decision::Patch { .. } => ("patch", &note),
        };

        self.add_to_history(action, target, reason, &note).await;
    }

    async fn record_permission(&self, action: &str, tool: &str, note: &str) {
        let tool = text::clip(tool, RECORDED_NAME_WIDTH);
        let target = format!("{TOOL_CALL_STAGE} {tool}");

        self.add_to_history(action, target, note, note).await;
    }

    async fn add_to_history(&self, action: &str, target: String, reason: &str, note: &str) {
        tracing::info!(action, note, "gate");

        let write = StoredWrite {
            target: WriteTarget::Other(target),
            action: action.to_owned(),
            method: GATE_METHOD.to_owned(),
            actor: self.actor.clone(),
            reason: reason.to_owned(),
            ..StoredWrite::default()
        };
        let address = match &self.config.socket {
            Some(path) => path.display().to_string(),
            None => String::new(),
        };
        let entry = OutboxEntry {
            // The store assigns the id.
            id: 0,
            key: Uuid::new_v4().to_string(),
            state: EntryState::Done,
            connection: "module".to_owned(),
            address,
            write,
            last_answer: note.to_owned(),
            created: Timestamp::now(),
        };

        // The kernel needs its reply even if the entry cannot be stored.
        let _ = timeout(RECORD_TIMEOUT, self.store.add_entry(entry)).await;
    }
}

/// Removes an approval from the gate when it is dropped, however the approval's request ends.
struct ApprovalGuard<'a> {
    gate: &'a Gate,
    id: Uuid,
}

impl Drop for ApprovalGuard<'_> {
    fn drop(&mut self) {
        self.gate.lock_decision_senders().remove(&self.id);
        self.gate
            .approvals
            .send_modify(|waiting| waiting.retain(|approval| approval.id != self.id));
    }
}

/// The stage, and the payload's name if it has one. For example, "tool.call shell".
fn describe_step(stage: &str, payload: &Value, dialect: &Dialect) -> String {
    let name = dialect.module.payload_name.text(payload);
    let name = name.unwrap_or_default();
    let description = format!("{stage} {}", text::clip(&name, RECORDED_NAME_WIDTH));

    description.trim_end().to_owned()
}
