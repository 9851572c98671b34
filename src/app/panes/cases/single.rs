//! A write to one case: what it is aimed at, the questions before its prompt, and the prompt's subject.

use std::{path::PathBuf, sync::Arc};

use serde_json::Value;

use super::{queue::has_changed, view::differences};
use crate::{
    app::{
        keys,
        message::{Flight, Message, Reply, Request, Ticket},
        overlays::{
            form::FormDialog,
            picker::Picker,
            prompt::{Plan, Prompt, Subject},
            question::Question,
        },
        shared::Shared,
        typed::ANSWER,
    },
    clients::eacp::{
        cases::{Action, Candidate, Case},
        set_dialect_entry,
    },
    error::Error,
    files,
    form::Form,
    json,
    outbox::{self, Outcome},
    text,
    widgets::{Line, Role, document, table::Column},
    workflows::{
        Order, Present, Report,
        triage::{self, CaseWrite},
    },
};

/// The agent, case and version of an action. They are fixed when its first dialog opens.
#[derive(Clone)]
pub struct Aim {
    pub agent: usize,
    /// The case as the operator read it, and as it is known now.
    pub read: Arc<Case>,
    pub case: Arc<Case>,
    /// It was in the queue, so its leaving can be seen.
    pub is_queued: bool,
    pub displaced: Option<String>,
}

impl Aim {
    /// Why this action cannot be started.
    pub fn refusal(&self, action: keys::Action, shared: &Shared) -> Option<Error> {
        let (agent, case) = (&shared.agents[self.agent], &self.case);
        let allowed = match action {
            keys::Action::Resolve => case.allows(Action::RESOLVE),
            keys::Action::Resume => case.allows(Action::RESUME),
            keys::Action::Replace => case.allows(Action::REPLACE),
            keys::Action::Correct if case.fields(agent.dialect()).is_empty() => {
                return Some(Error::failed(format!("{} has no fields to correct", case.id)));
            }
            keys::Action::Correct => case.allows(Action::CORRECT),
            _ if self.candidates(shared).is_empty() => {
                return Some(Error::failed(format!("{} has no candidates to select", case.id)));
            }
            _ => true,
        };
        outbox::writable(&agent.connection).err().or_else(|| match case.version {
            None => Some(
                Error::failed(format!("{} has no readable version, so it cannot be acted on", case.id))
                    .next(set_dialect_entry(agent.name(), "case_version")),
            ),
            Some(_) => (!allowed).then(|| Error::failed(format!("The agent does not allow that on {}", case.id))),
        })
    }

    fn candidates(&self, shared: &Shared) -> Vec<Candidate> {
        let mut candidates = self.case.candidates(shared.agents[self.agent].dialect());
        candidates.retain(|candidate| {
            candidate.kind.as_ref().is_none_or(|kind| self.case.allows(&format!("{}{kind}", Action::SELECT)))
        });
        candidates
    }

    pub fn draft_key(&self, action: &str, shared: &Shared) -> String {
        shared.agents[self.agent].draft_key(&self.case.instance_id, &triage::target(&self.case.id), action)
    }

    pub fn prompt(self, action: Action, shared: &mut Shared) {
        let name = if matches!(action, Action::Select { .. }) { Action::SELECT.to_owned() } else { action.name() };
        self.prompt_for(Intent::Ready(action), &name, shared);
    }

    pub fn correct(self, shared: &mut Shared) {
        let agent = &shared.agents[self.agent];
        let title = format!("Correct {} · version {} · {}", self.case.id, self.case.version_text(), agent.name());
        let (form, draft_key) =
            (triage::correction_form(&self.case, agent.dialect()), self.draft_key(Action::CORRECT, shared));
        FormDialog::open(title, Vec::new(), form, draft_key, shared, move |form, shared| {
            triage::correction(form)
                .map(|_| self.clone().prompt_for(Intent::Correction(Box::new(form.clone())), Action::CORRECT, shared))
        });
    }

