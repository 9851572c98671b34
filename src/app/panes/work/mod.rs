//! Tab 7: one agent's jobs, ledger, commands and model binding.

mod binding;
mod commands;

use std::{collections::HashMap, mem};

use jiff::Timestamp;
use ratatui::layout::Rect;

use self::{binding::BindingView, commands::Commands};
use super::{sections, switch_agent};
use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        component::Component,
        components::record_list::RecordList,
        context::Context,
        dialogs::{old_picker::Picker, viewer::Viewer},
        keys::{Action, KeyContext},
        message::{Request, RequestId},
        state::State,
        tab::Tab,
    },
    model::{
        agent::Feature,
        ids::AgentId,
        list::{Export, ListKind, Pager},
    },
    time,
    widgets::{Canvas, Line, Role, TextField},
    workflows::records,
};

const JOBS_PAUSE_MS: i64 = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Jobs,
    Ledger,
    Commands,
    Model,
}

const SECTIONS: [(Section, &str); 4] = [
    (Section::Jobs, "Jobs"),
    (Section::Ledger, "Ledger"),
    (Section::Commands, "Commands"),
    (Section::Model, "Model"),
];

pub struct Work {
    agent: AgentId,
    section: Section,
    is_shown: bool,
    status: Option<String>,
    jobs: RecordList,
    jobs_asked: Timestamp,
    ledger: RecordList,
    commands: Commands,
    binding: BindingView,
    /// The question for a state, and the states that it offers.
    picking: Option<(RequestId, Vec<String>)>,
    /// The other agents' sections, each as it was left.
    parked: HashMap<AgentId, Self>,
}

fn jobs(agent: AgentId, status: Option<&str>, state: &State) -> RecordList {
    let dialect = state.agents[agent].dialect();
    let pager = Pager::new(ListKind::Jobs {
        status: status.map(str::to_owned),
    });

    RecordList::new(agent, pager, &dialect.jobs.id, Vec::new())
}

impl Work {
    pub fn new(state: &State) -> Self {
        let dialect = state.agents[state.current_agent].dialect();
        Self {
            agent: state.current_agent,
            section: Section::Jobs,
            is_shown: false,
            status: None,
            jobs: jobs(state.current_agent, None, state),
            jobs_asked: state.now,
            ledger: RecordList::new(
                state.current_agent,
                Pager::new(ListKind::Ledger),
                &dialect.records.id,
                Vec::new(),
            ),
            commands: Commands::default(),
            binding: BindingView::default(),
            picking: None,
            parked: HashMap::new(),
        }
    }

    /// What stands in a section's place: the agent has not described itself yet, or does not offer it.
    fn absence(&self, section: Section, state: &State) -> Option<Vec<Line>> {
        let remote = &state.agents[self.agent].info;
        let Some(info) = &remote.value else {
            return Some(chrome::state_lines(remote));
        };
        let refusal = match section {
            Section::Jobs => info.require(Feature::Jobs).err(),
            Section::Model => info.require(Feature::ModelBinding).err(),
            Section::Ledger if !info.offers(Feature::Ledger) => info.require(Feature::Ledger).err(),
            Section::Ledger => self
                .ledger
                .records
                .error
                .clone()
                .map(records::ledger_fault)
                .filter(|error| error.is_not_offered()),
            Section::Commands => info.require(Feature::Commands).err(),
        };
        refusal.map(|error| vec![Line::muted(error.message)])
    }

    fn list(&self) -> Option<&RecordList> {
        [(Section::Jobs, &self.jobs), (Section::Ledger, &self.ledger)]
            .into_iter()
            .find(|(section, _)| *section == self.section)
            .map(|(_, list)| list)
    }

    fn list_mut(&mut self) -> Option<&mut RecordList> {
        [
            (Section::Jobs, &mut self.jobs),
            (Section::Ledger, &mut self.ledger),
        ]
        .into_iter()
        .find(|(section, _)| *section == self.section)
        .map(|(_, list)| list)
    }

    fn show(&mut self, cx: &mut Context) {
        if self.agent != cx.state.current_agent {
            let mut parked = mem::take(&mut self.parked);
            let next = parked
                .remove(&cx.state.current_agent)
                .unwrap_or_else(|| Self::new(&cx.state));
            let next = Self {
                section: self.section,
                is_shown: self.is_shown,
                binding: BindingView::default(),
                picking: None,
                ..next
            };
            parked.insert(self.agent, mem::replace(self, next));
            self.parked = parked;
        }
        self.jobs_asked = cx.state.now;
        match self.section {
            Section::Jobs | Section::Model if self.absence(self.section, &cx.state).is_some() => {}
            Section::Model => self.binding.load(cx),
            _ => self
                .list_mut()
                .into_iter()
                .for_each(|list| list.load_if_short(cx)),
        }
    }

    fn ask_for_status(&mut self, cx: &mut Context) {
        let dialect = cx.state.agents[self.agent].dialect();
        let seen = self
            .jobs
            .all()
            .iter()
            .filter_map(|job| dialect.jobs.status.text(&job.json));
        let known = cx.state.agents[self.agent]
            .info
            .value
            .iter()
            .flat_map(|info| info.job_statuses.iter().cloned());
        let statuses: indexmap::IndexSet<_> =
            known.chain(self.status.clone()).chain(seen).collect();
        let present = self
            .status
            .as_ref()
            .and_then(|status| statuses.get_index_of(status))
            .map_or(0, |place| place + 1);
        let picker =
            Picker::new("State", ["(all)".to_owned()].iter().chain(&statuses)).selecting(present);
        self.picking = Some((picker.open(cx), statuses.into_iter().collect()));
    }
}

