//! The console as a pure function: messages come in, and effects and frames go out. Nothing here
//! does I/O or reads a clock.
//!
//! This file only routes and draws. `incoming` applies messages to the state, `input` turns keys
//! into actions, and each pane and dialog is a [`Component`].

mod alerts;
mod background;
mod broadcast;
pub mod card_lines;
mod chrome;
mod component;
mod components;
mod console_actions;
mod context;
mod dialogs;
mod event_line;
pub mod handover_markdown;
mod incoming;
mod input;
pub mod keys;
mod login;
pub mod message;
mod mouse;
mod panes;
mod pending;
mod quitting;
mod state;
mod tab;
#[cfg(test)]
mod tests;
mod tour;
pub mod write_description;
mod write_notice;

use std::sync::Arc;

use jiff::{Timestamp, tz::TimeZone};
use ratatui::layout::Rect;

use self::{
    background::BackgroundDialog,
    broadcast::Broadcast,
    component::Component,
    context::Context,
    keys::{KeyContext, keymap::Keymap},
    message::{Effect, Message},
    pending::Pending,
    quitting::QuitGuard,
    state::State,
    tab::Tab,
    tour::Tour,
};
use crate::{
    clock::Moment,
    config::Config,
    model::ids::AgentId,
    widgets::{Canvas, ClickTarget},
    workflows::alerts::Subject,
};

/// The whole console: its state, its panes, and the dialogs that are open.
pub struct App {
    cx: Context,
    /// One pane for each tab, in the order of [`Tab::ALL`].
    panes: Vec<Box<dyn Component>>,
    tab: Tab,
    /// The last dialog is the one that is shown.
    dialogs: Vec<Box<dyn Component>>,
    background: Vec<BackgroundDialog>,
    quit_guard: QuitGuard,
    /// Only the demo has a tour.
    tour: Option<Tour>,
    /// The choice from the list of recent alerts.
    picking_alert: Pending<Subject>,
    /// What could be clicked in the last frame.
    click_targets: Vec<(Rect, ClickTarget)>,
}

impl App {
    pub fn new(config: Arc<Config>, keymap: Keymap, now: Timestamp, zone: TimeZone) -> Self {
        let mut cx = Context::new(State::new(config, keymap, now, zone));

        if let Some(tab) = opening_tab(&cx.state.config) {
            cx.broadcast(Broadcast::TabShown(tab));
        }
        login::offer_first_connection(&mut cx);

        Self {
            panes: panes::all(&cx.state),
            tab: Tab::Agent,
            dialogs: cx.take_new_dialogs(),
            background: Vec::new(),
            quit_guard: QuitGuard::default(),
            tour: cx.state.config.has_tour.then(Tour::new),
            picking_alert: Pending::default(),
            click_targets: Vec::new(),
            cx,
        }
    }

    /// Handles one message, and returns what the runtime must do as a result.
    pub fn update(&mut self, message: Message, now: Moment) -> Vec<Effect> {
        self.cx.state.now = now.wall;
        self.cx.state.steady_now = now.steady;
        alerts::on_message(&message, now, &mut self.cx);

        match message {
            Message::Key(key) => self.on_key(key),
            Message::Mouse(mouse) => self.on_mouse(mouse),
            Message::Paste(text) => self.on_paste(&text),
            Message::Edited(Ok(text)) => {
                self.edit_field(|field| field.set_text(&text));
            }
            Message::Edited(Err(error)) => self.cx.error(&error),
            other => incoming::apply(other, &mut self.cx),
        }
        self.deliver_broadcasts();
        self.show_screen_to_tour();

        self.cx.take_effects()
    }

    /// Returns what must still be stored before the console ends.
    pub fn close(&mut self) -> Vec<Effect> {
        incoming::save_cursors(&mut self.cx);

        self.cx.take_effects()
    }

    /// Whether a new filter is still being applied to the events. The runtime then calls
    /// [`Self::work`] between messages.
    pub fn has_work(&self) -> bool {
        self.cx.state.events.is_filtering()
    }

