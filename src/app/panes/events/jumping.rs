//! Goes to a change or a bookmark, and leaves its row in the middle of the screen. This file also
//! decides which changes have a row.

use std::sync::Arc;

use jiff::Timestamp;

use super::{EventsPane, bookmarks::Bookmark};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::outbox::OutboxDialog,
        state::{State, scrollback::RowId},
    },
    model::{
        change::{AgentChange, ChangeSource},
        period::Period,
    },
};

/// A row to go to, which may not be loaded.
pub enum Destination {
    Change(Arc<AgentChange>),
    Bookmark(Bookmark),
}

impl Destination {
    fn time(&self) -> Timestamp {
        match self {
            Self::Change(change) => change.time,
            Self::Bookmark(bookmark) => bookmark.time(),
        }
    }

    /// The row, if it is loaded. The filter may hide it.
    fn row(&self, state: &State) -> Option<RowId> {
        let found = state.events.rows().iter().rfind(|row| match self {
            Self::Change(change) => row.id == RowId::of_change(change),
            Self::Bookmark(bookmark) => bookmark.is_on(row, state),
        });

        found.map(|row| row.id)
    }
}

impl EventsPane {
    /// Selects a row, and leaves it in the middle of the screen.
    pub(super) fn jump_to(&mut self, id: RowId, cx: &mut Context) {
        self.select(id, cx);
        self.viewport.centre(&cx.state.events);
    }

    /// Selects the row, after loading the events of all agents around it if need be.
    pub(super) fn go_to(&mut self, destination: Destination, cx: &mut Context) {
        self.place_changes(cx);

        let time = destination.time();
        let is_loaded = self.loader.holds(Period::at(time), &cx.state.events);
        if is_loaded && destination.row(&cx.state).is_some() {
            self.loader.stop(cx);
        } else {
            self.go_to_time(time, cx);
        }

        self.reading.destination = Some(destination);
        self.look_for_destination(cx);
    }

    /// Selects the row that was gone to, if it has been loaded by now.
    pub(super) fn look_for_destination(&mut self, cx: &mut Context) {
        // The rows in view are about to be replaced.
        if self.loader.leaving_for.is_some() {
            return;
        }
        let Some(destination) = self.reading.destination.take() else {
            return;
        };

        match destination.row(&cx.state) {
            Some(id) => self.arrive_at(id, cx),
            None if self.loader.is_loading() => self.reading.destination = Some(destination),
            None => {}
        }
    }

    fn arrive_at(&mut self, id: RowId, cx: &mut Context) {
        cx.state.events.finish_filtering();
        self.jump_to(id, cx);

        if cx.state.events.shown_row(id).is_none() {
            cx.info("The filter hides that row. This is the nearest that it shows");
        }
    }

    pub(super) fn go_to_previous_change(&mut self, cx: &mut Context) {
        let selected = self.paused_selection(&cx.state);
        let bar = self.count_choices.visited_bar.take();

        // A bar leads to its first event, but its errors and their cause may come later in it.
        let bar = bar.filter(|bar| selected.is_some_and(|id| bar.contains(id.time())));
        let is_earlier = |change: &Arc<AgentChange>| match bar {
            Some(bar) => change.time < bar.until,
            None => selected.is_none_or(|id| RowId::of_change(change) < id),
        };

        let change = self.settings_changes(&cx.state).rfind(is_earlier);
        self.go_to_change(change, "No earlier settings change", cx);
    }

    pub(super) fn go_to_next_change(&mut self, cx: &mut Context) {
        let selected = self.paused_selection(&cx.state);
        let change = self
            .settings_changes(&cx.state)
            .find(|change| selected.is_some_and(|id| RowId::of_change(change) > id));

        self.go_to_change(change, "No later settings change", cx);
    }

    /// The selected row. While the view is following, the operator sees no selection.
    pub(super) fn paused_selection(&self, state: &State) -> Option<RowId> {
        if self.viewport.is_paused() {
            self.viewport.selected_id(&state.events)
        } else {
            None
        }
    }

    /// The settings changes of the agents in view, oldest first.
    fn settings_changes(&self, state: &State) -> impl DoubleEndedIterator<Item = Arc<AgentChange>> {
        let filter = state.events.filter();
        let changes = self.reading.changes.changes().iter();

        changes
            .filter(|change| change.is_of_settings() && filter.includes_agent(change.agent))
            .cloned()
    }

    fn go_to_change(
        &mut self,
        change: Option<Arc<AgentChange>>,
        otherwise: &str,
        cx: &mut Context,
    ) {
        let caveat = self.reading.changes.caveat(&cx.state);

        match (&change, caveat) {
            (Some(_), None) => {}
            (Some(_), Some(caveat)) => cx.info(caveat),
            (None, Some(caveat)) => cx.info(format!("{otherwise} is known. {caveat}")),
            (None, None) => cx.info(otherwise),
        }
        if let Some(change) = change {
            self.go_to(Destination::Change(change), cx);
        }
    }

    /// Gives a row to each change whose agent's events of that time are loaded. An earlier change
    /// would seem to have come just before the first of them.
    pub(super) fn place_changes(&self, cx: &mut Context) {
        let events = &cx.state.events;

        let changes = self.reading.changes.changes().iter();
        let in_span: Vec<&Arc<AgentChange>> = changes
            .filter(|change| events.holds(change.agent, Period::at(change.time)))
            .collect();

        cx.state.events.set_changes(&in_span);
    }
}

/// Opens a settings change in the history, where it can be reverted, and a write in the outbox.
pub fn open_change(change: &AgentChange, cx: &mut Context) {
    match &change.source {
        ChangeSource::SettingsHistory { version } => {
            cx.broadcast(Broadcast::ShowSettingsHistory {
                agent: change.agent,
                version: version.clone(),
            });
        }
        ChangeSource::Outbox { entry_id } => {
            let mut rows = cx.state.outbox.rows.iter();

            if rows.any(|row| row.entry.id == *entry_id) {
                cx.open(OutboxDialog::new(&cx.state).starting_at(*entry_id));
            } else {
                cx.info(format!(
                    "`eva-console outbox list --all` has this write, as number {entry_id}"
                ));
            }
        }
    }
}
