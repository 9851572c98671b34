//! The state that all panes and dialogs share, and their way of asking for things.

use std::{collections::VecDeque, sync::Arc};

use jiff::{Timestamp, tz::TimeZone};

use super::{
    agent_state::AgentState,
    layer::Layer,
    message::{Effect, Flight, Message, Request, Task, Ticket},
    scrollback::Scrollback,
};
use crate::{
    clients::eacp::events::Record,
    config::Config,
    error::{Error, Result},
    outbox::{Listed, Outcome, State},
    store::drafts::Drafts,
    text,
    widgets::{Line, Role},
    workflows::{Present, Report, tail, watch},
};

// The parts of a draft.
pub const REASON: &str = "reason";
pub const EDITS: &str = "edits";
pub const FILE: &str = "file";
const DRAFT_PARTS: [&str; 3] = [REASON, EDITS, FILE];

pub struct Notice {
    pub line: Line,
    pub since: Timestamp,
    /// Stays until the operator has had time to read it and then presses a key.
    pub sticky: bool,
}

pub struct Shared {
    pub config: Arc<Config>,
    pub now: Timestamp,
    pub zone: TimeZone,
    /// How many frames have been begun.
    pub frame: u64,
    pub agents: Vec<AgentState>,
    /// The agent that the tabs about one agent show.
    pub current: usize,
    pub events: Scrollback,
    pub outbox: Vec<Listed>,
    pub flights: Vec<Flight>,
    /// Newest first.
    pub reasons: Vec<String>,
    pub notice: Option<Notice>,
    pub last_copied: Option<String>,
    pub effects: Vec<Effect>,
    pub(super) opening: Vec<Box<dyn Layer>>,
    pub(super) posted: VecDeque<Message>,
    drafts: Drafts,
    tickets: u64,
}

impl Shared {
    pub fn new(config: Arc<Config>, now: Timestamp, zone: TimeZone) -> Self {
        Self {
            agents: config.agents.iter().cloned().map(AgentState::new).collect(),
            events: Scrollback::new(&config),
            config,
            now,
            zone,
            frame: 0,
            current: 0,
            outbox: Vec::new(),
            flights: Vec::new(),
            reasons: Vec::new(),
            notice: None,
            last_copied: None,
            effects: Vec::new(),
            opening: Vec::new(),
            posted: VecDeque::new(),
            drafts: Drafts::new(),
            tickets: 0,
        }
    }

    pub fn ticket(&mut self) -> Ticket {
        self.tickets += 1;
        Ticket(self.tickets)
    }

    pub fn run(&mut self, task: Task) {
        self.effects.push(Effect::Task(task));
    }

    pub fn ask(&mut self, request: Request) -> Ticket {
        let ticket = self.ticket();
        self.run(Task::Ask(ticket, request));
        ticket
    }

    pub fn open(&mut self, dialog: impl Layer + 'static) {
        self.opening.push(Box::new(dialog));
    }

