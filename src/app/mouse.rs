//! What the mouse does, when it is turned on. It selects and scrolls, and never starts or confirms a write.

use super::{
    App,
    keys::{Action, Context},
    message::Mouse,
    tab::Tab,
};
use crate::widgets::{Motion, Target};

impl App {
    pub(super) fn point(&mut self, mouse: Mouse) {
        let contexts = self.top().contexts();
        let has_list = contexts.contains(&Context::List) || contexts.contains(&Context::Filter);
        let scrolls = has_list
            || [Context::Prompt, Context::Compose, Context::Message].iter().any(|context| contexts.contains(context));
        let action = match mouse {
            Mouse::Wheel(rows) if scrolls => Action::Move(Motion::By(rows)),
            Mouse::Wheel(_) => return,
            // The rows are counted from the selection as it was drawn, so a frame is good for one click.
            Mouse::Click(at) => {
                match std::mem::take(&mut self.targets).into_iter().rfind(|(area, _)| area.contains(at)) {
                    Some((_, Target::Tab(tab))) => Action::Tab(Tab::ALL[tab]),
                    Some((_, Target::Section(index))) if contexts.contains(&Context::Sections) => {
                        Action::Section(index)
                    }
                    Some((_, Target::Row(distance))) if has_list => Action::Move(Motion::By(distance)),
                    Some((_, Target::OtherPane)) if contexts.contains(&Context::Message) => Action::Back,
                    Some((_, Target::OtherPane)) if contexts.contains(&Context::Chat) => Action::Write,
                    Some((_, Target::OtherPane)) if has_list && self.top().offers(Action::NextPane, &self.shared) => {
                        Action::NextPane
                    }
                    _ => return,
                }
            }
        };
        self.perform(action, false);
    }
}
