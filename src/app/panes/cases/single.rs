//! The prompt's subject for a write to one case.

use std::{path::PathBuf, sync::Arc};

use serde_json::Value;

use super::{action_lines, aim::CaseTarget, queue::has_changed, view::differences};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::write_prompt::{SubmitDecision, WriteIntent},
        message::{PendingWrite, Reply, RequestId},
        state::State,
    },
    error::ErrorKind,
    form::Form,
    json,
    model::{
        case::{ActionKind, Candidate, Case, CaseWrite, ChosenAction},
        draft::DraftKey,
        ids::ConnectionId,
        write::WriteTarget,
    },
    outbox::Outcome,
    text,
    widgets::{Line, Role, document},
    workflows::{TargetState, WriteRequest, WriteResult, triage},
};

/// What the operator means to do with the case.
pub enum Intent {
    Ready(ChosenAction),
    /// An answer from a form, which is shown with its secrets masked.
    FormAnswer {
        action: ChosenAction,
        masked: Value,
    },
    /// A replacement whose file is being read.
    Reading(RequestId, PathBuf),
    Correction(Box<Form>),
}

impl Intent {
    fn kind(&self) -> ActionKind {
        match self {
            Self::Ready(action) | Self::FormAnswer { action, .. } => action.kind(),
            Self::Reading(..) => ActionKind::Replace,
            Self::Correction(_) => ActionKind::Correct,
        }
    }
}

/// One action on one case.
pub struct Single {
    aim: CaseTarget,
    intent: Intent,
    draft_key: DraftKey,
    /// The case as it was read after a refusal.
    found: Option<Arc<Case>>,
    gone: bool,
    /// The key of another console's claim, which the last attempt met.
    met_claim: Option<String>,
    overruled_claim: Option<String>,
}

impl Single {
    pub fn new(aim: CaseTarget, intent: Intent, state: &State) -> Self {
        let draft_key = aim.draft_key(intent.kind(), state);

        Self {
            aim,
            intent,
            draft_key,
            found: None,
            gone: false,
            met_claim: None,
            overruled_claim: None,
        }
    }

    /// The newest that is known of the case. `None` if it has gone.
    fn latest<'a>(&'a self, state: &'a State) -> Option<&'a Arc<Case>> {
        let aim = &self.aim;
        match (aim.is_queued, &self.found) {
            _ if self.gone => None,
            (true, _) => state.agents[aim.agent].queued(&aim.case.id).map(|listed| {
                if has_changed(&aim.case, listed) {
                    listed
                } else {
                    &aim.case
                }
            }),
            (false, found) => Some(found.as_ref().unwrap_or(&aim.case)),
        }
    }

    fn adopt(&mut self, case: Arc<Case>) {
        if let Intent::Correction(form) = &mut self.intent {
            form.rebase(form.schema().clone(), case.correctable_fields());
        }
        self.aim.case = case;
    }

    /// The action as it would be sent now, or why there is none.
    fn action(&self, state: &State) -> Result<ChosenAction, String> {
        let id = &self.aim.case.label;
        let Some(latest) = self.latest(state) else {
            let status = self.found.as_ref().and_then(|found| found.status.as_ref());
            return Err(status.map_or(format!("{id} has left the queue"), |status| {
                format!("{id} is now {status}")
            }));
        };
        let action = match &self.intent {
            Intent::Ready(action) | Intent::FormAnswer { action, .. } => action.clone(),
            Intent::Reading(_, path) => {
                return Err(format!("{} is still being read", path.display()));
            }
            Intent::Correction(form) => triage::correction(form).map_err(|error| error.message)?,
        };
        match &action {
            _ if latest.instance_id != self.aim.read.instance_id => Err(
                "the agent at this address is another instance now; select the case again"
                    .to_owned(),
            ),
            _ if !latest.allows(&action) => Err(format!(
                "the agent does not allow {} on {id} now",
                action.name()
            )),
            ChosenAction::Select { candidate, .. }
                if !has_changed(&self.aim.case, latest)
                    && !latest.candidates().iter().any(|c| c.id == *candidate) =>
            {
                Err(format!(
                    "{} is no longer a candidate",
                    json::plain(candidate)
                ))
            }
            _ => Ok(action),
        }
    }
}

impl WriteIntent for Single {
    fn title(&self) -> String {
        self.aim.title(self.intent.kind())
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((self.aim.agent.into(), self.aim.case.target()))
    }

