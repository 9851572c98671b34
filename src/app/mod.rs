//! The console's state, as a function of the messages that it gets. The root only routes.

mod agent_state;
pub mod card_lines;
mod chrome;
mod event_line;
mod filter_bar;
mod form_editor;
pub mod keymap;
mod keys;
mod layer;
pub mod message;
mod mouse;
mod overlays;
mod panes;
mod record_list;
mod scrollback;
mod shared;
mod tab;
#[cfg(test)]
mod tests;
mod typed;

use std::sync::Arc;

use jiff::{Timestamp, tz::TimeZone};
use ratatui::layout::Rect;

use self::{
    keymap::Keymap,
    keys::{Action, KeyBinding, KeyContext},
    layer::Component,
    message::{Effect, Exit, ExternalProgram, Message, Task},
    overlays::{approvals::Approvals, connect::Connect, help, outbox::OutboxView, palette::Palette},
    shared::{Shared, Weight},
    tab::Tab,
};
use crate::{
    config::{Config, TokenSource},
    error::Error,
    model::{
        event::Cursor,
        ids::{ByAgent, ConnectionId},
    },
    text, time,
    widgets::{Canvas, FIELD_LIMIT, Key, ClickTarget, TextField},
};

/// How long "press it again" lasts, and how long a notice stays.
const SECOND_PRESS_MS: i64 = 2500;
const NOTICE_MS: i64 = 5000;

pub struct App {
    shared: Shared,
    panes: Vec<Box<dyn Component>>,
    tab: Tab,
    /// The last one has the keys.
    dialogs: Vec<Box<dyn Component>>,
    /// A way of quitting that waits for its second press.
    armed: Option<(Action, Timestamp)>,
    saved_cursors: ByAgent<Option<Cursor>>,
    /// Of the last frame, for the mouse.
    targets: Vec<(Rect, ClickTarget)>,
}

impl App {
    pub fn new(config: Arc<Config>, keymap: Keymap, now: Timestamp, zone: TimeZone) -> Self {
        let shared = Shared::new(config, keymap, now, zone);
        let mut dialogs: Vec<Box<dyn Component>> = Vec::new();
        if shared.config.connections().next().is_none() && shared.config.module.socket.is_none() {
            dialogs.push(Box::new(Connect::first(&shared)));
        }
        let mut app = Self {
            panes: panes::all(&shared),
            tab: Tab::Agent,
            dialogs,
            armed: None,
            targets: Vec::new(),
            saved_cursors: shared.agents.iter().map(|_| None).collect(),
            shared,
        };
        if app.shared.config.design.is_some() {
            app.shared.post(Message::TabShown(Tab::Eva));
        } else if app.shared.agents.is_empty() && app.shared.config.hall.is_some() {
            app.shared.post(Message::TabShown(Tab::Hall));
        }
        app
    }

    pub fn update(&mut self, message: Message, now: Timestamp) -> Vec<Effect> {
        self.shared.now = now;
        match message {
            Message::Key(key) => self.press(key),
            Message::Mouse(mouse) => self.point(mouse),
            Message::Paste(text) => self.paste(&text),
            Message::Edited(Ok(text)) => self.edit_field(|field| field.set_text(&text)),
            Message::Edited(Err(error)) => self.shared.error(&error),
            Message::Tick => {
                self.shared.notice.take_if(|notice| {
                    notice.weight == Weight::Passing && time::millis_between(notice.since, now) > NOTICE_MS
                });
                self.save_cursors();
                self.shared.post(Message::Tick);
            }
            other => self.shared.post(other),
        }
        self.settle();
        std::mem::take(&mut self.shared.effects)
    }

    /// What must still be stored before the console ends.
    pub fn close(&mut self) -> Vec<Effect> {
        self.save_cursors();
        std::mem::take(&mut self.shared.effects)
    }

    /// Whether there is work that needs no message, to be done by `work` between messages.
    pub fn has_work(&self) -> bool {
        self.shared.events.is_sweeping()
    }

    pub fn work(&mut self) {
        self.shared.events.sweep();
    }

