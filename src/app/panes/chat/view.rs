//! Drawing the tab: the chat, and the field under it.

use ratatui::layout::Rect;

use super::ChatPane;
use crate::{
    app::{components::list_detail, dialogs::approvals, state::State},
    widgets::{Canvas, Line, Role, split_bottom, split_top, wrap},
};

const FIELD_ROWS: usize = 8;

impl ChatPane {
    pub(super) fn draw_tab(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let area = approvals::draw_banner(canvas, area, state);
        let Some((preview, path)) = self.preview.as_ref().zip(state.config.design.as_ref()) else {
            return self.draw_chat(canvas, area, state);
        };
        // On a small screen the one that has the keys gets most of it.
        let (chat, document) =
            match area.width < crate::app::components::list_detail::SIDE_BY_SIDE_WIDTH {
                true => {
                    let height = usize::from(area.height);
                    let (top, bottom) = split_top(
                        area,
                        if self.previewing().is_some() {
                            height
                        } else if self.is_writing {
                            height * 3 / 10
                        } else {
                            height / 5
                        },
                    );
                    (bottom, top)
                }
                false => list_detail::split(area, 56).into(),
            };
        preview.draw(
            canvas,
            document,
            &path.file_name().unwrap_or_default().to_string_lossy(),
            state,
        );
        if !chat.is_empty() {
            self.draw_chat(canvas, chat, state);
        }
    }

    fn draw_chat(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let chat = self.chat();
        let rows = chat
            .composer
            .field
            .height(area.width.saturating_sub(4))
            .min(FIELD_ROWS)
            .min(usize::from(area.height) / 3)
            .max(1);
        let (top, bottom) = split_bottom(area, rows + 2);
        let name = chat.chat.as_ref().map_or("New chat".to_owned(), |chat| {
            format!("Chat {} · {}", chat.id, chat.title)
        });
        let inner = canvas.panel(
            top,
            &Line::new(Role::Title, name),
            !self.is_writing && self.previewing().is_none(),
        );
        let inner = canvas.paragraph(
            inner,
            &Vec::from_iter(self.preview.is_none().then(|| sharing(state))),
        );
        let notes = wrap(&self.state_lines(state), inner.width);
        let (body, foot) = split_bottom(inner, notes.len().min(usize::from(inner.height) / 2));
        chat.viewport.draw(
            canvas,
            body,
            chat,
            chat.selected.filter(|_| !self.is_writing),
        );
        canvas.paragraph(foot, &notes);
        if chat.parts.is_empty() {
            let invitation = match self.preview {
                Some(_) => {
                    "Say what the API should do. Eva reads this file and proposes; only you apply a change."
                }
                None => {
                    "Ask Eva about your agents. She can read and propose; only you apply a change."
                }
            };
            canvas.paragraph(
                body,
                &[
                    Line::default(),
                    Line::plain(if chat.is_read {
                        invitation
                    } else {
                        "Loading…"
                    }),
                ],
            );
        }
        let effort = self.effort.map_or("default", |effort| effort.name());
        let title =
            Line::new(Role::Title, "Message").and(Role::Muted, format!(" · effort {effort}"));
        let field = canvas.panel(bottom, &title, self.is_writing);
        chat.composer.field.draw(canvas, field, self.is_writing);
    }

    fn state_lines(&self, state: &State) -> Vec<Line> {
        let chat = self.chat();
        let running = chat.running.as_ref().map(|running| {
            match (running.is_stopping, running.is_rejoining) {
                (true, _) => Line::new(Role::Warning, "Stopping…"),
                (_, true) => Line::new(Role::Warning, "The stream was cut. Rejoining…"),
                _ => Line::muted(if chat.viewport.is_following() {
                    "Eva is answering…"
                } else {
                    "Eva is answering, below…"
                }),
            }
        });
        let waiting = (self.is_writing && chat.pending().next().is_some()).then(|| {
            Line::new(
                Role::Warning,
                format!("A card is waiting: {} selects it.", state.keymap.leave()),
            )
        });
        chat.trouble
            .iter()
            .map(Line::error)
            .chain(running.or(waiting))
            .collect()
    }
}

fn sharing(state: &State) -> Line {
    let Some(eva) = &state.config.eva else {
        return Line::default();
    };
    let names: Vec<_> = state
        .agents
        .iter()
        .map(|agent| agent.name())
        .filter(|name| state.is_shared_with_eva(name))
        .collect();
    let who = eva.model.as_deref().unwrap_or("Eva");
    Line::muted(match &names[..] {
        [] => format!("{who} reads no agent's data: see share_agent_data."),
        names => format!("{who} may read the data of {}.", names.join(", ")),
    })
}
