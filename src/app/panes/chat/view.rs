//! Draws the Eva tab: the transcript, the message field, and the preview of a designed file.

use ratatui::layout::Rect;

use super::{ChatPane, sending::current_model};
use crate::{
    app::{
        components::list_detail,
        dialogs::approvals,
        keys::{Action, KeyContext},
        state::State,
    },
    text,
    widgets::{Canvas, Line, Motion, Role, split_bottom, split_top, wrap},
};

const MOST_FIELD_ROWS: usize = 8;
const QUEUED_PREVIEW_WIDTH: usize = 40;
/// The rows that a panel's border takes.
const BORDER_ROWS: usize = 2;
/// The columns that a panel's border and padding take.
const BORDER_COLUMNS: u16 = 4;
/// The chat's share of the width when the preview is beside it.
const CHAT_PERCENT: u16 = 56;

impl ChatPane {
    pub(super) fn draw_tab(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let area = approvals::draw_banner(canvas, area, state);
        let area = self.draw_design_focus(canvas, area, state);

        let (Some(preview), Some(path)) = (&self.preview, &state.config.design) else {
            self.draw_chat(canvas, area, state);
            return;
        };

        let [chat_area, preview_area] = self.split_for_preview(area);
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();

        preview.draw(canvas, preview_area, &file_name, state);
        if !chat_area.is_empty() {
            self.draw_chat(canvas, chat_area, state);
        }
    }

    /// The areas of the chat and of the preview. On a narrow screen the preview is above the chat,
    /// and the one that has the focus gets most of the rows.
    fn split_for_preview(&self, area: Rect) -> [Rect; 2] {
        if area.width >= list_detail::SIDE_BY_SIDE_WIDTH {
            return list_detail::split(area, CHAT_PERCENT);
        }

        let preview_percent = if self.focused_preview().is_some() {
            100
        } else if self.is_composer_focused {
            30
        } else {
            20
        };
        let preview_rows = usize::from(area.height) * preview_percent / 100;
        let (preview_area, chat_area) = split_top(area, preview_rows);

        [chat_area, preview_area]
    }

    fn draw_chat(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let field = &self.current().composer.field;
        let wanted_rows = field.height(area.width.saturating_sub(BORDER_COLUMNS));
        let third_of_height = usize::from(area.height) / 3;
        let field_rows = wanted_rows.min(MOST_FIELD_ROWS).min(third_of_height).max(1);

        let (transcript_area, field_area) = split_bottom(area, field_rows + BORDER_ROWS);
        self.draw_transcript_panel(canvas, transcript_area, state);
        self.draw_field_panel(canvas, field_area, state);
    }

    fn draw_transcript_panel(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let conversation = self.current();
        let title = match &conversation.chat {
            Some(chat) => format!("Chat {} · {}", chat.id, chat.title),
            None => "New chat".to_owned(),
        };
        let is_focused = !self.is_composer_focused && self.focused_preview().is_none();

        let mut inner = canvas.panel(area, &Line::new(Role::Title, title), is_focused);
        if self.preview.is_none() {
            inner = canvas.paragraph(inner, &[shared_data_line(inner.width, state)]);
        }

        let search_rows = usize::from(conversation.search.is_in_use());
        let (inner, search_area) = split_bottom(inner, search_rows);

        let notes = wrap(&self.note_lines(state), inner.width);
        let note_rows = notes.len().min(usize::from(inner.height) / 2);
        let (parts_area, notes_area) = split_bottom(inner, note_rows);

        let highlighted = if self.is_composer_focused {
            None
        } else {
            conversation.selected
        };
        let viewport = &conversation.viewport;
        viewport.draw(canvas, parts_area, conversation, highlighted);
        canvas.paragraph(notes_area, &notes);
        if !search_area.is_empty() {
            conversation.draw_search_bar(canvas, search_area, state.keymap);
        }

        if conversation.parts.is_empty() {
            let placeholder = Line::plain(self.empty_transcript_text());
            canvas.paragraph(parts_area, &[Line::default(), placeholder]);
        }
    }

