//! The pane of a tab whose connection is missing from the config.

use ratatui::layout::Rect;

use crate::{
    app::{
        component::Component,
        context::Context,
        dialogs::approvals,
        keys::{Action, KeyContext},
        state::State,
        tab::Tab,
    },
    widgets::{Canvas, Line, Role},
};

/// Says what is missing, and how to add it.
pub struct UnconfiguredPane {
    tab: Tab,
    advice: String,
}

impl UnconfiguredPane {
    pub fn new(tab: Tab, state: &State) -> Self {
        let advice = match tab {
            Tab::Hall => "No hall is configured. \
                Add [hall] with its url to the config, or pass --hall-url."
                .to_owned(),
            Tab::Eva => "Eva is not configured. \
                Add [eva] with its url to the config, or pass --eva-url."
                .to_owned(),
            _ => advice_without_agents(state),
        };

        Self { tab, advice }
    }
}

fn advice_without_agents(state: &State) -> String {
    let keymap = state.keymap;
    let login_key = keymap.key(KeyContext::Console, Action::Login);

    if state.config.eva.is_some() {
        let eva_key = keymap.key(KeyContext::Anywhere, Action::Tab(Tab::Eva));
        format!("No agent is configured; {login_key} adds one. {eva_key} opens Eva.")
    } else {
        format!(
            "No agent is configured. {login_key} adds one; `eva-console demo` shows sample agents."
        )
    }
}

impl Component for UnconfiguredPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[]
    }

    fn offers(&self, _: Action, _: &State) -> bool {
        false
    }

    fn on_action(&mut self, _: Action, _: &mut Context) {}

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        // Approvals come through the MCP module, which can be served with no chat configured.
        let area = if self.tab == Tab::Eva {
            approvals::draw_banner(canvas, area, state)
        } else {
            area
        };

        let title = Line::new(Role::Title, self.tab.title());
        let inner = canvas.panel(area, &title, false);
        canvas.paragraph(inner, &[Line::muted(&self.advice)]);
    }
}
