//! What the mouse does, when it is turned on. It selects and scrolls, and never starts or confirms a write.

use super::{
    App,
    keys::{Action, KeyContext},
    message::Mouse,
    tab::Tab,
};
use crate::widgets::{ClickTarget, Motion};

impl App {
    pub(super) fn on_mouse(&mut self, mouse: Mouse) {
        let contexts = self.focused().key_contexts();
        let has_list =
            contexts.contains(&KeyContext::List) || contexts.contains(&KeyContext::Filter);
        let scrolls = has_list
            || [KeyContext::Prompt, KeyContext::Compose, KeyContext::Message]
                .iter()
                .any(|context| contexts.contains(context));
        let action = match mouse {
            Mouse::Wheel(rows) if scrolls => Action::Move(Motion::By(rows)),
            Mouse::Wheel(_) => return,
            // The rows are counted from the selection as it was drawn, so a frame is good for one click.
            Mouse::Click(at) => {
                match std::mem::take(&mut self.click_targets)
                    .into_iter()
                    .rfind(|(area, _)| area.contains(at))
                {
                    Some((_, ClickTarget::Tab(tab))) => Action::Tab(Tab::ALL[tab]),
                    Some((_, ClickTarget::Section(index)))
                        if contexts.contains(&KeyContext::Sections) =>
                    {
                        Action::Section(index)
                    }
                    Some((_, ClickTarget::Row(distance))) if has_list => {
                        Action::Move(Motion::By(distance))
                    }
                    Some((_, ClickTarget::OtherPane))
                        if contexts.contains(&KeyContext::Message) =>
                    {
                        Action::Back
                    }
                    Some((_, ClickTarget::OtherPane)) if contexts.contains(&KeyContext::Chat) => {
                        Action::Write
                    }
                    Some((_, ClickTarget::OtherPane))
                        if has_list && self.focused().offers(Action::NextPane, &self.cx.state) =>
                    {
                        Action::NextPane
                    }
                    _ => return,
                }
            }
        };
        self.perform(action);
    }
}