    fn prompt_for(self, intent: Intent, action: &str, shared: &mut Shared) {
        let subject = Single { draft_key: self.draft_key(action, shared), aim: self, intent, found: None, gone: false };
        let prompt = Prompt::new(subject, shared);
        shared.open(prompt);
    }
}

/// A question that stands between a key and its prompt.
pub enum Asking {
    Candidate(Ticket, Aim, Vec<Candidate>),
    Kind(Ticket, Aim, Value),
    Path(Ticket, Aim),
}

impl Asking {
    pub fn candidate(aim: Aim, shared: &mut Shared) -> Self {
        let candidates = aim.candidates(shared);
        let row = |c: &Candidate| {
            vec![c.kind.clone().unwrap_or_default(), json::plain(&c.id), c.label.clone(), c.score.clone()]
        };
        let rows: Vec<_> = candidates.iter().map(row).collect();
        // A reason that comes back with the draft was typed for one candidate.
        let drafted = shared.draft(&aim.draft_key(Action::SELECT, shared), ANSWER);
        let selected = candidates.iter().position(|candidate| name(candidate) == drafted).unwrap_or(0);
        let column = |title, index: usize| Column::fitting(title, rows.iter().map(|row| &row[index]), 24);
        let columns = vec![column("kind", 0), column("id", 1), Column::flexible("candidate"), column("score", 3)];
        Self::Candidate(
            Picker::table(format!("Select a candidate for {}", aim.case.id), columns, rows)
                .selecting(selected)
                .open(shared),
            aim,
            candidates,
        )
    }

    pub fn document(aim: Aim, fault: Option<&Error>, shared: &mut Shared) -> Self {
        let key = aim.draft_key(Action::REPLACE, shared);
        let complete = shared.keymap.key(keys::Context::Path, keys::Action::Complete);
        let note = fault.map_or(
            Line::muted(format!("The path of the new file, on this machine. {complete} completes it.")),
            Line::error,
        );
        let question =
            Question::new(format!("Replace the document of {}", aim.case.id), note, shared.draft(&key, ANSWER));
        Self::Path(question.for_path().kept_as(&key, ANSWER).open(shared), aim)
    }

    /// Returns the question that is open after this message.
    pub fn receive(self, message: &Message, shared: &mut Shared) -> Option<Self> {
        match (self, message) {
            (Self::Candidate(own, aim, mut candidates), Message::Picked(ticket, index)) if own == *ticket => {
                shared.set_draft(&aim.draft_key(Action::SELECT, shared), ANSWER, name(&candidates[*index]));
                let Candidate { kind, id, .. } = candidates.swap_remove(*index);
                let offered: Vec<_> = aim
                    .case
                    .allowed_actions
                    .iter()
                    .flatten()
                    .filter_map(|name| name.strip_prefix(Action::SELECT))
                    .collect();
                let Some(kind) =
                    kind.or_else(|| offered.first().filter(|_| offered.len() == 1).map(|kind| (*kind).to_owned()))
                else {
                    let note = Line::muted(format!(
                        "The agent does not say. It goes in the route, as select-KIND. {}",
                        offered.join(", ")
                    ));
                    return Some(Self::Kind(
                        Question::new("What kind of candidate is it?", note, "").open(shared),
                        aim,
                        id,
                    ));
                };
                aim.prompt(Action::Select { kind, candidate: id }, shared);
            }
            (Self::Kind(own, aim, candidate), Message::Answered(ticket, kind)) if own == *ticket => {
                aim.prompt(Action::Select { kind: kind.clone(), candidate }, shared);
            }
            // The prompt opens before the file is read, so that keys typed meanwhile are text and not shortcuts.
            (Self::Path(own, aim), Message::Answered(ticket, typed)) if own == *ticket => {
                let reading = shared.ask(Request::Document(files::expand_home(typed)));
                aim.clone().prompt_for(Intent::Reading(reading, typed.into()), Action::REPLACE, shared);
                return Some(Self::Path(reading, aim));
            }
            (Self::Path(own, aim), Message::Reply(ticket, reply)) if own == *ticket => {
                return reply.as_ref().err().map(|error| Self::document(aim, Some(error), shared));
            }
            (unanswered, _) => return Some(unanswered),
        }
        None
    }
}