    fn has_news(&self) -> bool {
        has_changed(&self.aim.read, &self.aim.case) || self.aim.displaced.is_some()
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let CaseTarget {
            agent,
            read,
            case,
            displaced,
            ..
        } = &self.aim;
        let (agent_state, warning) = (&state.agents[*agent], |text: String| {
            Line::new(Role::Warning, text)
        });
        let mut facts = vec![
            ("agent", agent_state.described(&case.instance_id)),
            (
                "case",
                format!("{} · {}", case.label, text::clip(&case.title, 200)),
            ),
            ("expected_version", case.version_text()),
            ("actor", state.config.actor.clone()),
        ];
        facts.extend(match &self.intent {
            Intent::Ready(ChosenAction::Select { kind, candidate }) => {
                let is_it = |c: &&Candidate| {
                    c.id == *candidate && c.kind.as_ref().is_none_or(|own| own == kind)
                };
                let label = case
                    .candidates()
                    .iter()
                    .find(is_it)
                    .map(|c| c.label.clone());
                Some((
                    "candidate",
                    format!(
                        "{kind} {} · {}",
                        json::plain(candidate),
                        label.unwrap_or_default()
                    ),
                ))
            }
            Intent::Ready(ChosenAction::Replace { name, bytes }) => Some((
                "file",
                format!("{name} · {}", text::size(bytes.len() as u64)),
            )),
            Intent::Reading(_, path) => Some(("file", format!("reading {}…", path.display()))),
            _ => None,
        });
        let mut lines = document::labelled(facts);
        lines.extend(displaced.iter().map(|gone| {
            warning(format!(
                "! {gone}, which you had selected, has left the queue. This is {}.",
                case.label
            ))
        }));

        let caution = case
            .action(self.intent.kind())
            .and_then(|action| action.caution);
        for text in case.detail.warning.as_deref().into_iter().chain(caution) {
            lines.push(warning(format!("! {text}.")));
        }
        match &self.intent {
            Intent::Ready(action) => lines.extend(action_lines::of(action, case)),
            Intent::FormAnswer { masked, .. } => {
                lines.push(Line::new(Role::Title, "Your answer:"));
                lines.extend(document::fields(masked));
            }
            _ => {}
        }

        if let Intent::Correction(form) = &self.intent {
            lines.extend(form.clashes().iter().map(|clash| {
                warning(format!(
                    "! Someone else changed {} too. Yours replaces theirs.",
                    clash.path
                ))
            }));
            lines.push(Line::new(Role::Title, "Your changes:"));
            lines.extend(document::changes(&form.shown_changes()));
        } else if self.intent.kind() != ActionKind::Correct
            && state
                .drafts
                .has_edits(&self.aim.draft_key(ActionKind::Correct, state))
        {
            lines.push(warning(
                "! You have corrections to this case that are not sent, and this does not send them.".to_owned(),
            ));
        }
        // While our own write is on its way, a change is most likely that write.
        let is_sending = state.outbox.is_sending(*agent, &case.target());
        let newest = if is_sending {
            case
        } else {
            self.latest(state).or(self.found.as_ref()).unwrap_or(case)
        };
        if has_changed(read, newest) {
            lines.push(warning(format!(
                "! {} has changed since you read it:",
                case.label
            )));
            lines.extend(differences(read, newest));
        }
        lines
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        let action = match self.action(&cx.state) {
            Ok(action) => action,
            Err(why) => return SubmitDecision::Refuse(why),
        };
        if let Some(latest) = self
            .latest(&cx.state)
            .filter(|latest| has_changed(&self.aim.case, latest))
            .cloned()
        {
            self.adopt(latest);
            return SubmitDecision::AskAgain;
        }
        let case = &self.aim.case;
        let Some(mut write) = CaseWrite::against(case, action, &cx.state.config.actor, reason)
        else {
            return SubmitDecision::Refuse(format!("{} has no readable version", case.label));
        };

        write.draft = Some(self.draft_key.clone());
        write.overruled_claim.clone_from(&self.overruled_claim);
        SubmitDecision::Send(vec![(self.aim.agent.into(), WriteRequest::Case(write))])
    }

    fn is_claimed(&self) -> bool {
        self.met_claim.is_some()
    }

    fn overrule_claim(&mut self) {
        self.overruled_claim = self.met_claim.take();
    }

    fn on_write_result(&mut self, _: &PendingWrite, report: &WriteResult, _: &mut Context) {
        self.met_claim = match &report.outcome {
            Outcome::Conflict(error) if let ErrorKind::Claimed(key) = &error.kind => {
                Some(key.clone())
            }
            _ => None,
        };

        match &report.target_state {
            Some(Ok(TargetState::Case(case))) => {
                self.found = Some(case.clone());
                if matches!(report.outcome, Outcome::Conflict(_)) {
                    self.adopt(case.clone());
                }
            }
            Some(Err(error)) => self.gone = error.status() == Some(404) || error.is_conflict(),
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) -> bool {
        match (broadcast, &self.intent) {
            (Broadcast::OldReply(ticket, reply), Intent::Reading(own, _)) if ticket == own => {
                match reply {
                    Ok(Reply::Document(action)) => self.intent = Intent::Ready(action.clone()),
                    _ => return true,
                }
            }
            _ => {}
        }
        false
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        self.action(state)
            .err()
            .filter(|_| !matches!(self.intent, Intent::Reading(..)))
    }
}
