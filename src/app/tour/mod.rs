//! The demo's tour: one row of the status line that tells a newcomer what to press next.
//!
//! The tour only watches. It notes what the operator has done, in whatever order, and leads to the
//! first step that is left. `directions` has its sentences.

mod directions;

use self::directions::Situation;
use super::{
    App,
    keys::{Action, KeyContext},
    message::PendingWrite,
    state::State,
    tab::Tab,
};
use crate::{
    model::{case::ActionKind, ids::AgentId},
    outbox::Outcome,
    widgets::Line,
    workflows::{TargetState, WriteResult},
};

// What the tour knows of the demo.
const TROUBLED_AGENT: &str = "payroll";
const INCIDENT_AGENT: &str = "invoices-uk";
/// The value of the `timeout` setting that has caused the incident.
const SHORT_TIMEOUT_SECONDS: u64 = 2;

/// One thing that the tour has the operator do.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    ResolveCase,
    SeeTrouble,
    SeeHistogram,
    SeeTopValues,
    RevertChange,
    ApplyBatch,
}

impl Step {
    const ALL: [Self; 6] = [
        Self::ResolveCase,
        Self::SeeTrouble,
        Self::SeeHistogram,
        Self::SeeTopValues,
        Self::RevertChange,
        Self::ApplyBatch,
    ];
}

/// How far the operator has come.
pub struct Tour {
    remaining: Vec<Step>,
    /// The last action outside a text field. While a field is open, this tells what it is for.
    last_action: Option<Action>,
}

impl Tour {
    pub fn new() -> Self {
        Self {
            remaining: Step::ALL.to_vec(),
            last_action: None,
        }
    }

    fn complete(&mut self, step: Step) {
        self.remaining.retain(|remaining| *remaining != step);
    }
}

impl App {
    /// Must be called before the action is performed.
    pub(super) fn show_action_to_tour(&mut self, action: Action) {
        let is_in_field = self.focused().key_contexts().contains(&KeyContext::Field);

        if let Some(tour) = &mut self.tour
            && !is_in_field
        {
            tour.last_action = Some(action);
        }
    }

    pub(super) fn show_screen_to_tour(&mut self) {
        let contexts = self.focused().key_contexts();

        if let Some(tour) = &mut self.tour
            && let Some(step) = step_on_screen(contexts, &self.cx.state)
        {
            tour.complete(step);
        }
    }

    pub(super) fn show_write_to_tour(&mut self, write: &PendingWrite, result: &WriteResult) {
        if let Some(tour) = &mut self.tour
            && let Some(step) = step_of_write(write, result, self.tab, &self.cx.state)
        {
            tour.complete(step);
        }
    }

    /// What to do next, or `None` if this console has no tour or a write is being sent.
    pub(super) fn tour_line(&self) -> Option<Line> {
        let tour = self.tour.as_ref()?;

        // The key that the tour would name could stop a running batch.
        if !self.cx.state.outbox.pending.is_empty() {
            return None;
        }

        let situation = Situation {
            state: &self.cx.state,
            tab: self.tab,
            focused: self.focused(),
            has_dialog: !self.dialogs.is_empty(),
            last_action: tour.last_action,
        };

        Some(directions::line(
            tour.remaining.first().copied(),
            &situation,
        ))
    }
}

/// The step that the operator completes just by seeing this screen.
fn step_on_screen(contexts: &[KeyContext], state: &State) -> Option<Step> {
    if contexts.contains(&KeyContext::Agent) {
        is_named(Some(state.current_agent), TROUBLED_AGENT, state).then_some(Step::SeeTrouble)
    } else if contexts.contains(&KeyContext::Histogram) {
        shows_incident_events(state).then_some(Step::SeeHistogram)
    } else if contexts.contains(&KeyContext::Counts) {
        shows_incident_events(state).then_some(Step::SeeTopValues)
    } else {
        None
    }
}

/// The step that a write completes, if the write has landed.
fn step_of_write(
    write: &PendingWrite,
    result: &WriteResult,
    tab: Tab,
    state: &State,
) -> Option<Step> {
    if !matches!(result.outcome, Outcome::Done(_)) {
        return None;
    }

    if let Some(Ok(TargetState::Settings(settings))) = &result.target_state {
        let is_reverted = is_named(write.connection.agent(), INCIDENT_AGENT, state)
            && settings.values["timeout"] != SHORT_TIMEOUT_SECONDS;
        return is_reverted.then_some(Step::RevertChange);
    }

    match ActionKind::of_stored_write(&write.action)? {
        ActionKind::Resolve => Some(Step::ResolveCase),
        ActionKind::Resume if tab == Tab::Eva => Some(Step::ApplyBatch),
        _ => None,
    }
}

fn shows_incident_events(state: &State) -> bool {
    is_named(state.events.filter().agent, INCIDENT_AGENT, state)
}

fn is_named(agent: Option<AgentId>, name: &str, state: &State) -> bool {
    agent.is_some_and(|agent| state.agents[agent].name() == name)
}
