//! The Work tab: one agent's jobs, ledger, commands and model binding, each in a section.

mod binding;
mod binding_change;
mod commands;
mod jobs;

use jiff::Timestamp;
use ratatui::layout::Rect;

use self::{binding::BindingSection, commands::CommandsSection, jobs::JobsSection};
use super::{
    sections::{self, SectionLabel},
    switch_agent,
};
use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        component::Component,
        components::{record_list::RecordList, visited_agents::VisitedAgents},
        context::Context,
        dialogs::viewer::Viewer,
        keys::{Action, KeyContext},
        state::State,
        tab::Tab,
    },
    error::Error,
    model::{
        agent::Feature,
        ids::AgentId,
        list::{Export, ListKind},
    },
    time,
    widgets::{Canvas, Line, Role, TextField},
    workflows::records,
};

/// How often the jobs are read again while they are on the screen.
const JOBS_REFRESH_MS: i64 = 10_000;

const LIST_KEYS: &[KeyContext] = &[
    KeyContext::Work,
    KeyContext::Records,
    KeyContext::Sections,
    KeyContext::List,
];

/// A part of the tab. One section is shown at a time.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Jobs,
    Ledger,
    Commands,
    Model,
}

impl Section {
    /// In the order of the variants, which is also their order on the screen.
    const ALL: [Self; 4] = [Self::Jobs, Self::Ledger, Self::Commands, Self::Model];

    fn position(self) -> usize {
        self as usize
    }

    /// What an agent must offer for the section to show anything.
    fn feature(self) -> Feature {
        match self {
            Self::Jobs => Feature::Jobs,
            Self::Ledger => Feature::Ledger,
            Self::Commands => Feature::Commands,
            Self::Model => Feature::ModelBinding,
        }
    }
}

/// The sections that stay as the operator left them while another agent is in view.
struct AgentSections {
    jobs: JobsSection,
    ledger: RecordList,
    commands: CommandsSection,
}

impl AgentSections {
    fn new(agent: AgentId, state: &State) -> Self {
        let dialect = state.agents[agent].dialect();

        Self {
            jobs: JobsSection::new(agent, state),
            ledger: RecordList::new(agent, ListKind::Ledger, &dialect.records.id),
            commands: CommandsSection::new(agent),
        }
    }
}

/// The Work tab's pane.
pub struct WorkPane {
    /// The agent in view. It follows the console's current agent whenever the tab is shown.
    agent: AgentId,
    section: Section,
    is_shown: bool,
    last_refresh: Timestamp,
    by_agent: VisitedAgents<AgentSections>,
    /// The binding of the agent in view. It is not kept for the others.
    binding: BindingSection,
}

impl WorkPane {
    pub fn new(state: &State) -> Self {
        let agent = state.current_agent;

        Self {
            agent,
            section: Section::Jobs,
            is_shown: false,
            last_refresh: state.steady_now,
            by_agent: VisitedAgents::new(agent, AgentSections::new(agent, state)),
            binding: BindingSection::new(agent),
        }
    }

    fn current(&self) -> &AgentSections {
        self.by_agent.current()
    }

    fn current_mut(&mut self) -> &mut AgentSections {
        self.by_agent.current_mut()
    }

    /// The list on the screen, if the section is a list.
    fn list_mut(&mut self) -> Option<&mut RecordList> {
        match self.section {
            Section::Jobs => Some(&mut self.current_mut().jobs.list),
            Section::Ledger => Some(&mut self.current_mut().ledger),
            Section::Commands | Section::Model => None,
        }
    }

    fn section_name(&self, section: Section, state: &State) -> &'static str {
        match section {
            Section::Jobs => {
                let info = state.agents[self.agent].info.value.as_ref();
                info.map_or("Jobs", |info| info.jobs_title)
            }
            Section::Ledger => "Ledger",
            Section::Commands => "Commands",
            Section::Model => "Model",
        }
    }

    fn is_available(&self, section: Section, state: &State) -> bool {
        self.why_unavailable(section, state).is_none()
    }

    /// The lines to show instead of a section, if the agent has not described itself yet or does
    /// not offer the section.
    fn why_unavailable(&self, section: Section, state: &State) -> Option<Vec<Line>> {
        let remote_info = &state.agents[self.agent].info;
        let Some(info) = &remote_info.value else {
            return Some(chrome::loading_or_error(remote_info));
        };

        let error = match info.require(section.feature()) {
            Err(error) => error,
            Ok(()) if section == Section::Ledger => self.missing_ledger_error()?,
            Ok(()) => return None,
        };
        Some(vec![Line::muted(error.message)])
    }

    /// The error of the last request for the ledger, if it shows that the agent has no ledger.
    fn missing_ledger_error(&self) -> Option<Error> {
        let error = self.current().ledger.records.error.clone()?;
        let error = records::explain_ledger_error(error);

        error.is_not_offered().then_some(error)
    }

    /// Turns to the console's current agent, and reads the section that is on the screen.
    fn refresh(&mut self, cx: &mut Context) {
        if self.agent != cx.state.current_agent {
            self.agent = cx.state.current_agent;
            self.binding = BindingSection::new(self.agent);
            self.by_agent
                .turn_to(self.agent, |agent| AgentSections::new(agent, &cx.state));
        }
        self.last_refresh = cx.state.steady_now;

        let is_available = self.is_available(self.section, &cx.state);
        match self.section {
            Section::Jobs if is_available => self.current_mut().jobs.list.load_if_short(cx),
            Section::Model if is_available => self.binding.load(cx),
            // Only a request can tell whether an agent has a ledger.
            Section::Ledger => self.current_mut().ledger.load_if_short(cx),
            _ => {}
        }
    }

    fn is_section_unread(&self) -> bool {
        match self.section {
            Section::Jobs => self.current().jobs.list.records.value.is_none(),
            Section::Ledger => self.current().ledger.records.value.is_none(),
            Section::Commands => false,
            Section::Model => self.binding.is_unread(),
        }
    }

    fn are_jobs_due(&self, now: Timestamp) -> bool {
        let is_watching_jobs = self.is_shown && self.section == Section::Jobs;

        is_watching_jobs && time::millis_between(self.last_refresh, now) > JOBS_REFRESH_MS
    }

    fn section_offers(&self, action: Action, state: &State) -> bool {
        match self.section {
            Section::Jobs => self.current().jobs.offers(action, state),
            Section::Ledger => action == Action::Export || self.current().ledger.offers(action),
            Section::Commands => self.current().commands.offers(action, state),
            Section::Model => self.binding.offers(action, state),
        }
    }

    fn on_section_action(&mut self, action: Action, cx: &mut Context) {
        match self.section {
            Section::Jobs => self.current_mut().jobs.on_action(action, cx),
            Section::Ledger if action == Action::Export => {
                let caveat = self.current().ledger.export_caveat();
                Viewer::open_export("ledger", self.agent, Export::Ledger, caveat, cx);
            }
            Section::Ledger => self.current_mut().ledger.on_action(action, cx),
            Section::Commands => self.current_mut().commands.on_action(action, cx),
            Section::Model => self.binding.on_action(action, cx),
        }
    }
}

