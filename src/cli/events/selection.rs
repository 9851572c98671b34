//! Decides which records the command takes, and tells the operator about those that it cannot.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use crate::{
    cli::output,
    clients::{AgentBackend, eacp::dialect_hint},
    model::event::{Event, EventRecord},
    text,
    workflows::{
        Services,
        filter::{FieldCheck, FilterQuery, Searched},
    },
};

/// While following, the least time between two notes about withheld or malformed events.
const DROPPED_NOTE_PAUSE: Duration = Duration::from_secs(10);

/// The agents that are read, and the filter.
pub struct Selection {
    pub sources: Vec<Source>,
    /// Several agents were asked for, so each event and each note names its agent.
    pub names_agents: bool,
    field_check: FieldCheck,
    last_note_at: Option<Instant>,
}

/// One agent that is read.
pub struct Source {
    pub agent: Arc<dyn AgentBackend>,
    /// The filter in this agent's dialect.
    query: FilterQuery,
    /// How many events could not be taken since the last note about such events.
    withheld: u64,
    malformed: u64,
}

impl Selection {
    pub fn new(
        services: &Services,
        agents: Vec<Arc<dyn AgentBackend>>,
        filter: &FilterQuery,
    ) -> Self {
        let to_source = |agent: Arc<dyn AgentBackend>| Source {
            query: filter.for_events(agent.dialect()),
            agent,
            withheld: 0,
            malformed: 0,
        };

        Self {
            sources: agents.into_iter().map(to_source).collect(),
            names_agents: services.agents.len() > 1,
            field_check: FieldCheck::new(filter),
            last_note_at: None,
        }
    }

    pub fn agent(&self, source: usize) -> &dyn AgentBackend {
        &*self.sources[source].agent
    }

    /// The record's event, if it has one and that matches the filter.
    pub fn select<'a>(&mut self, source: usize, record: &'a EventRecord) -> Option<&'a Event> {
        let source = &mut self.sources[source];

        match record {
            EventRecord::Event(event) if source.query.is_empty() => return Some(event),
            EventRecord::Event(event) => {
                let labels = event.labels(source.agent.name());
                self.field_check
                    .observe(&source.query, Searched::new(&event.raw, &labels));

                return source.query.matches(&event.raw, &labels).then_some(event);
            }
            EventRecord::Withheld(_) => source.withheld += 1,
            EventRecord::Malformed(_) => source.malformed += 1,
        }
        None
    }

    /// Prints a note about one agent.
    pub fn note(&self, source: usize, note: &str) {
        if self.names_agents {
            output::note(format!("{}: {note}", self.agent(source).name()));
        } else {
            output::note(note);
        }
    }

    /// Warns, once, of the filter's fields that no event has had so far.
    pub fn point_out_unknown_fields(&mut self) {
        for warning in self.field_check.warnings("event") {
            output::note(format!("warning: {warning}"));
            self.field_check = FieldCheck::default();
        }
    }

    pub fn is_dropped_note_due(&self) -> bool {
        self.last_note_at
            .is_none_or(|at| at.elapsed() > DROPPED_NOTE_PAUSE)
    }

    /// Tells the operator how many events were withheld or malformed, and resets those counts.
    pub fn note_dropped_events(&mut self) {
        for index in 0..self.sources.len() {
            for note in self.sources[index].take_dropped_notes() {
                self.note(index, &note);
                self.last_note_at = Some(Instant::now());
            }
        }
    }
}

impl Source {
    fn take_dropped_notes(&mut self) -> Vec<String> {
        let mut notes = Vec::new();

        if self.withheld > 0 {
            let advice = dialect_hint(self.agent.name(), "event_masked");
            notes.push(format!(
                "{} withheld: not marked as masked. \
                 If the agent marks its events in another way: {advice}.",
                self.withheld
            ));
        }
        if self.malformed > 0 {
            let events = text::count(self.malformed, "event");
            notes.push(format!("{events} skipped: malformed, or over 1 MB."));
        }

        self.withheld = 0;
        self.malformed = 0;
        notes
    }
}