impl Component for Work {
    fn key_contexts(&self) -> &'static [KeyContext] {
        self.list()
            .and_then(RecordList::contexts)
            .unwrap_or(match self.section {
                Section::Jobs | Section::Ledger => &[
                    KeyContext::Work,
                    KeyContext::Records,
                    KeyContext::Sections,
                    KeyContext::List,
                ],
                Section::Commands => {
                    &[KeyContext::Commands, KeyContext::Sections, KeyContext::List]
                }
                Section::Model => &[KeyContext::Model, KeyContext::Sections],
            })
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match (action, self.section) {
            (
                Action::NextSection
                | Action::PreviousSection
                | Action::Section(_)
                | Action::NextAgent
                | Action::PreviousAgent,
                _,
            ) => true,
            _ if self.absence(self.section, state).is_some() => false,
            (Action::JobStatus, Section::Jobs) | (Action::Export, Section::Ledger) => true,
            (Action::JobEvents, Section::Jobs) => self.jobs.selected_id().is_some(),
            (_, Section::Commands) => self.commands.offers(action, &state.agents[self.agent]),
            (_, Section::Model) => self.binding.offers(action, state),
            _ => self.list().is_some_and(|list| list.offers(action)),
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        let agent = self.agent;
        match (action, self.section) {
            (Action::NextSection | Action::PreviousSection | Action::Section(_), section) => {
                self.section = SECTIONS[sections::step(section as usize, SECTIONS.len(), action)].0;
                self.show(cx);
            }
            (Action::NextAgent | Action::PreviousAgent, _) => {
                switch_agent(action, cx);
                self.show(cx);
            }
            (Action::Refresh, Section::Model) => self.show(cx),
            (Action::Refresh, Section::Ledger) => self.ledger.load(cx),
            _ if self.absence(self.section, &cx.state).is_some() => {}
            (Action::JobStatus, Section::Jobs) => self.ask_for_status(cx),
            (Action::JobEvents, Section::Jobs) if let Some(id) = self.jobs.selected_id() => {
                cx.broadcast(Broadcast::TabShown(Tab::Events));
                cx.broadcast(Broadcast::ShowJobEvents { agent, id });
            }
            (Action::Export, Section::Ledger) => {
                Viewer::open_export("ledger", agent, Export::Ledger, cx)
            }
            (_, Section::Commands) => self.commands.act(action, cx),
            (_, Section::Model) => self
                .binding
                .act(action, cx)
                .unwrap_or_else(|error| cx.error(&error)),
            (Action::Open | Action::NextPane, Section::Jobs)
                if let Some(id) = self.jobs.selected_id() =>
            {
                self.jobs.act(action, cx);
                self.jobs.read_detail(Request::Job { agent, id }, cx);
            }
            _ => self
                .list_mut()
                .into_iter()
                .for_each(|list| list.act(action, cx)),
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.list_mut()?.filter.field.as_mut()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.list_mut()
            .into_iter()
            .for_each(|list| list.field_changed(cx));
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let parked = self
            .parked
            .values_mut()
            .flat_map(|other| [&mut other.jobs, &mut other.ledger]);
        [&mut self.jobs, &mut self.ledger]
            .into_iter()
            .chain(parked)
            .for_each(|list| list.receive(broadcast, cx));
        if self.agent == cx.state.current_agent {
            self.binding.receive(broadcast, cx);
        } else {
            self.binding = BindingView::default();
        }
        match broadcast {
            Broadcast::TabShown(tab) => {
                self.is_shown = *tab == Tab::Work;
                if self.is_shown {
                    self.show(cx);
                }
            }
            Broadcast::AgentReached(agent) if self.is_shown && *agent == self.agent => {
                let is_unread = self.list().map_or(self.binding.is_unread(), |list| {
                    list.records.value.is_none()
                });
                if is_unread {
                    self.show(cx);
                }
            }
            Broadcast::Tick
                if self.is_shown
                    && self.section == Section::Jobs
                    && time::millis_between(self.jobs_asked, cx.state.now) > JOBS_PAUSE_MS =>
            {
                self.show(cx)
            }
            Broadcast::Picked(ticket, place)
                if let Some((_, statuses)) = self.picking.take_if(|(own, _)| own == ticket) =>
            {
                self.status = place.checked_sub(1).map(|place| statuses[place].clone());
                self.jobs = jobs(self.agent, self.status.as_deref(), &cx.state);
                self.show(cx);
            }
            Broadcast::RunCommand { agent, name } => {
                commands::start(*agent, name, cx).unwrap_or_else(|error| cx.error(&error))
            }
            _ => {}
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let mut names =
            SECTIONS.map(|(section, name)| (name, self.absence(section, state).is_none()));
        let jobs_title = state.agents[self.agent]
            .info
            .value
            .as_ref()
            .map_or("Jobs", |info| info.jobs_title);
        names[Section::Jobs as usize].0 = jobs_title;

        let area = sections::draw(canvas, area, &names, self.section as usize, state);
        if let Some(lines) = self.absence(self.section, state) {
            let inner = canvas.panel(
                area,
                &Line::new(Role::Title, names[self.section as usize].0),
                false,
            );
            canvas.paragraph(inner, &lines);
            return;
        }
        match self.section {
            Section::Jobs => self.jobs.draw(
                canvas,
                area,
                &self
                    .status
                    .as_ref()
                    .map_or(jobs_title.to_owned(), |status| {
                        format!("{jobs_title} · {status}")
                    }),
                state,
            ),
            Section::Ledger => self.ledger.draw(canvas, area, "Ledger", state),
            Section::Commands => self.commands.draw(canvas, area, state),
            Section::Model => self.binding.draw(canvas, area),
        }
    }
}
