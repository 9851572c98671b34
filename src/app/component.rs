//! What every pane and dialog implements.

use ratatui::layout::Rect;

use super::{
    broadcast::Broadcast,
    context::Context,
    keys::{Action, KeyContext},
    message::PendingWrite,
    state::State,
};
use crate::{
    model::ids::AgentId,
    widgets::{Canvas, Line, TextField},
    workflows::WriteResult,
};

/// A tab's pane, or a dialog. A component does no I/O and reads no clock: it asks for work through
/// its [`Context`].
pub trait Component {
    /// The parts of the key table that apply now. An earlier part is offered a key first.
    fn key_contexts(&self) -> &'static [KeyContext];

    /// Whether the action is possible now. The footer, help and the palette list only those that
    /// are.
    fn offers(&self, action: Action, state: &State) -> bool;

    /// Handles an action. It is also called for an action that is not offered, so that the
    /// component can say why not.
    fn on_action(&mut self, action: Action, cx: &mut Context);

    /// Stops whatever the component is running, for Ctrl-C. Returns false if nothing is running.
    fn stop(&mut self, _cx: &mut Context) -> bool {
        false
    }

    /// The text field that typing goes into, if one is open.
    fn field(&mut self) -> Option<&mut TextField> {
        None
    }

    /// Called after the text of [`Self::field`] has changed.
    fn on_field_changed(&mut self, _cx: &mut Context) {}

    /// A word for the action in the footer, where the key table's word does not fit the moment. An
    /// empty word hides it.
    fn hint(&self, _action: Action) -> Option<&'static str> {
        None
    }

    /// Whether the footer gives this action room before all others at the moment.
    fn promotes(&self, _action: Action) -> bool {
        false
    }

    /// Whether the focus has moved from a list into its detail. The footer then shows the way back.
    fn is_in_detail(&self) -> bool {
        false
    }

    /// Called for every broadcast, whether or not the component is on the screen.
    fn on_broadcast(&mut self, _broadcast: &Broadcast, _cx: &mut Context) {}

    /// Whether the component will show this result itself. If none will, it goes on the status
    /// line.
    fn shows_write_result(
        &self,
        _write: &PendingWrite,
        _result: &WriteResult,
        _state: &State,
    ) -> bool {
        false
    }

    /// The agent whose reply the component shows as not understood. The status line then offers the
    /// doctor for that agent.
    fn misread_agent(&self, _state: &State) -> Option<AgentId> {
        None
    }

    /// Whether a dialog goes on out of sight when the operator changes the tab, instead of closing.
    fn runs_in_background(&self, _state: &State) -> bool {
        false
    }

    /// What the status line says about a dialog that is out of sight.
    fn background_status(&self, _state: &State) -> Line {
        Line::default()
    }

    /// A dialog is removed once this is true.
    fn is_closed(&self) -> bool {
        false
    }

    /// The part of a pane's `area` that a dialog may cover.
    fn area_for_dialogs(&self, area: Rect, _state: &State) -> Rect {
        area
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State);
}
