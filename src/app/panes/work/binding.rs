//! The Model section: shows which model an agent uses through Eva, and starts a change to it.

use ratatui::layout::Rect;

use super::binding_change::BindingIntent;
use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        context::Context,
        keys::Action,
        pending::Loading,
        state::{State, remote::Remote},
    },
    model::{ids::AgentId, write::WriteTarget},
    widgets::{Canvas, Line, document},
    workflows::work::{BindingState, ReadBinding},
};

/// One agent's model binding, as it was last read.
pub struct BindingSection {
    agent: AgentId,
    last_read: Remote<BindingState>,
    loading: Loading<BindingState>,
}

impl BindingSection {
    pub fn new(agent: AgentId) -> Self {
        Self {
            agent,
            last_read: Remote::default(),
            loading: Loading::default(),
        }
    }

    pub fn load(&mut self, cx: &mut Context) {
        self.loading = cx.query(ReadBinding { agent: self.agent });
    }

    pub fn is_unread(&self) -> bool {
        self.last_read.value.is_none()
    }

    pub fn offers(&self, action: Action, state: &State) -> bool {
        let Some(last_read) = &self.last_read.value else {
            return false;
        };
        if state.agents[self.agent].connection.read_only {
            return false;
        }

        match action {
            Action::SetBinding => true,
            Action::DeleteBinding => last_read.binding.is_some(),
            _ => false,
        }
    }

    pub fn on_action(&self, action: Action, cx: &mut Context) {
        let Some(last_read) = &self.last_read.value else {
            return;
        };

        let started = match action {
            Action::SetBinding => BindingIntent::start_setting(self.agent, last_read, cx),
            Action::DeleteBinding => BindingIntent::start_deleting(self.agent, last_read, cx),
            _ => return,
        };
        if let Err(error) = started {
            cx.error(&error);
        }
    }

    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(result) = self.loading.resolve(broadcast) {
            self.last_read.set(result);
        }

        if let Broadcast::WriteFinished(write, _) = broadcast
            && write.connection == self.agent.into()
            && write.target == WriteTarget::ModelBinding
        {
            self.load(cx);
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        let title = chrome::panel_title("Model binding", &self.last_read);
        let inner = canvas.panel(area, &title, true);

        let mut lines = chrome::loading_or_error(&self.last_read);
        if let Some(last_read) = &self.last_read.value {
            match &last_read.binding {
                Some(binding) => lines.extend(document::fields(binding)),
                None => lines.push(Line::muted("This agent has no model binding")),
            }
        }
        canvas.paragraph(inner, &lines);
    }
}
