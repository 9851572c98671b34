//! The state that all panes and dialogs share, and their way of asking for things.

use std::{collections::VecDeque, sync::Arc};

use jiff::{Timestamp, tz::TimeZone};

use super::{
    agent_state::{AgentState, Remote},
    keymap::Keymap,
    keys::{Action, KeyContext},
    layer::Component,
    message::{Effect, PendingWrite, Message, Request, Task, RequestId},
    scrollback::Scrollback,
    tab::Tab,
    typed::Typed,
};
use crate::{
    assistant::module::gate::Approval,
    config::{Config, Connection},
    error::{Error, Result},
    model::{
        draft::DraftKey,
        event::{FeedUpdate, EventRecord},
        ids::{AgentId, ByAgent, ConnectionId},
        write::WriteTarget,
    },
    outbox::{OutboxRow, Outcome, EntryState},
    store::operations::TrackedOperation,
    text,
    widgets::{Line, Role},
    workflows::{TargetState, WriteResult, hall::Inbox, watch},
};

pub struct Notice {
    pub line: Line,
    pub since: Timestamp,
    pub weight: Weight,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    /// Goes at the next key, or by itself.
    Passing,
    /// Goes at the next key.
    Answer,
    /// Came unasked, perhaps while the operator was typing. Goes at a key once there has been time to read it.
    Alarm,
}

pub struct Shared {
    pub config: Arc<Config>,
    pub keymap: Keymap,
    pub now: Timestamp,
    pub zone: TimeZone,
    /// How many frames have been begun.
    pub frame: u64,
    pub agents: ByAgent<AgentState>,
    /// The agent that the tabs about one agent show.
    pub current_agent: AgentId,
    pub inbox: Remote<Inbox>,
    /// More events wait at the hall behind those that were fetched.
    pub hall_has_more: bool,
    /// How many cards are waiting, and whether a turn is running.
    pub chat_badge: (usize, bool),
    pub approvals: Vec<Approval>,
    pub module_fault: Option<Error>,
    pub events: Scrollback,
    pub outbox: Vec<OutboxRow>,
    pub flights: Vec<PendingWrite>,
    pub typed: Typed,
    /// Set by a prompt that shows an outcome in place, so that the status line does not repeat it.
    pub outcome_is_shown: bool,
    pub notice: Option<Notice>,
    pub last_copied: Option<String>,
    pub effects: Vec<Effect>,
    pub(super) opening: Vec<Box<dyn Component>>,
    pub(super) posted: VecDeque<Message>,
    tickets: u64,
}

impl Shared {
    pub fn new(config: Arc<Config>, keymap: Keymap, now: Timestamp, zone: TimeZone) -> Self {
        Self {
            agents: config.agents.iter().cloned().map(AgentState::new).collect(),
            events: Scrollback::new(&config),
            config,
            keymap,
            now,
            zone,
            frame: 0,
            current_agent: AgentId::FIRST,
            inbox: Remote::default(),
            hall_has_more: false,
            chat_badge: (0, false),
            approvals: Vec::new(),
            module_fault: None,
            outbox: Vec::new(),
            flights: Vec::new(),
            typed: Typed::default(),
            outcome_is_shown: false,
            notice: None,
            last_copied: None,
            effects: Vec::new(),
            opening: Vec::new(),
            posted: VecDeque::new(),
            tickets: 0,
        }
    }

    pub fn new_request_id(&mut self) -> RequestId {
        self.tickets += 1;
        RequestId(self.tickets)
    }

    pub fn run(&mut self, task: Task) {
        self.effects.push(Effect::Task(task));
    }

    pub fn ask(&mut self, request: Request) -> RequestId {
        let ticket = self.new_request_id();
        self.run(Task::Ask(ticket, request));
        ticket
    }

    pub fn open(&mut self, dialog: impl Component + 'static) {
        self.opening.push(Box::new(dialog));
    }

    pub fn post(&mut self, message: Message) {
        self.posted.push_back(message);
    }

    pub fn info(&mut self, text: impl Into<String>) {
        self.notify(Line::plain(text), Weight::Passing);
    }

    pub fn alert(&mut self, error: &Error) {
        let others = if self.has_alarm() {
            format!(" ({} lists the earlier failures)", self.keymap.outbox())
        } else {
            String::new()
        };
        self.notify(Line::error(error).and(Role::Muted, others), Weight::Alarm);
    }

    fn has_alarm(&self) -> bool {
        self.notice.as_ref().is_some_and(|notice| notice.weight == Weight::Alarm)
    }

