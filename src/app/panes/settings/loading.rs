//! Reads the settings of the agent in view, and asks whose to read if the agent has several sets.

use super::{
    SettingsPane, SettingsRead, current_settings,
    profiles::{ProfileList, ProfileResponse},
};
use crate::{
    app::{
        components::form_editor::FormEditor, context::Context, keys::Action, state::remote::Remote,
        tab::Tab,
    },
    error::{ErrorKind, Result},
    model::{ids::AgentId, settings::LoadedSettings},
    workflows::settings::LoadSettings,
};

impl SettingsPane {
    pub(super) fn load(&mut self, cx: &mut Context) {
        let agent = cx.state.current_agent;
        let profile = cx.state.agents[agent].profile.clone();

        self.profile_list = None;
        self.read = Some(SettingsRead {
            agent,
            loading: cx.query(LoadSettings { agent, profile }),
        });
    }

    pub(super) fn on_loaded(
        &mut self,
        agent: AgentId,
        result: Result<LoadedSettings>,
        cx: &mut Context,
    ) {
        let is_current_agent = agent == cx.state.current_agent;
        let agent_state = &mut cx.state.agents[agent];

        match result {
            // New values could shift the items of a list under the field that is being edited, so
            // they are dropped. A save will meet the newer version anyway.
            Ok(_) if !self.editor.is_browsing() => {}
            Ok(loaded) => {
                let drafts = &mut cx.state.drafts;
                agent_state
                    .settings
                    .on_loaded(&loaded, &agent_state.connection, drafts);
                self.store_draft(agent, cx);
                self.open_wanted_history(&loaded, agent, cx);
            }
            Err(error) if error.kind == ErrorKind::ProfileNeeded && is_current_agent => {
                self.profile_list = Some(ProfileList::load(cx).with_explanation(error.message));
            }
            Err(error) => agent_state.settings.set(Err(error)),
        }
    }

    pub(super) fn on_tab_shown(&mut self, tab: Tab, cx: &mut Context) {
        self.is_shown = tab == Tab::Settings;

        // Another tab may switch the agent, and an open list of choices must not be applied to the
        // other agent's form.
        self.editor.close_choices();

        if self.is_shown {
            self.load(cx);
        } else {
            self.wanted_history = None;
        }
    }

    /// Reads the settings again if they are on the screen and their last read failed.
    pub(super) fn on_agent_reached(&mut self, agent: AgentId, cx: &mut Context) {
        let is_form_shown =
            self.is_shown && self.profile_list.is_none() && agent == cx.state.current_agent;
        let has_failed = cx.state.agents[agent].settings.error.is_some();

        if is_form_shown && has_failed {
            self.load(cx);
        }
    }

    /// The edits to the previous profile stay in its draft, and come back when it is chosen again.
    fn choose_profile(&mut self, id: String, cx: &mut Context) {
        let is_open = current_settings(&cx.state).is_some_and(|open| open.instance_id == id);
        let agent_state = &mut cx.state.agents[cx.state.current_agent];

        if !is_open {
            agent_state.settings = Remote::default();
            self.editor = FormEditor::default();
        }
        agent_state.profile = Some(id);

        self.load(cx);
    }

    pub(super) fn on_profile_list_action(&mut self, action: Action, cx: &mut Context) {
        let Some(profile_list) = &mut self.profile_list else {
            return;
        };
        let has_form_to_return_to = current_settings(&cx.state).is_some();

        match profile_list.on_action(action) {
            ProfileResponse::Chosen(id) => self.choose_profile(id, cx),
            ProfileResponse::Dismissed if has_form_to_return_to => self.profile_list = None,
            ProfileResponse::Dismissed | ProfileResponse::Handled => {}
        }
    }
}
