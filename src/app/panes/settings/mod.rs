//! The Settings tab: one agent's settings, in a form that the operator edits and saves.

mod agent_choice;
mod clash;
mod differences;
mod history;
mod history_link;
mod loading;
mod profiles;
mod readings;
mod restore;
mod revert;
mod save;
mod save_many;
mod view;

use ratatui::layout::Rect;

use self::{
    clash::ClashDecision,
    differences::DifferencesDialog,
    history::{HistoryDialog, PastValues},
    history_link::WantedHistory,
    profiles::ProfileList,
    save::SaveSettings,
};
use super::switch_agent;
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::form_editor::FormEditor,
        context::Context,
        dialogs::write_prompt::WritePrompt,
        keys::{Action, KeyContext},
        pending::{Loading, Pending},
        state::{
            State,
            settings::{OpenSettings, draft_key},
        },
    },
    error::Error,
    form::{Finding, Form},
    model::{ids::AgentId, settings::LoadedSettings, write::WriteTarget},
    outbox,
    widgets::{Canvas, TextField},
};

const FORM_CONTEXTS: &[KeyContext] = &[KeyContext::Form, KeyContext::Settings, KeyContext::List];

/// The actions that a narrow footer keeps.
const MAIN_ACTIONS: &[Action] = &[
    Action::ReviewForm,
    Action::Open,
    Action::UndoField,
    Action::Add,
    Action::Variant,
    Action::History,
    Action::Restore,
    Action::Profiles,
    Action::SaveOnMany,
    Action::CompareAgents,
    Action::NextAgent,
];

/// The pane of the Settings tab. The forms themselves are in the shared state, one for each agent.
#[derive(Default)]
pub struct SettingsPane {
    editor: FormEditor,
    is_shown: bool,
    /// Shown in place of the form while the operator chooses whose settings to see.
    profile_list: Option<ProfileList>,

    read: Option<SettingsRead>,
    /// The operator's decision on a field that someone else changed too.
    clash_decision: Pending<ClashDecision>,
    /// The entry that the operator chooses in the history dialog.
    history_choice: Pending<PastValues>,
    /// A history to open as soon as its settings have been read.
    wanted_history: Option<WantedHistory>,
    /// Where the edits go once they have passed the review.
    destination: Destination,
}

/// Which agents get the edits in the form.
#[derive(Clone, Copy, Default)]
enum Destination {
    #[default]
    AgentInView,
    SeveralAgents,
}

/// The newest read of an agent's settings.
struct SettingsRead {
    agent: AgentId,
    loading: Loading<LoadedSettings>,
}

/// The settings of the agent in view, once they have been read.
fn current_settings(state: &State) -> Option<&OpenSettings> {
    state.agents[state.current_agent].settings.value.as_ref()
}

fn current_settings_mut(state: &mut State) -> Option<&mut OpenSettings> {
    state.agents[state.current_agent].settings.value.as_mut()
}

/// Whether the agent in view is known to have several sets of settings.
fn has_profiles(state: &State) -> bool {
    let has_chosen_profile = state.agents[state.current_agent].profile.is_some();
    let shows_profile = current_settings(state).is_some_and(|open| open.profile_name.is_some());

    has_chosen_profile || shows_profile
}

// Editing and saving.
impl SettingsPane {
    fn on_form_action(&mut self, action: Action, cx: &mut Context) {
        let Some(open) = current_settings_mut(&mut cx.state) else {
            return;
        };

        match action {
            Action::ReviewForm => self.review(Destination::AgentInView, cx),
            Action::SaveOnMany => self.review(Destination::SeveralAgents, cx),
            Action::Restore => restore::undo_last_save(cx),
            Action::History => {
                let settings = open.as_loaded();
                self.history_choice = HistoryDialog::open(&settings, None, cx);
            }
            Action::Copy => match self.editor.text_to_copy(&open.form) {
                Some(text) => cx.copy(text),
                None => cx.info("There is nothing here to copy"),
            },
            _ => {
                if let Err(refusal) = self.editor.on_action(action, &mut open.form) {
                    cx.info(refusal);
                }
            }
        }
    }

