//! Tab 4: the settings form of one agent.

mod history;
mod profiles;
mod save;

use ratatui::layout::Rect;
use serde_json::Value;

use self::{history::History, profiles::ProfileList, save::Save};
use super::switch_agent;
use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        component::Component,
        components::form_editor::FormEditor,
        context::Context,
        dialogs::{old_picker::Picker, write_prompt::WritePrompt},
        keys::{Action, KeyContext},
        message::{PendingWrite, Reply, Request, RequestId},
        state::{State, agents::OpenSettings, remote::Remote},
        tab::Tab,
    },
    error::{Error, ErrorKind},
    form::{Finding, secrets},
    json::{self, Change, Path},
    model::{
        draft::DraftKey,
        ids::AgentId,
        settings::{LoadedSettings, SettingsWrite},
        write::WriteTarget,
    },
    outbox::{self, Outcome},
    text,
    widgets::{Canvas, Line, Role, TextField, document, wrap},
    workflows::{TargetState, WriteResult, settings},
};

#[derive(Default)]
pub struct Settings {
    editor: FormEditor,
    is_shown: bool,
    loading: Option<(RequestId, AgentId)>,
    /// Shown in place of the form while the operator chooses whose settings to see.
    profiles: Option<ProfileList>,
    /// The question about a field that someone else changed too.
    clash: Option<(RequestId, Path)>,
}

fn open(state: &State) -> Option<&OpenSettings> {
    state.agents[state.current_agent].settings.value.as_ref()
}

fn open_mut(cx: &mut Context) -> Option<&mut OpenSettings> {
    cx.state.agents[cx.state.current_agent]
        .settings
        .value
        .as_mut()
}

/// Whether the agent in view is known to have several sets of settings.
fn has_profiles(state: &State) -> bool {
    state.agents[state.current_agent].profile.is_some()
        || open(state).is_some_and(|open| open.profile_name.is_some())
}

fn draft_key(agent: AgentId, instance_id: &str, state: &State) -> DraftKey {
    state.agents[agent].draft_key(instance_id, &WriteTarget::Settings, SettingsWrite::ACTION)
}

/// Lays the edits, from the form or else from the stored draft, over values that have just been read.
fn take_loaded(agent: AgentId, loaded: &LoadedSettings, cx: &mut Context) {
    let is_open = cx.state.agents[agent]
        .settings
        .value
        .as_ref()
        .is_some_and(|open| open.instance_id == loaded.instance_id);
    let draft = if is_open {
        Vec::new()
    } else {
        cx.state
            .drafts
            .adopt_edits(&draft_key(agent, &loaded.instance_id, &cx.state))
    };
    let remote = &mut cx.state.agents[agent].settings;
    let open = match remote.value.take().filter(|_| is_open) {
        Some(mut open) => {
            if !open.form.is_touched() {
                open.theirs.clear();
            } else {
                open.theirs.extend(secrets::shown_changes(
                    &loaded.schema,
                    open.form.original(),
                    &loaded.values,
                ));
            }
            open.form
                .rebase(loaded.schema.clone(), loaded.values.clone());
            OpenSettings {
                version: loaded.version.clone(),
                ..open
            }
        }
        None => {
            let mut form = loaded.form();
            form.restore(&draft);
            OpenSettings {
                form,
                version: loaded.version.clone(),
                instance_id: loaded.instance_id.clone(),
                profile_name: loaded.profile_name.clone(),
                patch_style: loaded.patch_style,
                theirs: Vec::new(),
                sending: None,
                mismatch: None,
            }
        }
    };
    remote.set(Ok(open));
}