    fn notify(&mut self, line: Line, weight: Weight) {
        self.notice = Some(Notice { line, since: self.now, weight });
    }

    pub fn error(&mut self, error: &Error) {
        self.notify(Line::error(error), Weight::Answer);
    }

    pub fn report(&mut self, result: &Result<String>) {
        match result {
            Ok(text) if text.is_empty() => {}
            Ok(text) => self.notify(Line::new(Role::Good, text), Weight::Answer),
            Err(error) => self.notify(Line::error(error), Weight::Alarm),
        }
    }

    pub fn copy(&mut self, copied: String) {
        // The terminal does not say whether it took the text, so neither do we.
        let characters = text::count(copied.chars().count(), "character");
        let key = self.keymap.key(KeyContext::Console, Action::Unframed);
        self.info(format!("Copy: {characters} sent to the terminal. If the clipboard is empty, {key} shows the text"));
        self.last_copied = Some(copied.clone());
        self.effects.push(Effect::Copy(copied));
    }

    /// Those that take writes: the agents in order, then the hall.
    pub fn connections(&self) -> impl Iterator<Item = &Connection> {
        self.config.agents.iter().chain(&self.config.hall)
    }

    /// Whether Eva may read this agent's data.
    pub fn is_shared(&self, agent: &str) -> bool {
        self.config.eva.as_ref().is_some_and(|eva| eva.shared_agents.iter().any(|name| name == agent))
    }

    /// Goes to Eva's field with the start of a question in it. `detail` is left out unless the agent's data is shared.
    pub fn ask_eva_about(&mut self, agent: AgentId, subject: &str, detail: &str) {
        let name = self.agents[agent].name();
        let detail = if self.is_shared(name) && !detail.is_empty() {
            format!(" ({})", text::clip(detail, 200))
        } else {
            String::new()
        };
        let opening = text::safe(&format!("About {subject} of {name}{detail}: ")).into_owned();
        self.post(Message::TabShown(Tab::Eva));
        self.post(Message::AskAbout(opening));
    }

    pub fn is_sending(&self, connection: impl Into<ConnectionId>, target: &WriteTarget) -> bool {
        let connection = connection.into();

        self.flights.iter().any(|flight| flight.connection == connection && flight.target == *target)
    }

    /// An earlier write to the target, from any console, whose outcome is not known.
    pub fn open_write(&self, connection: impl Into<ConnectionId>, target: &WriteTarget) -> Option<&OutboxRow> {
        let connection = connection.into().in_config(&self.config)?;
        // An upload is found again by listing, so it stands in nothing's way.
        self.outbox
            .iter()
            .find(|listed| listed.is_open_for(connection, target) && listed.entry.write.action != "upload")
    }

    pub fn unknown_writes(&self) -> usize {
        self.outbox.iter().filter(|listed| listed.entry.state == EntryState::Unknown && !listed.being_sent).count()
    }

    /// Takes what concerns everyone from a message, before the layers hear it.
    pub(super) fn absorb(&mut self, message: &mut Message) {
        match message {
            Message::Restored(Ok((drafts, reasons))) => {
                self.typed.restore(std::mem::take(drafts), std::mem::take(reasons))
            }
            Message::Restored(Err(error)) => {
                self.alert(&error.clone().with_hint("Until that is mended, nothing can be sent"))
            }
            Message::Watch(agent, update) => self.absorb_update(*agent, update),
            Message::Outbox(listed) => self.outbox = std::mem::take(listed),
            Message::Written(flight, report) => self.absorb_outcome(flight, report),
            Message::Inbox(inbox) => self.inbox.value = Some(inbox.clone()),
            Message::Polled(Ok(has_more)) => (self.inbox.error, self.hall_has_more) = (None, *has_more),
            Message::Polled(Err(error)) => self.inbox.error = Some(error.clone()),
            Message::Notice(result) => self.report(result),
            Message::Approvals(approvals) => {
                let has_new = approvals.iter().any(|new| self.approvals.iter().all(|old| old.id != new.id));
                self.effects.extend((has_new && self.config.bell).then_some(Effect::Bell));
                for old in std::mem::replace(&mut self.approvals, std::mem::take(approvals)) {
                    if !self.approvals.contains(&old) {
                        if old.deadline <= self.now {
                            self.alert(&Error::failed(format!(
                                "An approval of {} lapsed with no answer from you",
                                old.stage
                            )));
                        }
                        self.set_edits(&DraftKey::approval(old.id), Vec::new());
                    }
                }
            }
            Message::Module(fault) => {
                fault.iter().for_each(|fault| self.alert(fault));
                self.module_fault = fault.take();
            }
            Message::Operations(agent, operations) => self.absorb_operations(*agent, operations),
            _ => {}
        }
    }