    /// Stores the unsaved edits to the agent's settings, so that they outlast the console.
    fn store_draft(&self, agent: AgentId, cx: &mut Context) {
        let agent_state = &cx.state.agents[agent];
        let Some(open) = &agent_state.settings.value else {
            return;
        };

        // Only the form in view can have a field that is being typed in.
        let edits = if agent == cx.state.current_agent {
            self.editor.draft(&open.form)
        } else {
            open.form.draft(None)
        };

        let key = draft_key(&agent_state.connection, &open.instance_id);
        cx.state.drafts.set_edits(&key, edits);
    }

    /// Opens the prompt that saves the edits, or shows what must be settled first.
    fn review(&mut self, destination: Destination, cx: &mut Context) {
        self.destination = destination;

        let agent_state = &mut cx.state.agents[cx.state.current_agent];
        let Some(open) = &mut agent_state.settings.value else {
            return;
        };

        let is_edit_accepted = self.editor.finish_edit(&mut open.form);
        if !is_edit_accepted {
            return;
        }
        if let Err(error) = outbox::require_writable(&agent_state.connection) {
            cx.error(&error);
            return;
        }

        match open.form.patch(open.patch_style) {
            Ok(None) => cx.info("Nothing has been changed"),
            Ok(Some(_)) if open.form.clashes().is_empty() => match destination {
                Destination::AgentInView => open_save_prompt(cx),
                Destination::SeveralAgents => agent_choice::open_for_form(cx),
            },
            Ok(Some(_)) => self.clash_decision = clash::ask_about_first(cx),
            Err(findings) => {
                mark_fields(&mut open.form, &findings);
                self.editor.select(&mut open.form, &findings[0].path);
                cx.error(&not_saved_error(&findings));
            }
        }
    }

    fn on_clash_decided(&mut self, decision: &ClashDecision, cx: &mut Context) {
        if let Some(open) = current_settings_mut(&mut cx.state) {
            open.form.settle_clash(&decision.path, decision.keeps_mine);
        }
        self.store_draft(cx.state.current_agent, cx);

        self.review(self.destination, cx);
    }

    /// The shared state already holds the write's result.
    fn on_settings_written(&mut self, agent: AgentId, cx: &mut Context) {
        // A read that began before the write would bring back the old values.
        if self.read.as_ref().is_some_and(|read| read.agent == agent) {
            self.read = None;
        }

        self.store_draft(agent, cx);
    }

    /// Handles the broadcast if it is the reply of a query or a dialog that this pane started.
    fn on_reply(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(profile_list) = &mut self.profile_list {
            profile_list.on_broadcast(broadcast);
        }

        if let Some(read) = &mut self.read
            && let Some(result) = read.loading.resolve(broadcast)
        {
            let agent = read.agent;
            self.on_loaded(agent, result, cx);
        }

        if let Some(decision) = self.clash_decision.resolve(broadcast) {
            self.on_clash_decided(&decision, cx);
        }

        if let Some(past) = self.history_choice.resolve(broadcast) {
            restore::load_past_values(&past, cx);
            self.store_draft(cx.state.current_agent, cx);
        }
    }
}

fn open_save_prompt(cx: &mut Context) {
    if let Some(save) = SaveSettings::for_current_agent(&cx.state) {
        cx.open(WritePrompt::new(save, &cx.state));
    }
}

/// Some findings only come up when the patch is built. This shows those beside their fields too.
fn mark_fields(form: &mut Form, findings: &[Finding]) {
    let unmarked = findings
        .iter()
        .filter(|finding| !form.findings().contains(finding))
        .map(|finding| Finding {
            blocks_saving: false,
            ..finding.clone()
        })
        .collect();

    form.set_save_findings(unmarked);
}

