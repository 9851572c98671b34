//! The list in which the operator chooses whose settings to see, on a server that has several sets
//! of them. The code calls each set a profile. The screen uses LangGraph's word, assistant.

use ratatui::layout::Rect;
use serde_json::json;

use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        components::list_detail::{ListDetail, ListResponse},
        context::Context,
        keys::{Action, KeyContext},
        pending::Loading,
        state::{State, remote::Remote},
    },
    model::settings::Profile,
    widgets::{Canvas, Line, Role, TextField, table::Column},
    workflows::settings::ListProfiles,
};

const MAX_NAME_WIDTH: usize = 32;
/// The length of a UUID.
const ID_WIDTH: usize = 36;

/// The profiles of the agent in view.
pub struct ProfileList {
    /// Why the operator is being asked, if they did not open the list themselves.
    explanation: Option<String>,
    profiles: Remote<Vec<Profile>>,
    loading: Loading<Vec<Profile>>,
    /// The filter and the scrolling. A profile has no detail.
    list: ListDetail,
    selected: usize,
}

/// What an action in the list means for the pane.
pub enum ProfileResponse {
    /// The pane has nothing to do.
    Handled,
    /// The operator chose the profile with this id.
    Chosen(String),
    /// The operator wants to leave the list without choosing.
    Dismissed,
}

impl ProfileList {
    pub fn load(cx: &mut Context) -> Self {
        let agent = cx.state.current_agent;

        Self {
            explanation: None,
            profiles: Remote::default(),
            loading: cx.query(ListProfiles { agent }),
            list: ListDetail::default(),
            selected: 0,
        }
    }

    pub fn with_explanation(self, explanation: String) -> Self {
        Self {
            explanation: Some(explanation),
            ..self
        }
    }

    /// The profiles that pass the filter.
    fn rows(&self) -> Vec<&Profile> {
        let profiles = self.profiles.value.as_deref().unwrap_or_default();

        profiles
            .iter()
            .filter(|profile| self.passes_filter(profile))
            .collect()
    }

    fn passes_filter(&self, profile: &Profile) -> bool {
        let record = json!({
            "name": profile.name,
            "description": profile.description,
            "id": profile.id,
        });

        self.list.filter.query.matches(&record.to_string(), &[])
    }

    pub fn key_contexts(&self) -> &'static [KeyContext] {
        self.list.key_contexts(&[KeyContext::List])
    }

    pub fn on_action(&mut self, action: Action) -> ProfileResponse {
        match action {
            Action::Open => match self.rows().get(self.selected) {
                Some(profile) => ProfileResponse::Chosen(profile.id.clone()),
                None => ProfileResponse::Handled,
            },
            Action::Move(_) | Action::Filter | Action::Confirm | Action::Back => {
                self.on_list_action(action)
            }
            _ => ProfileResponse::Handled,
        }
    }

    fn on_list_action(&mut self, action: Action) -> ProfileResponse {
        match self.list.on_action(action) {
            ListResponse::MoveSelection(motion) => {
                self.selected = self.list.step(self.selected, self.rows().len(), motion);
            }
            ListResponse::FilterChanged => self.selected = 0,
            ListResponse::Ignored if action == Action::Back => return ProfileResponse::Dismissed,
            ListResponse::Ignored | ListResponse::Handled => {}
        }

        ProfileResponse::Handled
    }

    pub fn field(&mut self) -> Option<&mut TextField> {
        self.list.field()
    }

    pub fn on_field_changed(&mut self) {
        self.list.on_field_changed();
        self.selected = 0;
    }

    pub fn on_broadcast(&mut self, broadcast: &Broadcast) {
        if let Some(result) = self.loading.resolve(broadcast) {
            self.profiles.set(result);
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let agent_name = state.agents[state.current_agent].name();
        let title = format!("Settings · {agent_name} · choose an assistant");
        let title = Line::new(Role::Title, title);
        let inner = self.list.draw_list_panel(canvas, area, &title, state);

        let mut notes = chrome::loading_or_error(&self.profiles);
        if let Some(explanation) = &self.explanation {
            notes.push(Line::muted(format!(
                "{explanation}. To skip this question, set assistant in the config."
            )));
        }
        let table_area = canvas.paragraph(inner, &notes);

        self.draw_table(canvas, table_area);
    }

    fn draw_table(&self, canvas: &mut Canvas, area: Rect) {
        let rows = self.rows();
        let names = rows.iter().map(|profile| &profile.name);
        let columns = [
            Column::fitting("assistant", names, MAX_NAME_WIDTH),
            Column::flexible("description"),
            Column::fixed("id", ID_WIDTH).optional(),
        ];

        let table = self.list.table(&columns, rows.len(), self.selected);
        table.draw(canvas, area, |index| {
            let profile = rows[index];

            vec![
                Line::plain(&profile.name),
                Line::muted(&profile.description),
                Line::muted(&profile.id),
            ]
        });
    }
}
