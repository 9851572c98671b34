//! Goes to a time, loads a range, and scrolls on into events that are not loaded yet.

use jiff::{SignedDuration, Timestamp};

use super::{EventsPane, loader::Arrival, time_prompt::When};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        keys::{Action, KeyContext},
        state::State,
    },
    model::period::Period,
    time,
    widgets::Motion,
};

/// The events of a job or a case are looked for this long before and after its own times.
const SUBJECT_MARGIN: SignedDuration = SignedDuration::from_mins(5);
/// A key that is held down on a slow link runs at most this far ahead of the loaded rows.
const MOST_OWED_ROWS: isize = 3000;

impl EventsPane {
    /// Selects the first event of this time, which is loaded if need be.
    pub(super) fn go_to_time(&mut self, time: Timestamp, cx: &mut Context) {
        self.go_to_period(Period::at(time), cx);
    }

    /// Selects the first event of the period, and loads as much of the period as fits.
    pub(super) fn go_to_period(&mut self, period: Period, cx: &mut Context) {
        self.loader.reset(cx);
        self.typed_range = None;
        self.close_detail();

        self.loader.destination = Some(period.since);
        self.loader.range = (period.since < period.until).then_some(period);

        let events = &cx.state.events;
        if events.held_span().is_some() && self.loader.holds(period, events) {
            self.arrive(cx);
        } else {
            self.loader.leaving_for = Some(period.since);
        }

        self.load_more(cx);
    }

    /// Loads the events from around a job's or a case's times. If the view reaches those times, it
    /// is extended, so that a job that is still running can be followed.
    pub(super) fn load_around_subject(&mut self, times: Period, cx: &mut Context) {
        let period = times.widened(SUBJECT_MARGIN).up_to(cx.state.now);
        let events = &cx.state.events;

        let bounds = self.loader.bounds(events);
        let is_within_reach = period.since <= *bounds.end() && period.until >= *bounds.start();
        let can_extend = is_within_reach && !events.is_nearly_full();

        if can_extend || self.loader.holds(period, events) {
            self.loader.reset(cx);
            self.loader.range = Some(period);
            self.load_more(cx);
        } else {
            self.go_to_period(period, cx);
        }
    }

    /// Moves the selection. What the loaded rows lack of the way is made up as more arrive.
    pub(super) fn scroll(&mut self, motion: Motion, cx: &mut Context) {
        let distance = motion.distance(self.viewport.page_size());
        let shortfall = self.move_selection(distance, cx);

        let owed_rows = match motion {
            // These keys go to the end of what is loaded. From there, they load more.
            Motion::Top | Motion::Bottom if shortfall == distance => distance.signum(),
            Motion::Top | Motion::Bottom => 0,
            _ if shortfall.signum() == self.loader.owed_rows.signum() => {
                shortfall.saturating_add(self.loader.owed_rows)
            }
            _ => shortfall,
        };
        self.loader.owed_rows = owed_rows.clamp(-MOST_OWED_ROWS, MOST_OWED_ROWS);

        if distance < 0 {
            self.loader.allow_older(&cx.state.events);
        } else {
            self.loader.allow_newer(&cx.state.events);
        }

        if let Some(time) = self.time_to_reload_at(&cx.state) {
            self.loader.stop(cx);
            self.loader.leaving_for = Some(time);
        }
        self.load_more(cx);
    }

    /// Returns how much of the distance is left when the loaded rows end.
    fn move_selection(&mut self, distance: isize, cx: &mut Context) -> isize {
        let events = &cx.state.events;
        let bounds = self.loader.bounds(events);
        let Some(step) = self.viewport.step(distance, &bounds, events) else {
            return distance;
        };

        self.select(step.row, cx);
        step.shortfall
    }

    /// The live end cannot go on from a row whose neighbours it has dropped, or when it has no room
    /// for older events. The reading then continues in the past, from the selected event's time.
    fn time_to_reload_at(&self, state: &State) -> Option<Timestamp> {
        let events = &state.events;
        if events.is_past() || self.loader.leaving_for.is_some() || !self.loader.failures.is_empty()
        {
            return None;
        }

        let selected = self.viewport.selected(events)?;
        let lacks_room = events.is_nearly_full() && self.loader.wants_older(selected, events);
        if !lacks_room && !events.is_stranded(selected.id) {
            return None;
        }

        self.selected_event(state)?.details.time
    }