fn name(candidate: &Candidate) -> String {
    format!("{} {}", candidate.kind.as_deref().unwrap_or_default(), candidate.id)
}

pub enum Intent {
    Ready(Action),
    Reading(Ticket, PathBuf),
    Correction(Box<Form>),
}

struct Single {
    aim: Aim,
    intent: Intent,
    draft_key: String,
    /// The case as it was read after a refusal.
    found: Option<Arc<Case>>,
    gone: bool,
}

impl Single {
    /// The newest that is known of the case. `None` if it has gone.
    fn latest<'a>(&'a self, shared: &'a Shared) -> Option<&'a Arc<Case>> {
        let aim = &self.aim;
        match (aim.is_queued, &self.found) {
            _ if self.gone => None,
            (true, _) => shared.agents[aim.agent]
                .queued(&aim.case.id)
                .map(|listed| if has_changed(&aim.case, listed) { listed } else { &aim.case }),
            (false, found) => Some(found.as_ref().unwrap_or(&aim.case)),
        }
    }

    fn adopt(&mut self, case: Arc<Case>, fields: Value) {
        if let Intent::Correction(form) = &mut self.intent {
            form.rebase(form.schema().clone(), fields);
        }
        self.aim.case = case;
    }

    /// The action as it would be sent now, or why there is none.
    fn action(&self, shared: &Shared) -> Result<Action, String> {
        let (id, dialect) = (&self.aim.case.id, shared.agents[self.aim.agent].dialect());
        let Some(latest) = self.latest(shared) else {
            let status = self.found.as_ref().and_then(|found| found.status.as_ref());
            return Err(status.map_or(format!("{id} has left the queue"), |status| format!("{id} is now {status}")));
        };
        let action = match &self.intent {
            Intent::Ready(action) => action.clone(),
            Intent::Reading(_, path) => return Err(format!("{} is still being read", path.display())),
            Intent::Correction(form) => triage::correction(form).map_err(|error| error.message)?,
        };
        match &action {
            _ if latest.instance_id != self.aim.read.instance_id => {
                Err("the agent at this address is another instance now; select the case again".to_owned())
            }
            _ if !latest.allows(&action.name()) => {
                Err(format!("the agent does not allow {} on {id} now", action.name()))
            }
            Action::Select { candidate, .. }
                if !has_changed(&self.aim.case, latest)
                    && !latest.candidates(dialect).iter().any(|c| c.id == *candidate) =>
            {
                Err(format!("{} is no longer a candidate", json::plain(candidate)))
            }
            _ => Ok(action),
        }
    }
}

impl Subject for Single {
    fn title(&self) -> String {
        let what = match &self.intent {
            Intent::Ready(Action::Resolve) => "Resolve",
            Intent::Ready(Action::Resume) => "Resume",
            Intent::Ready(Action::Select { .. }) => "Select a candidate for",
            Intent::Ready(Action::Replace { .. }) | Intent::Reading(..) => "Replace the document of",
            Intent::Ready(Action::Correct(_)) | Intent::Correction(_) => "Correct",
        };
        format!("{what} {}", self.aim.case.id)
    }

    fn draft_key(&self) -> &str {
        &self.draft_key
    }

    fn target(&self, _: &Shared) -> Option<(usize, String)> {
        Some((self.aim.agent, triage::target(&self.aim.case.id)))
    }

    fn has_news(&self) -> bool {
        has_changed(&self.aim.read, &self.aim.case) || self.aim.displaced.is_some()
    }

