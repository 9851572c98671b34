//! The three counts of the Events tab: the histogram, the top values of a field, and SQL.
//!
//! Each is a dialog that counts what the tab's filter shows. This file opens them, and acts on what
//! the operator chooses in them.

mod bars;
mod field_dialog;
mod histogram;
mod job;
mod scope;
mod sql;
mod values;

use jiff::{SignedDuration, Timestamp};

use self::{field_dialog::FieldDialog, histogram::HistogramDialog, scope::Scope, sql::SqlDialog};
use super::{EventsPane, span_lines::dated_span};
use crate::{
    app::{broadcast::Broadcast, context::Context, pending::Pending, state::State},
    error::Error,
    model::period::Period,
};

/// The histogram opens on this much time, unless a range has been typed.
const USUAL_SPAN: SignedDuration = SignedDuration::from_hours(3);

/// The choices that the tab waits for from its counts.
#[derive(Default)]
pub struct CountChoices {
    /// The period of the bar to go to.
    bar: Pending<Period>,
    /// The bar that was last gone to, until a settings change is looked for.
    pub visited_bar: Option<Period>,
    /// The term to add to the filter.
    term: Pending<String>,
}

impl EventsPane {
    pub(super) fn open_histogram(&mut self, cx: &mut Context) {
        let period = self
            .typed_range
            .unwrap_or_else(|| self.usual_period(&cx.state));

        self.count_choices.bar = HistogramDialog::open(self.scope(&cx.state), period, cx);
    }

    pub(super) fn open_top_values(&mut self, cx: &mut Context) {
        self.count_choices.term = FieldDialog::open(self.scope(&cx.state), cx);
    }

    pub(super) fn open_sql(&self, cx: &mut Context) {
        SqlDialog::open(self.scope(&cx.state), cx);
    }

    fn scope(&self, state: &State) -> Scope {
        Scope {
            period: self.typed_range,
            filter_text: self.list.filter.text().to_owned(),
            zone: self.zone(state).clone(),
        }
    }

    /// The last hours, or those around the view if that is further back. A history that is shorter
    /// and wholly loaded fills the chart.
    fn usual_period(&self, state: &State) -> Period {
        let now = state.now;
        let recent = Period::at(now).widened(USUAL_SPAN).up_to(now);
        let Some(held) = dated_span(state) else {
            return recent;
        };

        if !held.has_older && held.until.is_none() {
            return Period {
                since: held.since.min(now),
                until: now,
            };
        }

        let selected = self.viewport.selected(&state.events);
        let position: Timestamp = selected.map_or(held.since, |row| row.arrived_at());
        if position >= recent.since {
            recent
        } else {
            Period::at(position).widened(USUAL_SPAN / 2)
        }
    }

    pub(super) fn on_count_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(period) = self.count_choices.bar.resolve(broadcast) {
            self.go_to_period(period, cx);
            self.count_choices.visited_bar = Some(period);
        }

        if let Some(term) = self.count_choices.term.resolve(broadcast) {
            match self.list.filter.add_term(&term) {
                Ok(()) => self.apply_typed_filter(cx),
                Err(why) => cx.error(&Error::usage(why).context("Cannot filter by that value")),
            }
        }
    }
}
