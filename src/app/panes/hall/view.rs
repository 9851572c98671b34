//! Lays out the Hall tab, and draws its list and the panel around the thread.

use ratatui::layout::{Margin, Rect};

use super::{HallPane, never_acknowledges, row::Row, thread_rows::ThreadScene};
use crate::{
    app::{
        chrome,
        component::Component,
        components::list_detail::{READING_WIDTH, SIDE_BY_SIDE_WIDTH},
        keys::{Action, KeyContext},
        state::State,
    },
    model::{ids::ConnectionId, write::WriteTarget},
    time,
    widgets::{
        Canvas, Line, Role, dialog_width, split_bottom, split_left, split_top, table::Column, wrap,
    },
    workflows::hall::InboxThread,
};

/// What the list's panel needs besides a subject: its frame, the other columns and a short name.
const WIDTH_BESIDES_SUBJECT: usize = 40;
/// The list's share of the height, when it stands above the thread.
const LIST_HEIGHT_PERCENT: usize = 40;
/// The threads that such a list shows even if that takes more than its share.
const WANTED_LIST_ROWS: usize = 10;
/// The height that it must leave to the thread's panel.
const MIN_THREAD_HEIGHT: usize = 5;
const BORDER_ROWS: usize = 2;
/// The rows that the notes above the list must leave for threads.
const MIN_LIST_ROWS: usize = 3;

/// The share of the thread's height that a reply or a note takes.
const COMPOSER_HEIGHT_PERCENT: usize = 40;
const MIN_COMPOSER_ROWS: usize = 10;

const MARK_WIDTH: usize = 1;
const MAX_MOVE_WIDTH: usize = 9;
const AGE_WIDTH: usize = 3;

/// Stands in the list's lower border, where it takes no row from the threads.
const PRESENCE_NOTE: &str = " You appear as this account's agent, and online ";

impl HallPane {
    pub(super) fn draw_panels(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let area = self
            .search
            .draw(canvas, area, KeyContext::HallSearch, state);
        let [list_area, detail_area] = self.split(area, state);

        let composer_rows = if self.composer.is_some() {
            let share = usize::from(detail_area.height) * COMPOSER_HEIGHT_PERCENT / 100;
            share.max(MIN_COMPOSER_ROWS)
        } else {
            0
        };
        let (thread_area, composer_area) = split_bottom(detail_area, composer_rows);

        self.draw_thread(canvas, thread_area, state);
        self.draw_list(canvas, list_area, state);
        if let Some(prompt) = self.prompt() {
            prompt.draw(canvas, composer_area, state);
        }
    }

    /// The areas of the list and of the thread.
    fn split(&self, area: Rect, state: &State) -> [Rect; 2] {
        if area.width >= SIDE_BY_SIDE_WIDTH {
            split_left(area, self.list_width(area.width.into(), state)).into()
        } else if self.is_list_focused() {
            split_top(area, self.stacked_list_height(area, state)).into()
        } else {
            // On a narrow screen, the thread and the reply need all of the room.
            [Rect::default(), area]
        }
    }

    /// The width of the list's panel beside the thread. It is half, but while the list has the
    /// focus, long subjects get what the thread can spare.
    fn list_width(&self, width: usize, state: &State) -> usize {
        let half = width / 2;
        if !self.is_list_focused() {
            return half;
        }

        // Threads that the filter hides count too, so that the panels hold still. The length in
        // bytes is quick to find, and is never less than the width.
        let threads = state
            .hall
            .inbox
            .value
            .iter()
            .flat_map(|inbox| &inbox.threads);
        let longest_subject = threads.map(|item| item.subject().len()).max().unwrap_or(0);

        let wanted = WIDTH_BESIDES_SUBJECT + longest_subject;
        wanted.min(width - READING_WIDTH).max(half)
    }

    /// The height of the list's panel above the thread. A short list leaves the rest to the thread.
    fn stacked_list_height(&self, area: Rect, state: &State) -> usize {
        let height = usize::from(area.height);
        let most_rows = (height * LIST_HEIGHT_PERCENT / 100).max(WANTED_LIST_ROWS);

        // The list keeps its size while a filter changes the number of its rows.
        let thread_rows = if self.list.filter.is_in_use() {
            most_rows + 1
        } else {
            self.rows.len().clamp(MIN_LIST_ROWS, most_rows)
        };
        let note_rows = wrap(&list_notes(state), dialog_width(area, u16::MAX)).len();

        let room = height.saturating_sub(MIN_THREAD_HEIGHT).max(height / 2);
        (thread_rows + note_rows + BORDER_ROWS).min(room)
    }

    fn is_list_focused(&self) -> bool {
        !self.list.is_detail_focused && self.composer.is_none()
    }

    fn is_thread_focused(&self) -> bool {
        self.list.is_detail_focused && self.composer.is_none()
    }