    fn describe(&self, shared: &Shared) -> Vec<Line> {
        let Aim { agent, read, case, displaced, .. } = &self.aim;
        let (state, warning) = (&shared.agents[*agent], |text: String| Line::new(Role::Warning, text));
        let mut facts = vec![
            ("agent", state.described(&case.instance_id)),
            ("case", format!("{} · {}", case.id, text::clip(&case.title, 200))),
            ("expected_version", case.version_text()),
            ("actor", shared.config.actor.clone()),
        ];
        facts.extend(match &self.intent {
            Intent::Ready(Action::Select { kind, candidate }) => {
                let is_it = |c: &Candidate| c.id == *candidate && c.kind.as_ref().is_none_or(|own| own == kind);
                let label = case.candidates(state.dialect()).into_iter().find(is_it).map(|c| c.label);
                Some(("candidate", format!("{kind} {} · {}", json::plain(candidate), label.unwrap_or_default())))
            }
            Intent::Ready(Action::Replace { name, bytes }) => {
                Some(("file", format!("{name} · {}", text::size(bytes.len() as u64))))
            }
            Intent::Reading(_, path) => Some(("file", format!("reading {}…", path.display()))),
            _ => None,
        });
        let mut lines = document::labelled(facts);
        lines.extend(displaced.iter().map(|gone| {
            warning(format!("! {gone}, which you had selected, has left the queue. This is {}.", case.id))
        }));
        if let Intent::Correction(form) = &self.intent {
            lines.extend(
                form.clashes()
                    .iter()
                    .map(|clash| warning(format!("! Someone else changed {} too. Yours replaces theirs.", clash.path))),
            );
            lines.push(Line::new(Role::Title, "Your changes:"));
            lines.extend(document::changes(&form.shown_changes()));
        } else if shared.has_edits(&self.aim.draft_key(Action::CORRECT, shared)) {
            lines.push(warning(
                "! You have corrections to this case that are not sent, and this does not send them.".to_owned(),
            ));
        }
        // While our own write is on its way, a change is most likely that write.
        let is_sending = shared.is_sending(*agent, &triage::target(&case.id));
        let newest = if is_sending { case } else { self.latest(shared).or(self.found.as_ref()).unwrap_or(case) };
        if has_changed(read, newest) {
            lines.push(warning(format!("! {} has changed since you read it:", case.id)));
            lines.extend(differences(read, newest));
        }
        lines
    }

    fn plan(&mut self, reason: &str, shared: &mut Shared) -> Plan {
        let action = match self.action(shared) {
            Ok(action) => action,
            Err(why) => return Plan::Refuse(why),
        };
        if let Some(latest) = self.latest(shared).filter(|latest| has_changed(&self.aim.case, latest)).cloned() {
            let fields = latest.fields(shared.agents[self.aim.agent].dialect());
            self.adopt(latest, fields.into());
            return Plan::AskAgain;
        }
        let case = &self.aim.case;
        let Some(version) = case.version.clone() else {
            return Plan::Refuse(format!("{} has no readable version", case.id));
        };
        let (actor, draft) = (shared.config.actor.clone(), Some(self.draft_key.clone()));
        let write = CaseWrite {
            instance_id: case.instance_id.clone(),
            case_id: case.id.clone(),
            version,
            action,
            actor,
            reason: reason.to_owned(),
            draft,
        };
        Plan::Send(vec![(self.aim.agent, Order::Case(write))])
    }

    fn take_report(&mut self, _: &Flight, report: &Report, shared: &mut Shared) {
        match &report.present {
            Some(Ok(Present::Case(case))) => {
                self.found = Some(case.clone());
                if matches!(report.outcome, Outcome::Conflict(_)) {
                    self.adopt(case.clone(), case.fields(shared.agents[self.aim.agent].dialect()).into());
                }
            }
            Some(Err(error)) => self.gone = error.status() == Some(404),
            _ => {}
        }
    }

    fn receive(&mut self, message: &Message, _: &mut Shared) -> bool {
        match (message, &self.intent) {
            (Message::Reply(ticket, reply), Intent::Reading(own, _)) if ticket == own => match reply {
                Ok(Reply::Document(action)) => self.intent = Intent::Ready(action.clone()),
                _ => return true,
            },
            _ => {}
        }
        false
    }

    fn obstacle(&self, shared: &Shared) -> Option<String> {
        self.action(shared).err().filter(|_| !matches!(self.intent, Intent::Reading(..)))
    }
}