    /// Says so when one ends, whatever tab is open.
    fn absorb_operations(&mut self, agent: AgentId, operations: &Result<Vec<TrackedOperation>>) {
        let old = self.agents[agent].operations.value.clone();
        let was_running = |new: &&TrackedOperation| {
            old.as_ref().is_some_and(|old| old.iter().all(|old| old.write != new.write || old.has_succeeded.is_none()))
        };
        for ended in operations.iter().flatten().filter(was_running) {
            let said = format!("The {} on {} has ended: {}", ended.target, self.agents[agent].name(), ended.status);
            match ended.has_succeeded {
                Some(true) if !self.has_alarm() => self.report(&Ok(said)),
                Some(false) => self.alert(&Error::failed(said).with_hint("The Work tab has its details")),
                _ => {}
            }
        }
        self.agents[agent].operations.set(operations.clone());
    }

    fn absorb_update(&mut self, index: AgentId, update: &mut watch::AgentUpdate) {
        let agent = &mut self.agents[index];
        match update {
            watch::AgentUpdate::Info(result) => agent.info.set(result.clone()),
            watch::AgentUpdate::Readiness(result) => agent.readiness.set(result.clone()),
            watch::AgentUpdate::Status(result) => agent.status.set(result.clone()),
            watch::AgentUpdate::Cases { asked, listing } => {
                if agent.set_queue(*asked, listing.clone()) && self.config.bell {
                    self.effects.push(Effect::Bell);
                }
            }
            watch::AgentUpdate::Tail(FeedUpdate::Stream(link)) => agent.stream = link.clone(),
            watch::AgentUpdate::Tail(FeedUpdate::Degraded(why)) => agent.degraded = Some(why.clone()),
            watch::AgentUpdate::Tail(FeedUpdate::Restarted) => self.events.add_restart(index, self.now),
            watch::AgentUpdate::Tail(FeedUpdate::Live(records)) => {
                self.count_dropped(index, records);
                self.events.add_live(index, std::mem::take(records), self.now);
            }
            watch::AgentUpdate::Tail(FeedUpdate::History { records, after, left_off }) => {
                self.count_dropped(index, records);
                self.events.add_history(index, std::mem::take(records), *after, left_off.take(), self.now);
            }
        }
    }

    pub fn count_dropped(&mut self, agent: AgentId, records: &[EventRecord]) {
        let agent = &mut self.agents[agent];
        for record in records {
            agent.withheld += u64::from(matches!(record, EventRecord::Withheld(_)));
            agent.malformed += u64::from(matches!(record, EventRecord::Malformed(_)));
        }
    }

    fn absorb_outcome(&mut self, flight: &PendingWrite, report: &WriteResult) {
        self.flights.retain(|other| other.id != flight.id);
        if let (Some(Ok(TargetState::Case(case))), Some(agent)) = (&report.target_state, flight.connection.agent()) {
            self.agents[agent].saw_case(case, self.now);
        }
        if let Some(refusal) =
            report.outcome.result().err().filter(|error| error.needs_token() && flight.connection == ConnectionId::Hall)
        {
            self.inbox.error = Some(refusal);
        }
        if let (Outcome::Done(_), Some((key, reason))) = (&report.outcome, &flight.draft) {
            self.spend_draft(key, reason);
        }
    }

    /// After the layers have heard of it. A success never covers a failure that has not been read.
    pub(super) fn announce_outcome(&mut self, flight: &PendingWrite, report: &WriteResult) {
        let what = format!(
            "{} {} {} on {}",
            flight.action,
            if flight.connection == ConnectionId::Hall { "in" } else { "of" },
            flight.target,
            flight.connection.in_config(&self.config).map_or("", |connection| &connection.name)
        );
        let checked = if matches!(report.target_state, Some(Ok(TargetState::Settings(_)))) { ", and read back" } else { "" };
        match report.outcome.result() {
            _ if std::mem::take(&mut self.outcome_is_shown) => {}
            Ok(_) if self.has_alarm() => {}
            Ok(_) => self.notify(Line::new(Role::Good, format!("Done: {what}{checked}")), Weight::Passing),
            Err(error) if matches!(report.outcome, Outcome::Unknown { .. }) => {
                self.alert(&error.context(what).with_hint("O opens the outbox"))
            }
            Err(error) => self.alert(&error.context(what).with_hint("What you typed is kept")),
        }
    }
}