fn take_report(agent: AgentId, flight: &PendingWrite, report: &WriteResult, cx: &mut Context) {
    let state = &mut cx.state.agents[agent];
    let Some(open) = &mut state.settings.value else {
        return;
    };
    let is_other_profile = |loaded: &LoadedSettings| {
        loaded.profile_name.is_some() && loaded.instance_id != open.instance_id
    };
    if matches!(&report.target_state, Some(Ok(TargetState::Settings(loaded))) if is_other_profile(loaded))
    {
        return;
    }

    // The write may have come from a card, and not from this form.
    let is_ours = open
        .sending
        .as_ref()
        .is_some_and(|sent| sent.draft.as_ref() == flight.draft.as_ref().map(|(key, _)| key));
    // A write of unknown outcome may yet be done, by a retry.
    let sent = open
        .sending
        .take_if(|_| is_ours && !matches!(report.outcome, Outcome::Unknown { .. }));
    match (&report.outcome, sent, &report.target_state) {
        (Outcome::Done(_), Some(sent), present) => {
            open.form.mark_saved(sent.intended.clone());
            open.theirs.clear();
            open.mismatch = match present {
                Some(Ok(TargetState::Settings(saved))) => sent.verify(saved),
                _ => None,
            };
        }
        (Outcome::Refused(error), ..) if is_ours => open.form.set_objections(settings::objections(
            error,
            &state.connection.dialect,
            &open.form,
        )),
        _ => {}
    }
    let complaint = open
        .mismatch
        .as_ref()
        .filter(|_| is_ours && matches!(report.outcome, Outcome::Done(_)))
        .map(|astray| {
            astray
                .lost_update()
                .unwrap_or(format!("these are not what you meant: {}", astray.names()))
        });
    match &report.target_state {
        Some(Ok(TargetState::Settings(loaded))) => take_loaded(agent, loaded, cx),
        Some(Err(error)) => state.settings.set(Err(error
            .clone()
            .context("the settings could not be read back"))),
        _ => {}
    }
    if let Some(complaint) = complaint {
        let restore = cx.state.keymap.key(KeyContext::Settings, Action::Restore);
        cx.alert(
            &Error::failed(format!("Saved, but {complaint}"))
                .with_hint(format!("{restore} on the Settings tab restores")),
        );
    }
}

/// Puts changes into the form, unsaved, and says so.
fn load_changes(changes: Vec<Change>, what: &str, cx: &mut Context) {
    let Some(open) = open_mut(cx) else { return };
    let secrets: Vec<_> = open
        .form
        .take_changes(changes)
        .iter()
        .map(Path::to_string)
        .collect();
    let secrets = if secrets.is_empty() {
        String::new()
    } else {
        format!(" Not brought back, being secret: {}", secrets.join(", "))
    };
    cx.info(format!("{what} are in the form, and not saved.{secrets}"));
}

impl Settings {
    fn load(&mut self, cx: &mut Context) {
        let agent = cx.state.current_agent;
        let profile = cx.state.agents[agent].profile.clone();

        self.profiles = None;
        self.loading = Some((cx.ask(Request::Settings { agent, profile }), agent));
    }

    /// The edits to the profile that is left stay in its draft, and come back when it is chosen again.
    fn choose_profile(&mut self, id: String, cx: &mut Context) {
        let agent = &mut cx.state.agents[cx.state.current_agent];
        if agent
            .settings
            .value
            .as_ref()
            .is_none_or(|open| open.instance_id != id)
        {
            agent.settings = Remote::default();
            self.editor = FormEditor::default();
        }

        agent.profile = Some(id);
        self.load(cx);
    }

    fn keep_draft(&self, agent: AgentId, cx: &mut Context) {
        if let Some(open) = &cx.state.agents[agent].settings.value {
            let draft = if agent == cx.state.current_agent {
                self.editor.draft(&open.form)
            } else {
                open.form.draft(None)
            };
            cx.state
                .drafts
                .set_edits(&draft_key(agent, &open.instance_id, &cx.state), draft);
        }
    }

    fn review(&mut self, cx: &mut Context) {
        let state = &mut cx.state.agents[cx.state.current_agent];
        let writable = outbox::writable(&state.connection);
        let Some(OpenSettings {
            form, patch_style, ..
        }) = &mut state.settings.value
        else {
            return;
        };
        if !self.editor.finish_edit(form) {
            return;
        }
        match (writable, form.patch(*patch_style)) {
            (Err(error), _) => cx.error(&error),
            (_, Ok(None)) => cx.info("Nothing has been changed"),
            (_, Err(faults)) => {
                // Those that only the patch knows of get their marks beside the fields too.
                let unmarked = faults
                    .iter()
                    .filter(|fault| !form.findings().contains(fault));
                form.set_objections(
                    unmarked
                        .map(|fault| Finding {
                            blocks: false,
                            ..fault.clone()
                        })
                        .collect(),
                );
                self.editor.select(form, &faults[0].path);
                let more = if faults.len() > 1 {
                    format!(" (and {} more)", faults.len() - 1)
                } else {
                    String::new()
                };
                cx.error(&Error::failed(format!("Not saved: {}{more}", faults[0])));
            }
            (_, Ok(Some(_))) if !form.clashes().is_empty() => self.ask_about_clash(cx),
            (_, Ok(Some(_))) => {
                let prompt = Save::new(&cx.state).map(|save| WritePrompt::new(save, &cx.state));
                prompt.into_iter().for_each(|prompt| cx.open(prompt));
            }
        }
    }