    fn draw_field_panel(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let mut title = if self.current().composer.edited_message.is_some() {
            let key = state
                .keymap
                .key(KeyContext::ChatMessage, Action::Move(Motion::Down));
            Line::new(Role::Warning, "Editing your last message")
                .and(Role::Muted, format!(" · {key} cancels"))
        } else {
            Line::new(Role::Title, "Message")
        };

        let effort = self.effort.map_or("default", |effort| effort.name());
        title = title.and(Role::Muted, format!(" · effort {effort}"));
        if let Some(model) = current_model(state) {
            title = title.and(Role::Muted, format!(" · {model}"));
        }

        let inner = canvas.panel(area, &title, self.is_composer_focused);
        let field = &self.current().composer.field;
        field.draw(canvas, inner, self.is_composer_focused);
    }

    fn empty_transcript_text(&self) -> &'static str {
        if !self.current().is_loaded {
            "Loading…"
        } else if self.preview.is_some() {
            "Say what the API should do. Eva reads this file and proposes; only you apply a change."
        } else {
            "Ask Eva about your agents. She can read and propose; only you apply a change."
        }
    }

    /// The lines under the transcript: the chat's error, and what the chat is waiting for.
    fn note_lines(&self, state: &State) -> Vec<Line> {
        let conversation = self.current();
        let mut lines = Vec::new();

        if let Some(error) = &conversation.error {
            lines.push(Line::error(error));
        }

        lines.extend(self.focus_refusal_line(state));

        if let Some(line) = self.turn_progress_line() {
            lines.push(line);
        } else if self.is_composer_focused {
            let count = conversation.waiting_cards().count();
            lines.extend(waiting_cards_line(count, state));
        }

        let queued = conversation.composer.queued();
        if !queued.is_empty() {
            lines.push(queued_line(queued, state));
        }

        lines
    }

    fn turn_progress_line(&self) -> Option<Line> {
        let conversation = self.current();
        let turn = conversation.running_turn.as_ref()?;

        let line = if turn.is_stopping {
            Line::new(Role::Warning, "Stopping…")
        } else if turn.is_rejoining {
            Line::new(Role::Warning, "The connection was lost. Reconnecting…")
        } else if turn.is_rate_limited {
            Line::new(
                Role::Warning,
                "The gateway is asking for fewer requests. Waiting…",
            )
        } else if conversation.viewport.is_following_end() {
            Line::muted("Eva is answering…")
        } else {
            Line::muted("Eva is answering, below…")
        };

        Some(line)
    }
}

fn waiting_cards_line(count: usize, state: &State) -> Option<Line> {
    let key = state.keymap.leave_key();
    let text = match count {
        0 => return None,
        1 => format!("A card is waiting: {key} selects it."),
        _ => format!("{count} cards are waiting: {key} selects the newest."),
    };

    Some(Line::new(Role::Warning, text))
}

fn queued_line(message: &str, state: &State) -> Line {
    let key = state
        .keymap
        .key(KeyContext::ChatMessage, Action::Move(Motion::Up));
    let preview = text::clip(message, QUEUED_PREVIEW_WIDTH).replace('\n', " ");

    Line::new(Role::Key, "Queued: ")
        .and(Role::Text, preview)
        .and(Role::Muted, format!(" · {key} takes it back"))
}

/// Says whose data the model may read. Agents whose names would not fit one row are counted.
fn shared_data_line(width: u16, state: &State) -> Line {
    let Some(eva) = &state.config.eva else {
        return Line::default();
    };

    let reader = current_model(state).unwrap_or("Eva");
    if !eva.offers_tools {
        return Line::muted(format!(
            "{reader} has no tools, because [eva] has tools = false."
        ));
    }

    let names: Vec<&str> = state
        .agents
        .iter()
        .map(|agent| agent.name())
        .filter(|name| state.is_shared_with_eva(name))
        .collect();
    let shares_hall = eva.shares_hall && state.config.hall.is_some();
    let sentence = |agents: &str| {
        let owners = match (agents, shares_hall) {
            ("", true) => "the hall".to_owned(),
            (_, true) => format!("{agents} and the hall"),
            (_, false) => agents.to_owned(),
        };
        Line::muted(format!("{reader} may read the data of {owners}."))
    };

    if names.is_empty() && !shares_hall {
        return Line::muted(format!(
            "{reader} may not read any agent's data. Set share_agent_data to allow it."
        ));
    }

    let with_names = sentence(&names.join(", "));
    if with_names.width() <= usize::from(width) || names.len() < 2 {
        with_names
    } else {
        sentence(&text::count(names.len(), "agent"))
    }
}