impl Component for WorkPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        match self.section {
            Section::Jobs => self.current().jobs.list.key_contexts(LIST_KEYS),
            Section::Ledger => self.current().ledger.key_contexts(LIST_KEYS),
            Section::Commands => &[KeyContext::Commands, KeyContext::Sections, KeyContext::List],
            Section::Model => &[KeyContext::ModelBinding, KeyContext::Sections],
        }
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::NextSection | Action::PreviousSection | Action::Section(_) => true,
            Action::NextAgent | Action::PreviousAgent => true,
            _ => self.is_available(self.section, state) && self.section_offers(action, state),
        }
    }

    fn is_in_detail(&self) -> bool {
        match self.section {
            Section::Jobs => self.current().jobs.list.is_reading_detail(),
            Section::Ledger => self.current().ledger.is_reading_detail(),
            Section::Commands | Section::Model => false,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Complete).then_some("complete")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::NextSection | Action::PreviousSection | Action::Section(_) => {
                let position = sections::step(self.section.position(), Section::ALL.len(), action);
                self.section = Section::ALL[position];
                self.refresh(cx);
            }
            Action::NextAgent | Action::PreviousAgent => {
                switch_agent(action, cx);
                self.refresh(cx);
            }
            Action::Refresh if self.section == Section::Model => self.refresh(cx),
            Action::Refresh if self.section == Section::Ledger => {
                self.current_mut().ledger.load(cx);
            }
            _ if self.is_available(self.section, &cx.state) => self.on_section_action(action, cx),
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.list_mut()?.field()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        if let Some(list) = self.list_mut() {
            list.on_field_changed(cx);
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        // A page may arrive for an agent that is no longer in view.
        for sections in self.by_agent.iter_mut() {
            sections.jobs.list.on_broadcast(broadcast, cx);
            sections.ledger.on_broadcast(broadcast, cx);
        }
        self.binding.on_broadcast(broadcast, cx);

        let jobs = &mut self.current_mut().jobs;
        if let Some(status) = jobs.status_choice.resolve(broadcast) {
            jobs.set_status(status, &cx.state);
            self.refresh(cx);
        }

        match broadcast {
            Broadcast::TabShown(Tab::Work) => {
                self.is_shown = true;
                self.refresh(cx);
            }
            Broadcast::TabShown(_) => self.is_shown = false,
            Broadcast::DialectReplaced(agent) if self.is_shown && *agent == self.agent => {
                self.refresh(cx);
            }
            Broadcast::AgentReached(agent)
                if self.is_shown && *agent == self.agent && self.is_section_unread() =>
            {
                self.refresh(cx);
            }
            Broadcast::Tick if self.are_jobs_due(cx.state.steady_now) => self.refresh(cx),
            Broadcast::RunCommand { agent, name } => commands::start(*agent, name, cx),
            _ => {}
        }
    }

    fn misread_agent(&self, _: &State) -> Option<AgentId> {
        let list = match self.section {
            Section::Jobs => &self.current().jobs.list,
            Section::Ledger => &self.current().ledger,
            Section::Commands | Section::Model => return None,
        };

        list.records.is_misread().then_some(self.agent)
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let labels = Section::ALL.map(|section| SectionLabel {
            name: self.section_name(section, state),
            is_available: self.is_available(section, state),
        });
        let area = sections::draw(canvas, area, &labels, self.section.position(), state);

        let title = self.section_name(self.section, state);
        if let Some(lines) = self.why_unavailable(self.section, state) {
            let inner = canvas.panel(area, &Line::new(Role::Title, title), false);
            canvas.paragraph(inner, &lines);
            return;
        }

        match self.section {
            Section::Jobs => self.current().jobs.draw(canvas, area, title, state),
            Section::Ledger => self.current().ledger.draw(canvas, area, title, state),
            Section::Commands => self.current().commands.draw(canvas, area, state),
            Section::Model => self.binding.draw(canvas, area),
        }
    }
}