    /// Returns the frame's number, to be given back in `Message::Drawn`.
    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect) -> u64 {
        self.shared.frame += 1;
        let hints = chrome::hints(&self.possible(), self.top());
        let body = chrome::draw_frame(canvas, area, &self.shared, self.tab, &hints);
        self.panes[self.tab.position()].draw(canvas, body, &self.shared);
        if let Some(dialog) = self.dialogs.last() {
            dialog.draw(canvas, body, &self.shared);
        }
        chrome::draw_status(canvas, area, &self.shared);
        self.targets = std::mem::take(&mut canvas.targets);
        self.shared.frame
    }

    /// Delivers what the layers have posted, and opens and closes their dialogs.
    fn settle(&mut self) {
        loop {
            self.dialogs.retain(|dialog| !dialog.is_closed());
            self.dialogs.append(&mut self.shared.opening);
            let Some(mut message) = self.shared.posted.pop_front() else { return };
            self.shared.absorb(&mut message);
            match message {
                Message::TabShown(tab) => self.tab = tab,
                Message::Chosen(action) => self.choose(action),
                _ => {}
            }
            self.panes.iter_mut().chain(&mut self.dialogs).for_each(|layer| layer.on_broadcast(&message, &mut self.shared));
            if let Message::Written(flight, report) = &message {
                self.shared.announce_outcome(flight, report);
            }
        }
    }

    fn top(&self) -> &dyn Component {
        &**self.dialogs.last().unwrap_or(&self.panes[self.tab.position()])
    }

    fn top_mut(&mut self) -> (&mut dyn Component, &mut Shared) {
        (&mut **self.dialogs.last_mut().unwrap_or(&mut self.panes[self.tab.position()]), &mut self.shared)
    }

    fn contexts(&self) -> Vec<KeyContext> {
        let mut contexts = self.top().key_contexts().to_vec();
        if self.dialogs.is_empty() && !contexts.contains(&KeyContext::Field) {
            contexts.push(KeyContext::Console);
        }
        contexts.push(KeyContext::Anywhere);
        contexts
    }

    /// The bindings that would do something now, each action once.
    fn possible(&mut self) -> Vec<&'static KeyBinding> {
        let has_plain_field = self.top_mut().0.field().is_some_and(|field| !field.is_secret());
        let mut possible: Vec<&KeyBinding> = Vec::new();
        for binding in self.shared.keymap.bindings(&self.contexts()) {
            let offered = match binding.action {
                Action::NextAgent | Action::PreviousAgent => {
                    self.shared.agents.len() > 1 && self.top().offers(binding.action, &self.shared)
                }
                Action::Unframed => self.shared.last_copied.is_some(),
                Action::Approvals => !self.shared.approvals.is_empty(),
                Action::Editor => has_plain_field,
                Action::Help | Action::Back if binding.context != KeyContext::List => true,
                _ if matches!(binding.context, KeyContext::Console | KeyContext::Anywhere) => true,
                action => self.top().offers(action, &self.shared),
            };
            let shadowed =
                possible.iter().any(|other| other.action == binding.action || other.keys[0] == binding.keys[0]);
            if offered && !shadowed && !(binding.writes && self.shared.config.read_only) {
                possible.push(binding);
            }
        }
        possible
    }

    fn press(&mut self, key: Key) {
        let now = self.shared.now;
        self.shared
            .notice
            .take_if(|notice| notice.weight != Weight::Alarm || time::millis_between(notice.since, now) > NOTICE_MS);
        let contexts = self.contexts();
        // A letter is text in a field. In a dialog, a digit must not take the operator to another tab.
        let is_text = matches!(key, Key::Char(_)) && contexts.contains(&KeyContext::Field);
        let applies = |binding: &KeyBinding, key: Key| {
            let is_stray =
                matches!(key, Key::Char(_)) && binding.context == KeyContext::Anywhere && !self.dialogs.is_empty();
            !is_text && !is_stray && binding.keys.contains(&key)
        };
        let bound = |key| self.shared.keymap.bindings(&contexts).find(|binding| applies(binding, key));
        if let Some(binding) = bound(key).or_else(|| bound(key.in_latin_layout())) {
            return self.perform(binding.action, binding.writes);
        }
        self.armed = None;
        let mut taken = false;
        self.edit_field(|field| taken = field.press(if let Key::Alt(_) = key { key.in_latin_layout() } else { key }));
        if let Some(plain) = key.without_alt().filter(|_| !taken) {
            self.press(Key::Esc);
            self.settle();
            self.press(plain);
        }
    }

    fn paste(&mut self, pasted: &str) {
        let mut fits = None;
        self.edit_field(|field| fits = Some(field.paste(pasted)));
        match fits {
            Some(true) => {}
            Some(false) => self.shared.error(&Error::failed(format!(
                "Not pasted: a field holds at most {}",
                text::size(FIELD_LIMIT as u64)
            ))),
            None => self.shared.info("Not pasted: no text field has the keys"),
        }
    }

    fn edit_field(&mut self, edit: impl FnOnce(&mut TextField)) {
        let (layer, shared) = self.top_mut();
        let Some(field) = layer.field() else { return };
        let before = field.text();
        edit(field);
        if field.text() != before {
            layer.on_field_changed(shared);
        }
    }

    /// An action from the palette, which is asked again whether it is still possible.
    fn choose(&mut self, action: Action) {
        match self.possible().into_iter().find(|binding| binding.action == action) {
            Some(binding) => self.perform(action, binding.writes),
            None => self.shared.info("That is no longer possible"),
        }
    }

    fn perform(&mut self, action: Action, writes: bool) {
        let now = self.shared.now;
        let is_second_press = (self.armed.replace((action, now)))
            .is_some_and(|(armed, at)| armed == action && time::millis_between(at, now) < SECOND_PRESS_MS);
        match action {
            _ if writes && self.shared.config.read_only => self.shared.info("This console is read-only"),
            Action::Interrupt | Action::Quit if is_second_press => self.shared.effects.push(Effect::Exit(Exit::Quit)),
            Action::Interrupt => {
                let (layer, shared) = self.top_mut();
                if !layer.stop(shared) {
                    self.leave();
                }
                if self.shared.notice.is_none() {
                    self.shared.info("Ctrl-C again quits. Drafts are saved");
                }
            }
            Action::Quit if self.shared.flights.is_empty() && !self.shared.chat_badge.1 => {
                self.shared.effects.push(Effect::Exit(Exit::Quit))
            }
            Action::Quit => {
                let key = self.shared.keymap.key(KeyContext::Console, Action::Quit);
                self.shared.info(if self.shared.flights.is_empty() {
                    format!("Eva is still answering. {key} again quits, and leaves the turn incomplete")
                } else {
                    format!("A write is being sent. {key} again quits, and leaves it in the outbox")
                });
            }
            Action::Tab(tab) => {
                // Each step leaves one field or dialog, and keeps its draft.
                for _ in 0..=2 * self.dialogs.len() {
                    self.leave();
                }
                self.shared.post(Message::TabShown(tab));
            }
            Action::Suspend => self.shared.effects.push(Effect::Suspend),
            Action::Redraw => self.shared.effects.push(Effect::Redraw),
            Action::Editor => match self.top_mut().0.field().map(|field| (field.is_secret(), field.text())) {
                Some((false, text)) => self.shared.effects.push(Effect::Foreground(ExternalProgram::Edit(text))),
                Some((true, _)) => self.shared.info("A secret is never written to an editor's file"),
                None => {}
            },
            Action::Help => {
                let help = help::of(&self.possible());
                self.shared.open(help);
            }
            Action::Palette => {
                let palette = Palette::new(self.possible(), &self.shared);
                self.shared.open(palette);
            }
            Action::ShowOutbox => {
                let view = OutboxView::new(&self.shared);
                self.shared.open(view);
            }
            Action::Approvals => self.dialogs.push(Box::new(Approvals::new(&self.shared))),
            Action::Login => self.log_in(),
            Action::Unframed => match self.shared.last_copied.clone() {
                Some(text) => self.shared.effects.push(Effect::Foreground(ExternalProgram::Unframed(text))),
                None => self.shared.info("Nothing has been copied yet"),
            },
            action => {
                if action == Action::Refresh {
                    self.shared.run(Task::Refresh);
                }
                let (layer, shared) = self.top_mut();
                layer.on_action(action, shared);
            }
        }
    }

    fn leave(&mut self) {
        if !self.dialogs.is_empty() || self.top().key_contexts().contains(&KeyContext::Field) {
            let (layer, shared) = self.top_mut();
            layer.on_action(Action::Back, shared);
            self.settle();
        }
    }

    fn log_in(&mut self) {
        let Some(id) = self.connection_to_log_in() else {
            return self.dialogs.push(Box::new(Connect::first(&self.shared)));
        };

        match id.in_config(&self.shared.config) {
            Some(connection) if matches!(connection.token, TokenSource::Command(_)) => {
                self.shared.effects.push(Effect::Foreground(ExternalProgram::TokenCommand(id)));
            }
            Some(connection) => self.dialogs.push(Box::new(Connect::new_token(id, connection))),
            None => {}
        }
    }

    /// The connection on the screen if its token was refused, or else the next one whose token was.
    fn connection_to_log_in(&self) -> Option<ConnectionId> {
        let shared = &self.shared;
        let shown = match self.tab {
            Tab::Eva if shared.config.eva.is_some() => return Some(ConnectionId::Eva),
            Tab::Hall if shared.config.hall.is_some() => Some(ConnectionId::Hall),
            _ if shared.agents.is_empty() => None,
            _ => Some(ConnectionId::Agent(shared.current_agent)),
        };

        let is_refused = |id: &ConnectionId| {
            let error = match id {
                ConnectionId::Agent(agent) => shared.agents[*agent].info.error.as_ref(),
                ConnectionId::Hall => shared.inbox.error.as_ref(),
                ConnectionId::Eva => None,
            };
            error.is_some_and(Error::needs_token)
        };
        let all = || ConnectionId::all(&shared.config).map(|(id, _)| id);
        all().skip_while(|id| Some(*id) != shown).chain(all()).find(is_refused).or(shown)
    }

    fn save_cursors(&mut self) {
        for (agent, saved) in self.shared.agents.ids().zip(self.saved_cursors.iter_mut()) {
            if let Some(manifest) = &self.shared.agents[agent].info.value
                && let Some(cursor) = self.shared.events.cursor(agent, manifest.instance_id.clone())
                && saved.replace(cursor.clone()).as_ref() != Some(&cursor)
            {
                self.shared.run(Task::SaveCursor { agent, cursor });
            }
        }
    }
}
