//! The actions that belong to the whole console. Every other action goes to the focused component.

use super::{
    App, alerts,
    broadcast::Broadcast,
    dialogs::{
        approvals::ApprovalsDialog, doctor::DoctorDialog, handover::HandoverDialog, help,
        outbox::OutboxDialog, palette::Palette,
    },
    keys::{Action, KeyContext},
    login,
    message::{Effect, Exit, ExternalProgram, Task},
    quitting,
    tab::Tab,
};
use crate::{model::ids::AgentId, widgets::Motion};

impl App {
    pub(super) fn perform(&mut self, action: Action) {
        if self
            .quit_guard
            .confirms_quit(action, self.cx.state.steady_now)
        {
            self.cx.emit(Effect::Exit(Exit::Quit));
            return;
        }

        self.show_action_to_tour(action);

        match action {
            // The same key closes the source where it is a dialog, so here it must not quit.
            Action::Quit if self.is_source_shown() => {
                self.quit_guard.reset();
                self.pass_to_pane(action);
            }
            Action::Quit => quitting::quit_unless_busy(&mut self.cx),
            Action::Interrupt => self.interrupt(),
            Action::Tab(tab) => self.switch_tab(tab),
            Action::Suspend => self.cx.emit(Effect::Suspend),
            Action::Redraw => self.cx.emit(Effect::Redraw),
            Action::OpenEditor => self.open_editor(),
            Action::ShowCopiedText => self.show_last_copied(),
            Action::Login => login::start(self.tab, &mut self.cx),
            Action::AddAgent => login::add_agent(&mut self.cx),
            Action::Doctor => {
                let agent = self.misread_agent().unwrap_or(self.cx.state.current_agent);
                DoctorDialog::open(agent, &mut self.cx);
            }
            Action::ShowOutbox => self.cx.open(OutboxDialog::new(&self.cx.state)),
            Action::ShowAlerts => self.picking_alert = alerts::open_list(&mut self.cx),
            Action::ShowHandover => HandoverDialog::open(&mut self.cx),
            Action::ShowApprovals => self.cx.open(ApprovalsDialog::new(&self.cx.state)),
            Action::Help => {
                let bindings = self.available_bindings();
                self.cx.open(help::dialog(&bindings));
            }
            Action::Palette => {
                let bindings = self.available_bindings();
                self.cx.open(Palette::new(bindings, &self.cx.state));
            }
            Action::Refresh => {
                self.cx.run(Task::Refresh);
                self.pass_to_focused(action);
            }
            Action::ScrollSource(_) if self.is_source_shown() => self.pass_to_pane(action),
            Action::ScrollSource(_) => {}
            _ => self.pass_to_focused(action),
        }
    }

    /// Whether a case's source stands beside the case.
    pub(super) fn is_source_shown(&self) -> bool {
        let pane = &self.panes[self.tab.position()];

        self.tab == Tab::Cases && pane.offers(Action::ScrollSource(Motion::Down), &self.cx.state)
    }

    /// Passes an action to the tab's pane, even if a dialog has the focus.
    fn pass_to_pane(&mut self, action: Action) {
        self.panes[self.tab.position()].on_action(action, &mut self.cx);
    }

    fn pass_to_focused(&mut self, action: Action) {
        let (component, cx) = self.focused_mut();

        component.on_action(action, cx);
    }

    /// Ctrl-C stops what the focused component is running. If nothing is running, it leaves the
    /// field or dialog.
    fn interrupt(&mut self) {
        let (component, cx) = self.focused_mut();
        let has_stopped_something = component.stop(cx);
        if !has_stopped_something {
            self.leave_field_or_dialog();
        }

        if self.cx.state.outbox.waiting_count() > 0 {
            quitting::warn_of_batch("Ctrl-C", &mut self.cx);
        } else if self.cx.state.status_line.notice().is_none() {
            self.cx
                .ask_again("Press Ctrl-C again to quit. Your drafts are saved");
        }
    }

    fn switch_tab(&mut self, tab: Tab) {
        let has_hidden_dialog = self.move_dialogs_to_background();

        // Each dialog may have a field open, and so may the pane under them. Leaving any of them
        // keeps its draft.
        let most_steps = 2 * self.dialogs.len() + 1;
        for _ in 0..most_steps {
            self.leave_field_or_dialog();
        }

        // The key of the tab that is shown puts a running batch aside, and brings it back.
        if tab != self.tab || !has_hidden_dialog {
            self.bring_back_dialogs(tab);
        }

        self.cx.broadcast(Broadcast::TabShown(tab));
    }

    /// Shows the agent on the open tab, or on its dashboard if that tab is not about agents.
    pub(super) fn go_to_agent(&mut self, agent: AgentId) {
        let tab = match self.tab {
            Tab::Hall | Tab::Eva => Tab::Agent,
            tab => tab,
        };

        self.cx.choose_agent(agent);
        self.cx.broadcast(Broadcast::TabShown(tab));
    }

    fn leave_field_or_dialog(&mut self) {
        let is_in_field = self.focused().key_contexts().contains(&KeyContext::Field);

        if is_in_field || !self.dialogs.is_empty() {
            self.pass_to_focused(Action::Back);
            self.deliver_broadcasts();
        }
    }

    fn open_editor(&mut self) {
        let (component, cx) = self.focused_mut();

        match component.field() {
            Some(field) if field.is_secret() => {
                cx.info("A secret cannot be opened in an editor, which would write it to a file")
            }
            Some(field) => cx.emit(Effect::Foreground(ExternalProgram::Edit(field.text()))),
            None => {}
        }
    }

    fn show_last_copied(&mut self) {
        match self.cx.state.last_copied.clone() {
            Some(text) => self
                .cx
                .emit(Effect::Foreground(ExternalProgram::ShowText(text))),
            None => self.cx.info("Nothing has been copied yet"),
        }
    }
}