    pub fn work(&mut self) {
        self.cx.state.events.filter_next_slice();
    }

    /// What the terminal's title should be.
    pub fn title(&self) -> String {
        alerts::title(&self.cx.state)
    }

    /// Draws a frame and returns its number. The runtime gives that number back in
    /// [`Message::Drawn`].
    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect) -> u64 {
        self.cx.state.frame += 1;
        self.cx.state.screen_width = area.width;
        let hints = chrome::hints(&self.available_bindings(), self.focused());
        let state = &self.cx.state;

        let body = chrome::draw_frame(canvas, area, state, self.tab, &hints);
        let pane = &self.panes[self.tab.position()];
        pane.draw(canvas, body, state);
        if let Some(dialog) = self.dialogs.last() {
            dialog.draw(canvas, pane.area_for_dialogs(body, state), state);
        }
        chrome::draw_status(
            canvas,
            area,
            self.background_status(),
            self.misread_agent(),
            self.tour_line(),
            state,
        );

        self.click_targets = std::mem::take(&mut canvas.click_targets);
        state.frame
    }

    /// Delivers every waiting broadcast, including those that components send in response. Dialogs
    /// open and close between two broadcasts.
    fn deliver_broadcasts(&mut self) {
        loop {
            self.dialogs.retain(|dialog| !dialog.is_closed());
            self.background.retain(|hidden| !hidden.dialog.is_closed());
            self.dialogs.extend(self.cx.take_new_dialogs());

            match self.cx.next_broadcast() {
                Some(broadcast) => self.deliver(&broadcast),
                None => return,
            }
        }
    }

    fn deliver(&mut self, broadcast: &Broadcast) {
        if let Some(subject) = self.picking_alert.resolve(broadcast) {
            alerts::go_to(subject, &mut self.cx);
        }

        match broadcast {
            Broadcast::TabShown(tab) => self.tab = *tab,
            Broadcast::GoToAgent(agent) => self.go_to_agent(*agent),
            Broadcast::Perform(action) => self.perform_if_available(*action),
            Broadcast::WriteFinished(write, result) => {
                self.show_write_to_tour(write, result);

                let hidden = self.background.iter().map(|hidden| &hidden.dialog);
                let mut components = self.panes.iter().chain(&self.dialogs).chain(hidden);
                if !components
                    .any(|component| component.shows_write_result(write, result, &self.cx.state))
                {
                    write_notice::show(write, result, &mut self.cx);
                }
            }
            _ => {}
        }

        let hidden = self.background.iter_mut().map(|hidden| &mut hidden.dialog);
        for component in self.panes.iter_mut().chain(&mut self.dialogs).chain(hidden) {
            component.on_broadcast(broadcast, &mut self.cx);
        }
    }

    /// The component that gets the keys: the dialog that is shown, or else the tab's pane.
    fn focused(&self) -> &dyn Component {
        let pane = &self.panes[self.tab.position()];

        self.dialogs.last().unwrap_or(pane).as_ref()
    }

    /// The agent for which the doctor is offered. In a text field, its key would only be typed.
    fn misread_agent(&self) -> Option<AgentId> {
        let state = &self.cx.state;
        if state.agents.is_empty() || !self.key_contexts().contains(&KeyContext::Console) {
            return None;
        }

        self.focused().misread_agent(state)
    }

    /// The focused component, and the context to call it with.
    fn focused_mut(&mut self) -> (&mut dyn Component, &mut Context) {
        let pane = &mut self.panes[self.tab.position()];
        let focused = self.dialogs.last_mut().unwrap_or(pane);

        (focused.as_mut(), &mut self.cx)
    }
}

/// The tab to start on, if it is not the first.
fn opening_tab(config: &Config) -> Option<Tab> {
    if config.design.is_some() {
        Some(Tab::Eva)
    } else if config.agents.is_empty() && config.hall.is_some() {
        Some(Tab::Hall)
    } else {
        None
    }
}
