//! Opens the history of an agent's settings when another part of the console asks for it.

use super::{SettingsPane, current_settings_mut, history::HistoryDialog};
use crate::{
    app::{broadcast::Broadcast, components::form_editor::FormEditor, context::Context, tab::Tab},
    model::{ids::AgentId, settings::LoadedSettings},
};

/// The history that was asked for.
pub struct WantedHistory {
    agent: AgentId,
    version: Option<String>,
}

impl SettingsPane {
    /// Shows the agent's settings. The history follows once they have been read, because their
    /// schema says which of its values are secrets.
    pub(super) fn show_history(
        &mut self,
        agent: AgentId,
        version: Option<String>,
        cx: &mut Context,
    ) {
        if let Some(open) = current_settings_mut(&mut cx.state)
            && !self.editor.finish_edit(&mut open.form)
        {
            cx.info("Finish editing this field first");
            cx.broadcast(Broadcast::TabShown(Tab::Settings));
            return;
        }
        self.store_draft(cx.state.current_agent, cx);

        self.editor = FormEditor::default();
        self.wanted_history = Some(WantedHistory { agent, version });

        cx.state.follow_agent(agent);
        cx.broadcast(Broadcast::TabShown(Tab::Settings));
    }

    pub(super) fn open_wanted_history(
        &mut self,
        loaded: &LoadedSettings,
        agent: AgentId,
        cx: &mut Context,
    ) {
        if let Some(wanted) = self.wanted_history.take()
            && wanted.agent == agent
            && cx.state.current_agent == agent
        {
            self.history_choice = HistoryDialog::open(loaded, wanted.version, cx);
        }
    }
}