    pub fn post(&mut self, message: Message) {
        self.posted.push_back(message);
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice { line: Line::plain(text), since: self.now, sticky: false });
    }

    pub fn complain(&mut self, error: &Error) {
        self.notice = Some(Notice { line: Line::error(error), since: self.now, sticky: true });
    }

    pub fn report(&mut self, result: &Result<String>) {
        match result {
            Ok(text) if text.is_empty() => {}
            Ok(text) => self.notice = Some(Notice { line: Line::new(Role::Good, text), since: self.now, sticky: true }),
            Err(error) => self.complain(error),
        }
    }

    pub fn copy(&mut self, copied: String) {
        // The terminal does not say whether it took the text, so neither do we.
        let characters = text::count(copied.chars().count(), "character");
        self.say(format!("Copy: {characters} sent to the terminal. If the clipboard is empty, Y shows the text"));
        self.last_copied = Some(copied.clone());
        self.effects.push(Effect::Copy(copied));
    }

    pub fn draft(&self, key: &str, part: &str) -> &str {
        self.drafts.get(&(key.to_owned(), part.to_owned())).map_or("", String::as_str)
    }

    pub fn set_draft(&mut self, key: &str, part: &str, text: String) {
        if self.draft(key, part) != text {
            let place = (key.to_owned(), part.to_owned());
            self.drafts.insert(place.clone(), text.clone());
            self.run(Task::SaveDrafts(Drafts::from([(place, text)])));
        }
    }

    pub fn remember_reason(&mut self, reason: &str) {
        self.reasons.retain(|old| old != reason);
        self.reasons.insert(0, reason.to_owned());
        self.run(Task::RememberReason(reason.to_owned()));
    }

    pub fn is_sending(&self, agent: usize, target: &str) -> bool {
        self.flights.iter().any(|flight| flight.agent == agent && flight.target == target)
    }

    /// An earlier write to the target, from any console, whose outcome is not known.
    pub fn open_write(&self, agent: usize, target: &str) -> Option<&Listed> {
        self.outbox.iter().find(|listed| listed.is_open_for(&self.agents[agent].connection, target))
    }

    pub fn unknown_writes(&self) -> usize {
        self.outbox.iter().filter(|listed| listed.entry.state == State::Unknown && !listed.being_sent).count()
    }

    /// Takes what concerns everyone from a message, before the layers hear it.
    pub(super) fn absorb(&mut self, message: &mut Message) {
        match message {
            Message::Restored(Ok((drafts, reasons))) => {
                (self.drafts, self.reasons) = (std::mem::take(drafts), std::mem::take(reasons))
            }
            Message::Restored(Err(error)) => {
                self.complain(&error.clone().next("Until that is mended, nothing can be sent"))
            }
            Message::Watch(agent, update) => self.absorb_update(*agent, update),
            Message::Outbox(listed) => self.outbox = std::mem::take(listed),
            Message::Written(flight, report) => self.absorb_outcome(flight, report),
            Message::Notice(result) => self.report(result),
            _ => {}
        }
    }

    fn absorb_update(&mut self, index: usize, update: &mut watch::Update) {
        let Some(agent) = self.agents.get_mut(index) else { return };
        match update {
            watch::Update::Manifest(result) => agent.manifest.set(result.clone()),
            watch::Update::Readiness(result) => agent.readiness.set(result.clone()),
            watch::Update::Status(result) => agent.status.set(result.clone()),
            watch::Update::Cases { asked, listing } => {
                if agent.set_queue(*asked, listing.clone()) && self.config.bell {
                    self.effects.push(Effect::Bell);
                }
            }
            watch::Update::Tail(tail::Update::Link(link)) => agent.link = link.clone(),
            watch::Update::Tail(tail::Update::Restarted) => self.events.add_restart(index, self.now),
            watch::Update::Tail(tail::Update::Live(records)) => {
                self.count_dropped(index, records);
                self.events.add_live(index, std::mem::take(records), self.now);
            }
            watch::Update::Tail(tail::Update::History { records, after, left_off }) => {
                self.count_dropped(index, records);
                self.events.add_history(index, std::mem::take(records), *after, *left_off, self.now);
            }
        }
    }

    pub fn count_dropped(&mut self, agent: usize, records: &[Record]) {
        let agent = &mut self.agents[agent];
        for record in records {
            agent.withheld += u64::from(matches!(record, Record::Withheld(_)));
            agent.malformed += u64::from(matches!(record, Record::Malformed(_)));
        }
    }

    fn absorb_outcome(&mut self, flight: &Flight, report: &Report) {
        self.flights.retain(|other| other.ticket != flight.ticket);
        if let Some(Ok(Present::Case(case))) = &report.present {
            self.agents[flight.agent].saw_case(case, self.now);
        }
        let what = format!("{} of {} on {}", flight.action, flight.target, self.agents[flight.agent].name());
        match report.outcome.result() {
            Ok(_) => {
                self.notice = Some(Notice {
                    line: Line::new(Role::Good, format!("Done: {what}")),
                    since: self.now,
                    sticky: false,
                })
            }
            Err(error) if matches!(report.outcome, Outcome::Unknown { .. }) => {
                self.complain(&error.about(what).next("O opens the outbox"))
            }
            Err(error) => self.complain(&error.about(what).next("The draft is kept")),
        }
        if let (Outcome::Done(_), Some((key, reason))) = (&report.outcome, &flight.draft)
            && self.draft(key, REASON).trim() == reason
        {
            DRAFT_PARTS.into_iter().for_each(|part| self.set_draft(key, part, String::new()));
        }
    }
}