/// `findings` must not be empty.
fn not_saved_error(findings: &[Finding]) -> Error {
    let first = &findings[0];

    match findings.len() - 1 {
        0 => Error::failed(format!("Not saved: {first}")),
        others => Error::failed(format!("Not saved: {first} (and {others} more)")),
    }
}

impl Component for SettingsPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        match &self.profile_list {
            Some(profile_list) => profile_list.key_contexts(),
            None => self.editor.key_contexts(FORM_CONTEXTS),
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::Open if self.profile_list.is_some() => Some("choose"),
            _ => None,
        }
    }

    /// The tab's own actions matter more than the rarer ways to edit a field.
    fn promotes(&self, action: Action) -> bool {
        let is_form_focused = self.profile_list.is_none() && self.editor.is_browsing();

        is_form_focused && MAIN_ACTIONS.contains(&action)
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        if self.profile_list.is_some() {
            return !matches!(action, Action::Copy | Action::NextPane);
        }

        let open = current_settings(state);
        match action {
            Action::NextAgent | Action::PreviousAgent => true,
            Action::Profiles => has_profiles(state),
            Action::History => open.is_some(),
            Action::CompareAgents => state.agents.len() > 1,
            Action::SaveOnMany => {
                state.agents.len() > 1 && open.is_some_and(|open| open.form.has_edits())
            }
            Action::Restore => open.is_some_and(|open| open.mismatch.is_some()),
            _ => open.is_some_and(|open| self.editor.offers(action, &open.form)),
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        // The operator has moved on, so a late answer must not open a dialog.
        self.wanted_history = None;

        match action {
            Action::CompareAgents | Action::SaveOnMany if cx.state.agents.len() < 2 => {
                cx.info("There is only one agent");
            }
            Action::CompareAgents => {
                let dialog = DifferencesDialog::new(cx);
                cx.open(dialog);
            }
            Action::NextAgent | Action::PreviousAgent => {
                switch_agent(action, cx);
                self.editor = FormEditor::default();
                self.load(cx);
            }
            Action::Refresh => self.load(cx),
            _ if self.profile_list.is_some() => self.on_profile_list_action(action, cx),
            Action::Profiles => {
                if has_profiles(&cx.state) {
                    self.profile_list = Some(ProfileList::load(cx));
                }
            }
            _ => self.on_form_action(action, cx),
        }

        if !matches!(action, Action::Move(_)) {
            self.store_draft(cx.state.current_agent, cx);
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        match &mut self.profile_list {
            Some(profile_list) => profile_list.field(),
            None => self.editor.field(),
        }
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        if let Some(profile_list) = &mut self.profile_list {
            profile_list.on_field_changed();
            return;
        }

        if let Some(open) = current_settings(&cx.state) {
            self.editor.on_field_changed(&open.form);
        }
        self.store_draft(cx.state.current_agent, cx);
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        match broadcast {
            Broadcast::TabShown(tab) => self.on_tab_shown(*tab, cx),
            Broadcast::DialectReplaced(agent)
                if self.is_shown && *agent == cx.state.current_agent =>
            {
                self.load(cx)
            }
            Broadcast::ShowSettingsHistory { agent, version } => {
                self.show_history(*agent, version.clone(), cx);
            }
            Broadcast::AgentReached(agent) => self.on_agent_reached(*agent, cx),
            Broadcast::WriteFinished(write, _) if write.target == WriteTarget::Settings => {
                if let Some(agent) = write.connection.agent() {
                    self.on_settings_written(agent, cx);
                }
            }
            _ => self.on_reply(broadcast, cx),
        }
    }

    fn misread_agent(&self, state: &State) -> Option<AgentId> {
        let agent = state.current_agent;

        state.agents[agent].settings.is_misread().then_some(agent)
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        match &self.profile_list {
            Some(profile_list) => profile_list.draw(canvas, area, state),
            None => view::draw(canvas, area, &self.editor, state),
        }
    }
}
