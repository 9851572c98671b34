//! The list from which the operator chooses whose settings to see, on a server that has several assistants.

use ratatui::layout::Rect;
use serde_json::json;

use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        components::filter_bar::FilterBar,
        context::Context,
        keys::{Action, KeyContext},
        message::{Reply, Request, RequestId},
        state::{State, remote::Remote},
    },
    model::settings::Profile,
    widgets::{
        Canvas, Line, Role, Scroll,
        table::{Column, Table},
    },
};

/// The profiles of the agent in view.
pub struct ProfileList {
    /// Why the operator is being asked, if they did not open the list themselves.
    pub why: Option<String>,
    pub filter: FilterBar,
    profiles: Remote<Vec<Profile>>,
    loading: RequestId,
    selected: usize,
    scroll: Scroll,
}

impl ProfileList {
    pub fn load(cx: &mut Context) -> Self {
        Self {
            why: None,
            filter: FilterBar::default(),
            profiles: Remote::default(),
            loading: cx.ask(Request::Profiles {
                agent: cx.state.current_agent,
            }),
            selected: 0,
            scroll: Scroll::default(),
        }
    }

    fn rows(&self) -> Vec<&Profile> {
        let passes = |profile: &&Profile| {
            let record =
                json!({"name": profile.name, "description": profile.description, "id": profile.id});
            self.filter.query.matches(&record.to_string(), &[])
        };

        self.profiles
            .value
            .iter()
            .flatten()
            .filter(passes)
            .collect()
    }

    pub fn contexts(&self) -> &'static [KeyContext] {
        if self.filter.field.is_some() {
            &[KeyContext::Filter, KeyContext::Field]
        } else {
            &[KeyContext::List]
        }
    }

    /// Returns the id of the profile, if the action chose one.
    pub fn act(&mut self, action: Action) -> Option<String> {
        match action {
            Action::Open => {
                return self
                    .rows()
                    .get(self.selected)
                    .map(|profile| profile.id.clone());
            }
            Action::Move(motion) => {
                self.selected = self.scroll.step(self.selected, self.rows().len(), motion)
            }
            Action::Filter | Action::Confirm | Action::Back => {
                let has_changed = self.filter.act(action);
                if has_changed {
                    self.selected = 0;
                }
            }
            _ => {}
        }
        None
    }

    pub fn field_changed(&mut self) {
        self.filter.read_field();
        self.selected = 0;
    }

    pub fn receive(&mut self, broadcast: &Broadcast) {
        match broadcast {
            Broadcast::OldReply(ticket, _) if *ticket != self.loading => {}
            Broadcast::OldReply(_, Ok(Reply::Profiles(profiles))) => {
                self.profiles.set(Ok(profiles.clone()))
            }
            Broadcast::OldReply(_, Err(error)) => self.profiles.set(Err(error.clone())),
            _ => {}
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let title = format!(
            "Settings · {} · choose an assistant",
            state.agents[state.current_agent].name()
        );
        let inner = canvas.panel(area, &Line::new(Role::Title, title), true);
        let inner = self.filter.draw(canvas, inner, state.keymap);

        let mut notes = chrome::state_lines(&self.profiles);
        if let Some(why) = &self.why {
            notes.push(Line::muted(format!(
                "{why}. To skip this question, set assistant in the config."
            )));
        }
        let list = canvas.paragraph(inner, &notes);

        let rows = self.rows();
        let columns = [
            Column::fitting("assistant", rows.iter().map(|profile| &profile.name), 32),
            Column::flexible("description"),
            Column::fixed("id", 36).optional(),
        ];
        let table = Table {
            columns: &columns,
            length: rows.len(),
            selected: Some(self.selected),
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, list, |row| {
            let profile = rows[row];
            vec![
                Line::plain(&profile.name),
                Line::muted(&profile.description),
                Line::muted(&profile.id),
            ]
        });
    }
}