    fn ask_about_clash(&mut self, cx: &mut Context) {
        let Some((form, clash)) =
            open(&cx.state).and_then(|open| Some((&open.form, open.form.clashes().first()?)))
        else {
            return;
        };
        let side = |value: Option<&Value>| {
            let mut document = form.original().clone();
            clash.path.put(&mut document, value.cloned());
            document
        };
        let mut intro = Vec::new();
        for (whose, value) in [
            ("Theirs:", clash.new.as_ref()),
            ("Yours:", clash.path.get(form.current())),
        ] {
            intro.push(Line::new(Role::Title, whose));
            intro.extend(document::changes(&secrets::shown_changes(
                form.schema(),
                &side(clash.old.as_ref()),
                &side(value),
            )));
        }
        // Theirs comes first: a stray Enter must not overrule a colleague.
        let picker = Picker::new(
            format!("You and someone else both changed {}", clash.path),
            ["Take theirs", "Keep mine"],
        );
        let path = clash.path.clone();
        self.clash = Some((picker.introduced(intro).open(cx), path));
    }

    fn banner(open: &OpenSettings, state: &State) -> Vec<Line> {
        let mut lines = Vec::from_iter(
            open.form
                .schema()
                .caveat
                .iter()
                .map(|caveat| Line::new(Role::Warning, caveat)),
        );
        let homeless = open.form.findings().iter().filter(|finding| {
            !open
                .form
                .rows()
                .iter()
                .any(|row| finding.path.starts_with(&row.path))
        });
        lines.extend(homeless.take(3).map(|finding| {
            Line::new(
                if finding.blocks {
                    Role::Error
                } else {
                    Role::Warning
                },
                finding.to_string(),
            )
        }));
        if let Some(astray) = &open.mismatch {
            let key = state.keymap.key(KeyContext::Settings, Action::Restore);
            let headline = match astray.lost_update() {
                Some(lost) => {
                    format!("Saved, but {lost} (theirs → now). {key} loads their values.")
                }
                None => format!(
                    "The last save did not take as you meant (meant → found). {key} loads the values from before it."
                ),
            };
            lines.push(Line::new(Role::Error, headline));
            lines.extend(document::changes(&astray.wrong));
        }
        if !open.theirs.is_empty() && open.form.is_touched() {
            lines.push(Line::new(
                Role::Warning,
                "Changed by someone else while you were editing:",
            ));
            lines.extend(document::changes(&open.theirs));
        }
        lines
    }
}

