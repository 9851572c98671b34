//! The Views tab: the tables that an agent declares. Nothing here names a view, a column or a
//! filter of any one agent.

mod agent_views;
mod batch;
mod filters;

use std::sync::Arc;

use ratatui::layout::Rect;

use self::{agent_views::AgentViews, batch::BatchToRun};
use super::switch_agent;
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::visited_agents::VisitedAgents,
        context::Context,
        dialogs::{picker::Picker, run_action::ActionToRun},
        keys::{Action, KeyContext},
        pending::{Loading, Pending},
        state::State,
        tab::Tab,
    },
    error::Result,
    model::{ids::AgentId, view::View},
    widgets::{Canvas, TextField},
    workflows::work::ListViews,
};

const KEYS: &[KeyContext] = &[
    KeyContext::Views,
    KeyContext::Records,
    KeyContext::Sections,
    KeyContext::List,
];

/// The Views tab's pane.
pub struct ViewsPane {
    /// The agent in view. It follows the console's current agent whenever the tab is shown.
    agent: AgentId,
    is_shown: bool,
    by_agent: VisitedAgents<AgentViews>,
    /// The request for the views of the agent in view.
    loading: Loading<Arc<[View]>>,
    /// The answer of the picker that asks which action to run on a record.
    action_choice: Pending<ActionToRun>,
    /// The same for the marked records.
    batch_choice: Pending<BatchToRun>,
}

impl ViewsPane {
    pub fn new(state: &State) -> Self {
        let agent = state.current_agent;

        Self {
            agent,
            is_shown: false,
            by_agent: VisitedAgents::new(agent, AgentViews::new(agent)),
            loading: Loading::default(),
            action_choice: Pending::default(),
            batch_choice: Pending::default(),
        }
    }

    fn current(&self) -> &AgentViews {
        self.by_agent.current()
    }

    fn current_mut(&mut self) -> &mut AgentViews {
        self.by_agent.current_mut()
    }

    /// Turns to the console's current agent, and asks which views it declares.
    fn refresh(&mut self, cx: &mut Context) {
        self.agent = cx.state.current_agent;
        self.by_agent.turn_to(self.agent, AgentViews::new);
        self.loading = cx.query(ListViews { agent: self.agent });
    }

    /// Asks which action to run on the selected record. A view's only action starts at once.
    fn choose_action(&mut self, cx: &mut Context) -> Result<()> {
        let actions = self.current().record_actions(&cx.state)?;
        if let [only_action] = actions.as_slice() {
            return only_action.clone().start(cx);
        }

        let choices = actions
            .into_iter()
            .map(|choice| (choice.action.title.clone(), choice));
        self.action_choice = Picker::new("Action", choices).open(cx);
        Ok(())
    }

    /// Asks which action to run on the marked records.
    fn choose_batch_action(&mut self, cx: &mut Context) -> Result<()> {
        let batches = self.current().batch_actions(&cx.state)?;

        // A batch skips the records that have changed, and the list should show which they are.
        if let Some(list) = &mut self.current_mut().list {
            list.load_if_short(cx);
        }

        if let [only_batch] = batches.as_slice() {
            return only_batch.clone().start(cx);
        }

        let choices = batches
            .into_iter()
            .map(|batch| (batch.action.title.clone(), batch));
        self.batch_choice = Picker::new("Action on the marked records", choices).open(cx);
        Ok(())
    }
}

impl Component for ViewsPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        match &self.current().list {
            Some(list) => list.key_contexts(KEYS),
            None => KEYS,
        }
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::NextAgent | Action::PreviousAgent => true,
            Action::ActOnRecord if self.current().has_marks() => {
                !state.agents[self.agent].connection.read_only
            }
            Action::ActOnRecord => self.current().record_actions(state).is_ok(),
            _ => self.current().offers(action),
        }
    }

    fn is_in_detail(&self) -> bool {
        let list = self.current().list.as_ref();

        list.is_some_and(|list| list.is_reading_detail())
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::NextSection => Some("view"),
            Action::Complete => Some("complete"),
            _ => None,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::NextAgent | Action::PreviousAgent => {
                switch_agent(action, cx);
                self.refresh(cx);
            }
            Action::ActOnRecord => {
                let result = if self.current().has_marks() {
                    self.choose_batch_action(cx)
                } else {
                    self.choose_action(cx)
                };
                if let Err(error) = result {
                    cx.error(&error);
                }
            }
            Action::Refresh => {
                if let Some(list) = &mut self.current_mut().list {
                    list.load(cx);
                }
                self.refresh(cx);
            }
            _ if self.current().offers(action) => self.current_mut().on_action(action, cx),
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.current_mut().list.as_mut()?.field()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        if let Some(list) = &mut self.current_mut().list {
            list.on_field_changed(cx);
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        // A page or a write's result may arrive for an agent that is no longer in view.
        for views in self.by_agent.iter_mut() {
            views.on_broadcast(broadcast, cx);
        }

        if let Some(result) = self.loading.resolve(broadcast) {
            self.current_mut().on_views_listed(result, cx);
        }
        if let Some(action) = self.action_choice.resolve(broadcast)
            && let Err(error) = action.start(cx)
        {
            cx.error(&error);
        }
        if let Some(batch) = self.batch_choice.resolve(broadcast)
            && let Err(error) = batch.start(cx)
        {
            cx.error(&error);
        }

        match broadcast {
            Broadcast::TabShown(Tab::Views) => {
                self.is_shown = true;
                self.refresh(cx);
            }
            Broadcast::TabShown(_) => self.is_shown = false,
            Broadcast::DialectReplaced(agent) if self.is_shown && *agent == self.agent => {
                self.refresh(cx);
            }
            Broadcast::AgentReached(agent)
                if self.is_shown && *agent == self.agent && self.current().has_listing_failed() =>
            {
                self.refresh(cx);
            }
            _ => {}
        }
    }

    fn misread_agent(&self, _: &State) -> Option<AgentId> {
        self.current().is_misread().then_some(self.agent)
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        self.current().draw(canvas, area, state);
    }
}
