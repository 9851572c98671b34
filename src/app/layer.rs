//! What a tab's pane and a dialog have in common. Nothing here does I/O or reads a clock.

use ratatui::layout::Rect;

use super::{
    keys::{Action, KeyContext},
    message::Message,
    shared::Shared,
};
use crate::widgets::{Canvas, TextField};

pub trait Component {
    /// The parts of the key table that apply now, the most particular first.
    fn key_contexts(&self) -> &'static [KeyContext];

    /// Whether the action is possible now. Hints, help and the palette list only those that are.
    fn offers(&self, action: Action, shared: &Shared) -> bool;

    /// Also called for an action that is not offered, so that the layer can say why not.
    fn on_action(&mut self, action: Action, shared: &mut Shared);

    /// Ctrl-C stops what is running here before it leaves anything. False if nothing is.
    fn stop(&mut self, _shared: &mut Shared) -> bool {
        false
    }

    /// The text field that has the keys, if one has.
    fn field(&mut self) -> Option<&mut TextField> {
        None
    }

    fn on_field_changed(&mut self, _shared: &mut Shared) {}

    /// A word for the footer that is truer now than the key table's.
    fn hint(&self, _action: Action) -> Option<&'static str> {
        None
    }

    /// Every layer hears every message, after `Shared` has taken its part.
    fn on_broadcast(&mut self, _message: &Message, _shared: &mut Shared) {}

    /// A dialog is taken away once this is true.
    fn is_closed(&self) -> bool {
        false
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, shared: &Shared);
}
