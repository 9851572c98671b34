//! The Jobs section: an agent's jobs, either all of them or those in one status.

use indexmap::IndexSet;
use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast, components::record_list::RecordList, context::Context,
        dialogs::picker::Picker, keys::Action, panes::ask_eva, pending::Pending, state::State,
        tab::Tab,
    },
    model::{
        event_subject::{EventSubject, SubjectKind},
        ids::AgentId,
        list::ListKind,
        period::Period,
    },
    widgets::Canvas,
    workflows::records::ReadJob,
};

/// One agent's list of jobs.
pub struct JobsSection {
    agent: AgentId,
    /// The status that is listed, or `None` for all jobs.
    status: Option<String>,
    /// The answer of the picker that asks for a new `status`.
    pub status_choice: Pending<Option<String>>,
    pub list: RecordList,
}

impl JobsSection {
    pub fn new(agent: AgentId, state: &State) -> Self {
        Self {
            agent,
            status: None,
            status_choice: Pending::default(),
            list: job_list(agent, None, state),
        }
    }

    /// Replaces the list with one for this status. The new list has not been read yet.
    pub fn set_status(&mut self, status: Option<String>, state: &State) {
        self.list = job_list(self.agent, status.clone(), state);
        self.status = status;
    }

    pub fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::JobStatus => true,
            Action::JobEvents => self.list.selected_id().is_some(),
            Action::AskEva => state.config.eva.is_some() && self.list.selected_id().is_some(),
            _ => self.list.offers(action),
        }
    }

    pub fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::JobStatus => self.ask_for_status(cx),
            Action::JobEvents => self.show_events(cx),
            Action::AskEva if self.offers(action, &cx.state) => self.ask_eva(cx),
            Action::Open | Action::NextPane => {
                self.list.on_action(action, cx);
                self.read_selected_job(cx);
            }
            _ => self.list.on_action(action, cx),
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, name: &str, state: &State) {
        let title = match &self.status {
            Some(status) => format!("{name} · {status}"),
            None => name.to_owned(),
        };

        self.list.draw(canvas, area, &title, state);
    }

    fn read_selected_job(&mut self, cx: &mut Context) {
        let Some(id) = self.list.selected_id() else {
            return;
        };

        let loading = cx.query(ReadJob {
            agent: self.agent,
            id,
        });
        self.list.expect_full_record(loading);
    }

    fn ask_eva(&self, cx: &mut Context) {
        if let Some(id) = self.list.selected_id() {
            ask_eva::about(self.agent, &format!("job {id}"), "", cx);
        }
    }

    fn show_events(&self, cx: &mut Context) {
        let Some(id) = self.list.selected_id() else {
            return;
        };

        let subject = EventSubject {
            agent: self.agent,
            kind: SubjectKind::Job,
            id,
        };
        let times = self
            .list
            .selected()
            .and_then(|job| Period::of_record(&job.json, cx.state.now));

        cx.broadcast(Broadcast::TabShown(Tab::Events));
        cx.broadcast(Broadcast::ShowEventsOf { subject, times });
    }

    fn ask_for_status(&mut self, cx: &mut Context) {
        let mut choices = vec![("(all)".to_owned(), None)];
        for status in self.known_statuses(&cx.state) {
            choices.push((status.clone(), Some(status)));
        }

        self.status_choice = Picker::new("Status", choices)
            .starting_at(|status| *status == self.status)
            .open(cx);
    }

    /// The statuses that the agent is known to use, and any others that its jobs have.
    fn known_statuses(&self, state: &State) -> IndexSet<String> {
        let agent = &state.agents[self.agent];
        let mut statuses = IndexSet::new();

        if let Some(info) = &agent.info.value {
            statuses.extend(info.job_statuses.iter().cloned());
        }
        if let Some(listed_status) = &self.status {
            statuses.insert(listed_status.clone());
        }
        for job in self.list.all() {
            if let Some(status) = agent.dialect().jobs.status.text(&job.json) {
                statuses.insert(status);
            }
        }

        statuses
    }
}

fn job_list(agent: AgentId, status: Option<String>, state: &State) -> RecordList {
    let dialect = state.agents[agent].dialect();

    RecordList::new(agent, ListKind::Jobs { status }, &dialect.jobs.id)
}