    fn draw_list(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let inner = canvas.panel(area, &self.list_title(state), self.is_list_focused());
        let (_, lower_border) = split_bottom(area.inner(Margin::new(1, 0)), 1);
        canvas.line(lower_border, 0, &Line::muted(PRESENCE_NOTE));

        let above_filter = self.list.filter.draw(canvas, inner, state.keymap);

        let mut notes = wrap(&list_notes(state), inner.width);
        if !self.rows.is_empty() {
            notes.truncate(usize::from(above_filter.height).saturating_sub(MIN_LIST_ROWS));
        }
        let table_area = canvas.paragraph(above_filter, &notes);

        let Some(inbox) = &state.hall.inbox.value else {
            return;
        };
        let account_id = &inbox.account.id;
        if self.rows.is_empty() {
            canvas.paragraph(table_area, &[self.empty_list_note(state)]);
        }

        let moves = self.rows.iter().map(|item| item.brief_move(account_id));
        let columns = [
            Column::fixed("", MARK_WIDTH),
            Column::fitting("", moves, MAX_MOVE_WIDTH),
            Column::fixed("", AGE_WIDTH),
            Column::flexible(""),
        ];
        let table = self
            .list
            .table(&columns, self.rows.len(), self.selected_row);
        table.draw(canvas, table_area, |row| {
            self.row_cells(&self.rows[row], account_id, inner.width.into(), state)
        });
    }

    fn list_title(&self, state: &State) -> Line {
        let mut title = if self.shows_done {
            "All threads · ".to_owned()
        } else {
            "Inbox · ".to_owned()
        };

        if let Some(inbox) = &state.hall.inbox.value {
            title.push_str(&inbox.account.name);
            if let Some(credits) = &inbox.account.credits {
                title.push_str(&format!(" · credits: {credits}"));
            }
        }

        let title = chrome::panel_title(title, &state.hall.inbox);
        match self.marked_rows().count() {
            0 => title,
            count => title.and(Role::Key, format!(" · {count} marked")),
        }
    }

    fn empty_list_note(&self, state: &State) -> Line {
        if self.list.filter.is_in_use() {
            return Line::plain("No thread matches");
        }

        let key = state.keymap.key(KeyContext::Hall, Action::ShowDone);
        Line::plain(format!(
            "Nothing is waiting. {key} shows the threads that are done"
        ))
    }

    fn draw_thread(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let (Some(inbox), Some(item)) = (&state.hall.inbox.value, self.selected()) else {
            canvas.panel(area, &Line::muted("No thread"), false);
            return;
        };
        let account_id = &inbox.account.id;
        let has_poll_failed = state.hall.inbox.error.is_some();

        let role = item.thread.describe_role(account_id);
        let mut title = Line::new(Role::Title, format!("{} · you are {role}", item.thread.id));
        if has_poll_failed || self.read_error.is_some() {
            title = title.and(Role::Warning, " (as stored)");
        }
        if self.list.shows_raw {
            title = title.and(Role::Muted, " · raw text");
        }
        let mut inner = canvas.panel(area, &title, self.is_thread_focused());

        // After a failed poll, the list already shows an error.
        if !has_poll_failed && let Some(error) = &self.read_error {
            inner = canvas.paragraph(inner, &[Line::error(error)]);
        }

        let composer = self.composer.as_ref();
        let scene = ThreadScene {
            item,
            account_id,
            zone: &state.zone,
            chosen_message: self.chosen_position(),
            found_message: self.filter_match,
            sought: self.sought(),
            is_raw: self.list.shows_raw,
            messages_before_writing: composer.map(|composer| composer.messages_at_start),
        };
        self.thread_view.draw(canvas, inner, &scene);
    }
}

/// The lines above the list: any error, and what the operator should know about this inbox.
fn list_notes(state: &State) -> Vec<Line> {
    let mut notes = chrome::loading_or_error(&state.hall.inbox);

    if never_acknowledges(state) {
        let key = state.keymap.key(KeyContext::Hall, Action::OpenById);
        let warning = format!(
            "This inbox may be incomplete, because this console acknowledges nothing. \
             Press {key} to open any collaboration."
        );
        notes.push(Line::new(Role::Warning, warning));
    } else if state.hall.has_more {
        let key = state.keymap.key(KeyContext::Hall, Action::LoadMore);
        let warning = format!(
            "More messages are waiting. Press {key} to load them. \
             That acknowledges the ones already stored here."
        );
        notes.push(Line::new(Role::Warning, warning));
    }

    notes
}

// The cells of a row.
impl HallPane {
    fn row_cells(
        &self,
        item: &InboxThread,
        account_id: &str,
        list_width: usize,
        state: &State,
    ) -> Vec<Line> {
        let row = Row::of(item, account_id, state);
        let move_style = if item.is_our_move(account_id) && !item.is_done {
            Role::Warning
        } else {
            Role::Muted
        };

        let subject = row.subject_line(list_width);
        let matches = self.list.filter.query.highlights(&subject.text());

        vec![
            Line::new(Role::Key, self.row_mark(item, state)),
            Line::new(move_style, row.next_move),
            Line::muted(time::age(item.waiting_since, state.now)),
            subject.highlighted(&matches),
        ]
    }

    fn row_mark(&self, item: &InboxThread, state: &State) -> &'static str {
        let target = WriteTarget::Collaboration(item.thread.id.clone());
        let has_unknown_write = state.unsettled_write(ConnectionId::Hall, &target).is_some();

        if self.marks.is_outdated(item) {
            "≠"
        } else if self.marks.has(item) {
            "*"
        } else if has_unknown_write {
            "?"
        } else if item.is_done {
            "✓"
        } else if !item.open_events.is_empty() {
            "•"
        } else {
            ""
        }
    }
}
