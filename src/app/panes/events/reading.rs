//! The aids to reading the events: search, columns, changes, bookmarks and ranges. This file holds
//! their state, and routes actions to them.

use std::cell::Cell;

use super::{
    EventsPane, bookmarks::Bookmarks, change_log::ChangeLog, fields::FieldChooser,
    jumping::Destination,
};
use crate::app::{
    broadcast::Broadcast,
    components::search_bar::SearchBar,
    context::Context,
    keys::Action,
    state::{State, scrollback::RowId},
};

/// How many columns one key scrolls sideways.
const SIDEWAYS_STEP: isize = 16;

/// The state of the aids to reading.
#[derive(Default)]
pub struct Reading {
    pub search: SearchBar,
    pub fields: FieldChooser,
    pub changes: ChangeLog,
    pub bookmarks: Bookmarks,
    /// The row at which the operator began to mark a range.
    pub range_start: Option<RowId>,
    /// The row to go to, once the events around it have been loaded.
    pub destination: Option<Destination>,

    /// How many columns are scrolled out at the left.
    pub sideways: usize,
    /// Drawing sets this if a line goes on past the right edge.
    pub has_more_at_right: Cell<bool>,
}

impl EventsPane {
    /// Whether the action is possible now, or `None` if it is not one of reading.
    pub(super) fn offers_for_reading(&self, action: Action, state: &State) -> Option<bool> {
        let reading = &self.reading;

        match action {
            Action::NextMatch | Action::PreviousMatch => Some(reading.search.is_in_use()),
            Action::Bookmarks => Some(!reading.bookmarks.is_empty()),
            Action::Find | Action::Bookmark | Action::MarkRange => Some(self.has_selection(state)),
            Action::Complete if reading.search.is_typing() => Some(false),
            _ => None,
        }
    }

    /// Returns whether the action was one of reading.
    pub(super) fn on_reading_action(&mut self, action: Action, cx: &mut Context) -> bool {
        if self.reading.search.is_typing() {
            return self.on_search_field_action(action, cx);
        }

        let has_range = self.reading.range_start.is_some();
        let has_search = self.reading.search.is_in_use();
        let is_in_list = !self.list.is_typing() && !self.is_detail_open;

        match action {
            Action::NextMatch if has_search => self.go_to_next_match(cx),
            Action::PreviousMatch if has_search => self.go_to_previous_match(cx),
            Action::Find | Action::NextMatch | Action::PreviousMatch => {
                // The search's bar is in the list, which a focused detail may hide.
                self.list.is_detail_focused = false;
                self.reading.search.start_typing();
            }
            Action::Back if is_in_list && has_range => self.reading.range_start = None,
            Action::Back if is_in_list && has_search => self.reading.search = SearchBar::default(),

            Action::PreviousChange => self.go_to_previous_change(cx),
            Action::NextChange => self.go_to_next_change(cx),
            Action::Bookmark => self.toggle_bookmark(cx),
            Action::Bookmarks => {
                let zone = self.zone(&cx.state).clone();
                self.reading.bookmarks.open_list(&zone, cx);
            }

            Action::MarkRange => self.toggle_range(cx),
            Action::Copy if has_range => self.copy_range(cx),
            Action::SaveEvents if has_range => self.save_range(cx),

            Action::MoveColumn(steps) => self.scroll_sideways(steps),
            Action::Columns => {
                let selected = self.viewport.selected_id(&cx.state.events);
                let fields = &mut self.reading.fields;
                fields.ask_for_field(selected.unwrap_or_default(), cx);
            }
            _ => return false,
        }

        true
    }

    fn on_search_field_action(&mut self, action: Action, cx: &mut Context) -> bool {
        match action {
            Action::Confirm => self.confirm_search(cx),
            Action::Back => self.reading.search = SearchBar::default(),
            Action::Complete => {}
            _ => return false,
        }

        true
    }

    fn toggle_bookmark(&mut self, cx: &mut Context) {
        self.pause(cx);

        if let Some(row) = self.viewport.selected(&cx.state.events).cloned() {
            self.reading.bookmarks.toggle(&row, cx);
        }
    }

    /// Scrolling to the right stops when the end of every line is in view.
    fn scroll_sideways(&mut self, steps: isize) {
        let reading = &mut self.reading;

        if steps < 0 || reading.has_more_at_right.get() {
            reading.sideways = reading
                .sideways
                .saturating_add_signed(steps * SIDEWAYS_STEP);
        }
    }

    pub(super) fn on_reading_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        self.reading.fields.on_broadcast(broadcast, cx);
        self.reading.changes.on_broadcast(broadcast, cx);

        if let Some(bookmark) = self.reading.bookmarks.on_broadcast(broadcast, cx) {
            self.go_to(Destination::Bookmark(bookmark), cx);
        }

        let may_have_new_rows = matches!(
            broadcast,
            Broadcast::Tick | Broadcast::Reply(..) | Broadcast::TabShown(_)
        );
        if may_have_new_rows && self.reading.changes.is_tab_shown() {
            self.place_changes(cx);
            self.look_for_destination(cx);
        }
    }
}