impl Component for Settings {
    fn key_contexts(&self) -> &'static [KeyContext] {
        match &self.profiles {
            Some(profiles) => profiles.contexts(),
            None => self.editor.contexts().unwrap_or(&[
                KeyContext::Form,
                KeyContext::Settings,
                KeyContext::List,
            ]),
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Open && self.profiles.is_some()).then_some("choose")
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match (action, open(state)) {
            (Action::NextAgent | Action::PreviousAgent, _) => true,
            _ if self.profiles.is_some() => action != Action::Copy && action != Action::NextPane,
            (Action::Profiles, _) => has_profiles(state),
            (Action::History, Some(_)) => true,
            (Action::Restore, Some(open)) => open.mismatch.is_some(),
            (_, open) => open.is_some_and(|open| self.editor.offers(action, &open.form)),
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match (action, open_mut(cx)) {
            (Action::NextAgent | Action::PreviousAgent, _) => {
                switch_agent(action, cx);
                self.editor = FormEditor::default();
                self.load(cx);
            }
            (Action::Refresh, _) => self.load(cx),
            (Action::Back, Some(_))
                if self
                    .profiles
                    .as_ref()
                    .is_some_and(|list| !list.filter.is_in_use()) =>
            {
                self.profiles = None
            }
            _ if let Some(profiles) = &mut self.profiles => {
                if let Some(id) = profiles.act(action) {
                    self.choose_profile(id, cx);
                }
            }
            (Action::Profiles, _) => {
                if has_profiles(&cx.state) {
                    self.profiles = Some(ProfileList::load(cx));
                }
            }
            (_, None) => {}
            (Action::ReviewForm, _) => self.review(cx),
            (Action::History, Some(open)) => {
                let instance_id = open.instance_id.clone();
                let history = History::new(open.form.schema().clone(), &instance_id, cx);
                cx.open(history);
            }
            (Action::Restore, Some(open)) => {
                if let Some(astray) = open.mismatch.take() {
                    let whose = if astray.replaced_version.is_some() {
                        "Their values"
                    } else {
                        "The values from before that save"
                    };
                    load_changes(astray.restoring, whose, cx);
                }
            }
            (Action::Copy, Some(OpenSettings { form, .. })) => match self
                .editor
                .row(form)
                .filter(|row| !row.secret)
                .and_then(|row| row.path.get(form.masked()))
                .map(json::plain)
            {
                Some(text) => cx.copy(text),
                None => cx.info("There is nothing here to copy"),
            },
            (_, Some(open)) => self
                .editor
                .act(action, &mut open.form)
                .unwrap_or_else(|why| cx.info(why)),
        }
        if !matches!(action, Action::Move(_)) {
            self.keep_draft(cx.state.current_agent, cx);
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        match &mut self.profiles {
            Some(profiles) => profiles.filter.field.as_mut(),
            None => self.editor.field(),
        }
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        if let Some(profiles) = &mut self.profiles {
            return profiles.field_changed();
        }

        open(&cx.state)
            .into_iter()
            .for_each(|open| self.editor.field_changed(&open.form));
        self.keep_draft(cx.state.current_agent, cx);
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(profiles) = &mut self.profiles {
            profiles.receive(broadcast);
        }

        match broadcast {
            Broadcast::TabShown(tab) => {
                self.is_shown = *tab == Tab::Settings;
                // Another tab may switch the agent, and a half-made choice must not follow it there.
                self.editor.leave_choice();
                if self.is_shown {
                    self.load(cx);
                }
            }
            Broadcast::AgentReached(agent)
                if self.is_shown
                    && *agent == cx.state.current_agent
                    && self.profiles.is_none()
                    && cx.state.agents[*agent].settings.error.is_some() =>
            {
                self.load(cx)
            }
            Broadcast::OldReply(ticket, reply)
                if let Some((_, agent)) = self.loading.take_if(|(own, _)| own == ticket) =>
            {
                match reply {
                    // Under an open edit a list's items could shift. Saving will meet the newer version anyway.
                    Ok(Reply::Settings(loaded)) if self.editor.contexts().is_none() => {
                        take_loaded(agent, loaded, cx);
                        self.keep_draft(agent, cx);
                    }
                    Ok(_) => {}
                    Err(error)
                        if error.kind == ErrorKind::ProfileNeeded
                            && agent == cx.state.current_agent =>
                    {
                        let mut profiles = ProfileList::load(cx);
                        profiles.why = Some(error.message.clone());
                        self.profiles = Some(profiles);
                    }
                    Err(error) => cx.state.agents[agent].settings.set(Err(error.clone())),
                }
            }
            Broadcast::WriteFinished(flight, report)
                if flight.target == WriteTarget::Settings
                    && let Some(agent) = flight.connection.agent() =>
            {
                // A reading that began before the write would bring back the old values.
                self.loading.take_if(|(_, loading)| *loading == agent);
                take_report(agent, flight, report, cx);
                self.keep_draft(agent, cx);
            }
            Broadcast::Picked(ticket, choice)
                if let Some((_, path)) = self.clash.take_if(|(own, _)| own == ticket) =>
            {
                open_mut(cx)
                    .into_iter()
                    .for_each(|open| open.form.settle_clash(&path, *choice == 1));
                self.keep_draft(cx.state.current_agent, cx);
                self.review(cx);
            }
            Broadcast::SettingsEdited => self.keep_draft(cx.state.current_agent, cx),
            _ => {}
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        if let Some(profiles) = &self.profiles {
            return profiles.draw(canvas, area, state);
        }

        let agent = &state.agents[state.current_agent];
        let profile = open(state)
            .and_then(|open| open.profile_name.as_ref())
            .map(|name| format!(" · {name}"));
        let version = open(state)
            .and_then(|open| open.version.as_ref())
            .map(|version| format!(" · version {}", json::plain(version)));
        let changes = open(state)
            .map(|open| open.form.changes().len())
            .filter(|count| *count > 0);
        let title = chrome::title(
            format!(
                "Settings · {}{}{}",
                agent.name(),
                profile.unwrap_or_default(),
                version.unwrap_or_default()
            ),
            &agent.settings,
        )
        .and(
            Role::Added,
            changes
                .map(|count| format!(" · {} not saved", text::count(count, "change")))
                .unwrap_or_default(),
        );
        let inner = canvas.panel(area, &title, true);
        let rest = canvas.paragraph(inner, &chrome::state_lines(&agent.settings));
        if let Some(open) = open(state) {
            let banner = wrap(&Self::banner(open, state), rest.width);
            let rest = canvas.paragraph(
                rest,
                &banner[..banner.len().min(usize::from(rest.height) / 3)],
            );
            self.editor.draw(canvas, rest, &open.form);
        }
    }
}