    /// Asks for whatever is wanted next. If that is nothing, the loading has ended.
    pub(super) fn load_more(&mut self, cx: &mut Context) {
        let selected = self.viewport.selected(&cx.state.events).cloned();
        self.loader.request_more(selected.as_ref(), cx);

        if !self.loader.is_loading() {
            self.say_how_loading_ended(cx);
            self.loader.stop(cx);
        }
    }

    /// Whether something is being loaded that the operator waits for. Scrolling loads by the way.
    pub(super) fn is_busy_loading(&self) -> bool {
        self.loader.leaving_for.is_some()
            || self.loader.range.is_some()
            || self.gap_loader.is_loading()
    }

    pub(super) fn stop_loading(&mut self, cx: &mut Context) {
        self.loader.stop(cx);
        self.gap_loader.stop(cx);
        self.reading.destination = None;

        cx.info("Stopped loading. The title says which span is loaded");
    }

    /// Asks the agents whose history could not be read again.
    pub(super) fn retry_loading(&mut self, cx: &mut Context) {
        if !self.loader.failures.is_empty() {
            self.loader.failures.clear();
            self.loader.allow_older(&cx.state.events);
            self.loader.allow_newer(&cx.state.events);
        }

        self.load_more(cx);
    }

    pub(super) fn on_going_back_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let zone = self.zone(&cx.state).clone();

        match self.time_prompt.resolve(broadcast, &zone, cx) {
            Some(When::At(time)) => self.go_to_time(time, cx),
            Some(When::During(period)) => {
                self.go_to_period(period, cx);
                self.typed_range = Some(period);
            }
            None => {}
        }

        let leaving_for = self.loader.leaving_for;
        let Some(arrival) = self.loader.on_broadcast(broadcast, cx) else {
            return;
        };

        if arrival == Arrival::NewView {
            self.viewport.forget_position();
            self.reading.range_start = None;
            self.loader.destination = leaving_for;
            self.loader.allow_older(&cx.state.events);
            self.loader.allow_newer(&cx.state.events);
        }
        if arrival != Arrival::Failure {
            self.on_rows_loaded(cx);
        }
        self.load_more(cx);
    }

    fn on_rows_loaded(&mut self, cx: &mut Context) {
        if cx.state.events.is_past() {
            self.viewport.include_newest(&cx.state.events);
        }

        if self.loader.destination.is_some() {
            self.arrive(cx);
        } else if self.loader.owed_rows != 0 {
            self.loader.owed_rows = self.move_selection(self.loader.owed_rows, cx);
        }
    }

    /// Selects the first event of the destination, or else the last event before it.
    fn arrive(&mut self, cx: &mut Context) {
        let Some(time) = self.loader.destination else {
            return;
        };
        let events = &mut cx.state.events;
        events.finish_filtering();

        let last_row = || events.shown_rows().next_back().map(|row| row.id);
        match events.first_event_at(time).or_else(last_row) {
            Some(id) => self.jump_to(id, cx),
            None => self.pause(cx),
        }

        // Selecting a row forgets the destination, but another agent may bring an earlier event.
        self.loader.destination = Some(time);
    }

    fn say_how_loading_ended(&self, cx: &mut Context) {
        // Every agent has failed, and the view is as it was.
        if self.loader.leaving_for.is_some() {
            if let Some((_, error)) = self.loader.failures.first() {
                cx.error(&error.clone().context("Cannot go to that time"));
            }
            return;
        }

        if let Some(remark) = self.what_loading_missed(&cx.state) {
            cx.info(remark);
        }
    }

    /// A sentence on how the loaded events fall short of the range or the time that was asked for.
    fn what_loading_missed(&self, state: &State) -> Option<String> {
        let events = &state.events;

        let is_range_cut = self
            .loader
            .range
            .is_some_and(|range| !self.loader.holds(range, events));
        if is_range_cut && events.is_nearly_full() {
            let key = state.keymap.key(KeyContext::Events, Action::Histogram);
            return Some(format!(
                "Only part of the range fits in memory. Scroll for more; {key} counts it all"
            ));
        }

        let time = self.loader.destination?;
        let span = events.held_span()?;
        let format = |time| time::clock_or_date(time, state.now, self.zone(state));

        if events.first_event_at(time).is_none() {
            Some(format!("No event is shown from {} on", format(time)))
        } else if let Some(caveat) = state.history_caveats().pop() {
            Some(caveat)
        } else if !span.has_older && span.since > time {
            Some(format!("The history begins at {}", format(span.since)))
        } else {
            None
        }
    }
}
