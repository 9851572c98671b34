//! The ways in which the operator narrows the events: by text, by agent, and by case or job.

use super::EventsPane;
use crate::{
    app::{
        context::Context,
        state::{State, scrollback::EventFilter},
    },
    model::{
        event_subject::{EventSubject, SubjectKind},
        ids::AgentId,
        period::Period,
    },
};

impl EventsPane {
    /// Applies the query in the filter bar. The agent and the subject stay as they are.
    pub(super) fn apply_typed_filter(&mut self, cx: &mut Context) {
        let filter = EventFilter {
            query: self.list.filter.query.clone(),
            ..cx.state.events.filter().clone()
        };

        self.set_filter(filter, cx);
    }

    pub(super) fn complete_filter(&mut self, cx: &mut Context) {
        let events = &cx.state.events;
        let has_changed = self
            .list
            .filter
            .complete(|completer| events.show_to_completer(completer));

        if has_changed {
            self.apply_typed_filter(cx);
        }
    }

    /// Goes from all agents to each agent alone, and then back to all.
    pub(super) fn show_next_agent(&mut self, cx: &mut Context) {
        let position = match cx.state.events.filter().agent {
            None => 0,
            Some(agent) => agent.position() + 1,
        };
        let agent = (position < cx.state.agents.len()).then(|| AgentId::at(position));

        self.turn_to_agent(agent, cx);
    }

    pub(super) fn show_previous_agent(&mut self, cx: &mut Context) {
        let position = match cx.state.events.filter().agent {
            None => cx.state.agents.len(),
            Some(agent) => agent.position(),
        };
        let agent = position.checked_sub(1).map(AgentId::at);

        self.turn_to_agent(agent, cx);
    }

    /// Shows one agent's events, and puts that agent in view on the other tabs too.
    fn turn_to_agent(&mut self, agent: Option<AgentId>, cx: &mut Context) {
        if let Some(agent) = agent {
            cx.state.follow_agent(agent);
        }

        self.show_only_agent(agent, cx);
    }

    /// If one agent's events are shown, they are those of the agent in view.
    pub(super) fn on_tab_shown(&mut self, cx: &mut Context) {
        let current = cx.state.current_agent;
        let shown = cx.state.events.filter().agent;

        if shown.is_some_and(|agent| agent != current) {
            self.show_only_agent(Some(current), cx);
        }
    }

    /// `None` shows all agents.
    pub(super) fn show_only_agent(&mut self, agent: Option<AgentId>, cx: &mut Context) {
        let filter = EventFilter {
            query: self.list.filter.query.clone(),
            agent,
            subject: None,
        };

        self.set_filter(filter, cx);
    }

    /// Goes from all events to those of the selected event's case, then its job, then back to all.
    pub(super) fn show_next_subject(&mut self, cx: &mut Context) {
        let next_subject = self.next_subject(&cx.state);
        let has_subject = cx.state.events.filter().subject.is_some();

        if next_subject.is_none() && !has_subject {
            cx.info("This event names no job and no case");
            return;
        }

        let event_time = self
            .selected_event(&cx.state)
            .and_then(|event| event.details.time);
        self.show_only_subject(next_subject.clone(), cx);

        if next_subject.is_some()
            && let Some(time) = event_time
        {
            self.load_around_subject(Period::at(time), cx);
        }
    }

    /// The subject that [`Self::show_next_subject`] would go to.
    pub(super) fn next_subject(&self, state: &State) -> Option<EventSubject> {
        let event = self.selected_event(state)?;
        let subject = |kind, id| EventSubject {
            agent: event.agent,
            kind,
            id,
        };
        let case = event
            .details
            .case_id
            .map(|id| subject(SubjectKind::Case, id));
        let job = event.details.job_id.map(|id| subject(SubjectKind::Job, id));

        let current_subject = state.events.filter().subject.as_ref();
        match current_subject.map(|subject| subject.kind) {
            None => case.or(job),
            Some(SubjectKind::Case) => job,
            Some(SubjectKind::Job) => None,
        }
    }

    /// `None` shows events whatever they are about.
    pub(super) fn show_only_subject(&mut self, subject: Option<EventSubject>, cx: &mut Context) {
        let filter = EventFilter {
            query: self.list.filter.query.clone(),
            agent: cx.state.events.filter().agent,
            subject,
        };

        self.set_filter(filter, cx);
    }

    /// Clears every other filter, and shows the events of one job or case. Those from around
    /// `times` are loaded.
    pub(super) fn show_subject(
        &mut self,
        subject: &EventSubject,
        times: Option<Period>,
        cx: &mut Context,
    ) {
        self.list.filter.clear();
        self.follow(cx);

        let filter = EventFilter {
            subject: Some(subject.clone()),
            ..EventFilter::default()
        };
        self.set_filter(filter, cx);

        if let Some(times) = times {
            self.load_around_subject(times, cx);
        }
    }

    fn set_filter(&mut self, mut filter: EventFilter, cx: &mut Context) {
        filter.query.set_now(cx.state.now);
        cx.state.events.set_filter(filter);

        self.viewport.on_filter_changed(&cx.state.events);

        // In the past, an agent that comes into view has yet to be loaded.
        self.load_more(cx);
    }
}
