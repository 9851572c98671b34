//! What the mouse does, when it is turned on. It selects and scrolls, and never starts or confirms
//! a write.

use ratatui::layout::Position;

use super::{
    App,
    keys::{Action, KeyContext},
    message::Mouse,
    tab::Tab,
};
use crate::widgets::{ClickTarget, Motion};

impl App {
    pub(super) fn on_mouse(&mut self, mouse: Mouse) {
        let action = match mouse {
            Mouse::Wheel(rows) if self.can_scroll() => Some(Action::Move(Motion::By(rows))),
            Mouse::Wheel(_) => None,
            Mouse::Click(position) => self.action_for_click(position),
        };

        if let Some(action) = action {
            self.perform(action);
        }
    }

    fn action_for_click(&mut self, position: Position) -> Option<Action> {
        // A row's target counts from the selection as it was drawn. The click may move the
        // selection, so the targets of one frame serve only one click.
        let targets = std::mem::take(&mut self.click_targets);

        // What was drawn last is on top.
        let (_, target) = targets
            .into_iter()
            .rfind(|(area, _)| area.contains(position))?;

        match target {
            ClickTarget::Tab(index) => Some(Action::Tab(Tab::ALL[index])),
            ClickTarget::Section(index) if self.is_in(KeyContext::Sections) => {
                Some(Action::Section(index))
            }
            ClickTarget::Row(distance) if self.is_in_list() => {
                Some(Action::Move(Motion::By(distance)))
            }
            ClickTarget::OtherPane => self.action_to_switch_pane(),
            _ => None,
        }
    }

    /// The action that moves the focus out of the pane that has it.
    fn action_to_switch_pane(&self) -> Option<Action> {
        if self.is_in(KeyContext::ChatMessage) {
            Some(Action::Back)
        } else if self.is_in(KeyContext::Chat) {
            Some(Action::FocusMessage)
        } else if self.is_in_list() && self.focused().offers(Action::NextPane, &self.cx.state) {
            Some(Action::NextPane)
        } else {
            None
        }
    }

    fn can_scroll(&self) -> bool {
        self.is_in_list()
            || self.is_in(KeyContext::Prompt)
            || self.is_in(KeyContext::HallText)
            || self.is_in(KeyContext::ChatMessage)
    }

    fn is_in_list(&self) -> bool {
        self.is_in(KeyContext::List) || self.is_in(KeyContext::Filter)
    }

    fn is_in(&self, context: KeyContext) -> bool {
        self.focused().key_contexts().contains(&context)
    }
}
