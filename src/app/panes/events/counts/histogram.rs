//! The histogram: how many events and errors there were in each part of a span.
//!
//! The span is counted a few bars at a time, newest first. The chart therefore fills while the
//! agents are read, and what has been counted stays if the operator stops it.

use std::ops::Range;

use jiff::SignedDuration;
use ratatui::layout::Rect;

use super::{
    bars::Bars,
    job::{CountJob, caveat_lines, running_line},
    scope::{Scope, is_all_loaded},
};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::RequestId,
        panes::events::time_prompt::TimePrompt,
        pending::Pending,
        state::State,
    },
    model::period::Period,
    text, time,
    widgets::{Canvas, FRAME_COLUMNS, Line, Role, content_width, saturating_u16, split_bottom},
    workflows::{counting::CountOverTime, timeline::Bucket},
};

/// One key makes the span this many times as long, or as short.
const ZOOM_FACTOR: i32 = 4;
const LONGEST_SPAN: SignedDuration = SignedDuration::from_hours(24 * 3660);
const SHORTEST_SPAN: SignedDuration = SignedDuration::from_secs(10);
/// A slice has at most this share of the bars. Each slice costs a search for its time.
const FEWEST_SLICES: usize = 5;
/// How many bars the chart has room for at least and at most, whatever the screen's width.
const FEWEST_BARS: u16 = 40;
const MOST_BARS: u16 = 200;

/// The chart, with one bar selected. It replies with the period of the bar that is chosen.
pub struct HistogramDialog {
    id: RequestId,
    scope: Scope,
    bars: Bars,
    /// The operator has chosen a bar, so the selection no longer goes to the errors by itself.
    has_moved: bool,
    job: CountJob<Vec<Bucket>>,
    /// The bars that the job is counting.
    slice: Range<usize>,
    caveats: Vec<String>,
    time_prompt: TimePrompt,
    is_closed: bool,
}

impl HistogramDialog {
    pub fn open(scope: Scope, period: Period, cx: &mut Context) -> Pending<Period> {
        let id = cx.new_request_id();
        let mut dialog = Self {
            id,
            scope,
            bars: bars_for(period, &cx.state),
            has_moved: false,
            job: CountJob::default(),
            slice: 0..0,
            caveats: Vec::new(),
            time_prompt: TimePrompt::default(),
            is_closed: false,
        };

        dialog.count_next_slice(cx);
        cx.open(dialog);
        Pending::new(id)
    }

    fn show(&mut self, period: Period, cx: &mut Context) {
        self.bars = bars_for(period, &cx.state);
        self.has_moved = false;
        self.caveats.clear();

        self.count_next_slice(cx);
    }

    /// Bars whose events are loaded are counted together, in one pass over the memory. Slices that
    /// must be read grow, so that the first bars come soon even from a very busy agent.
    fn next_slice(&self, state: &State) -> Range<usize> {
        let bars = &self.bars;
        let end = bars.first_counted;

        let is_loaded_from = |first: &usize| is_all_loaded(bars.period_of(*first..end), state);
        if let Some(first) = (0..end).find(is_loaded_from) {
            return first..end;
        }

        let largest_slice = bars.count().div_ceil(FEWEST_SLICES);
        let length = (bars.count() - end).min(largest_slice).max(1);
        end.saturating_sub(length)..end
    }

    fn count_next_slice(&mut self, cx: &mut Context) {
        self.slice = self.next_slice(&cx.state);

        let bars = &self.bars;
        self.scope.period = Some(bars.whole_period());
        let slice_scope = Scope {
            period: Some(bars.period_of(self.slice.clone())),
            ..self.scope.clone()
        };
        let query = CountOverTime {
            selection: slice_scope.selection(&cx.state),
            size: bars.size,
        };
        self.job.start(query, cx);
    }

    fn on_slice_counted(&mut self, buckets: &[Bucket], cx: &mut Context) {
        self.bars.fill(self.slice.start, buckets);
        if !self.has_moved {
            self.bars.select_start_of_errors();
        }

        for caveat in std::mem::take(&mut self.job.caveats) {
            if !self.caveats.contains(&caveat) {
                self.caveats.push(caveat);
            }
        }
        if self.bars.first_counted > 0 {
            self.count_next_slice(cx);
        }
    }

    /// Shows a span of this length around the selected bar, or up to now if that comes first.
    fn zoom_to(&mut self, length: SignedDuration, cx: &mut Context) {
        let length = length.clamp(SHORTEST_SPAN, LONGEST_SPAN);
        let bar = self.bars.selected_period();

        let margin = (length - bar.length()) / 2;
        let until = bar.widened(margin).until.min(cx.state.now);
        let since = until.checked_sub(length).unwrap_or(until);

        self.show(Period { since, until }, cx);
    }

    fn close(&mut self, cx: &mut Context) {
        self.job.stop(cx);
        self.is_closed = true;
    }

    fn selection_line(&self, state: &State) -> Line {
        let period = self.bars.selected_period();
        let line = Line::new(Role::Title, period.describe(state.now, &self.scope.zone));

        match self.bars.selected_bucket() {
            Some(bucket) => line
                .and(Role::Text, ": ")
                .join(amounts(bucket.count, bucket.errors)),
            None => line.and(Role::Muted, ": not counted"),
        }
    }

    fn status_lines(&self, state: &State) -> Vec<Line> {
        let bars = &self.bars;
        let counted = bars.counted();
        let mut lines = caveat_lines(&self.caveats);

        if self.job.is_running() {
            let bar = text::progress_bar(counted.len() as f64 / bars.count() as f64);
            lines.push(running_line(&bar, state));
        } else if bars.first_counted > 0 {
            let end = bars.period_of(0..bars.first_counted).until;
            let end = time::clock_or_date(end, state.now, &self.scope.zone);

            lines.push(Line::new(
                Role::Warning,
                format!("Partial: nothing before {end} is counted"),
            ));
            lines.extend(self.job.error().map(Line::error));
        } else {
            let events = counted.iter().map(|bucket| bucket.count).sum();
            let errors = counted.iter().map(|bucket| bucket.errors).sum();
            lines.push(Line::muted("In all: ").join(amounts(events, errors)));
        }

        lines
    }
}

fn bars_for(period: Period, state: &State) -> Bars {
    let room = state
        .screen_width
        .saturating_sub(saturating_u16(FRAME_COLUMNS));

    Bars::over(period, room.clamp(FEWEST_BARS, MOST_BARS), state.now)
}

fn amounts(events: u64, errors: u64) -> Line {
    let role = if errors > 0 { Role::Error } else { Role::Muted };

    Line::plain(text::count(events, "event") + ", ").and(role, text::count(errors, "error"))
}

impl Component for HistogramDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Histogram, KeyContext::Dialog]
    }

    fn offers(&self, _: Action, _: &State) -> bool {
        true
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Back && self.job.is_running()).then_some("stop")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        let length = self.bars.whole_period().length();

        match action {
            Action::MoveColumn(steps) => {
                self.bars.move_selection(steps);
                self.has_moved = true;
            }
            Action::Widen => self.zoom_to(length * ZOOM_FACTOR, cx),
            Action::Narrow => self.zoom_to(length / ZOOM_FACTOR, cx),
            Action::CountSpan => self.time_prompt = TimePrompt::for_counting(cx),
            Action::Confirm => {
                let period = self.bars.selected_period();
                cx.broadcast(Broadcast::Reply(self.id, Box::new(period)));
                self.close(cx);
            }
            Action::Back if self.job.is_running() => {
                self.job.stop(cx);
            }
            Action::Back => self.close(cx),
            _ => {}
        }
    }

    fn stop(&mut self, cx: &mut Context) -> bool {
        self.job.stop(cx)
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(when) = self.time_prompt.resolve(broadcast, &self.scope.zone, cx) {
            self.show(when.as_period(cx.state.now), cx);
        }
        if let Some(buckets) = self.job.resolve(broadcast) {
            self.on_slice_counted(&buckets, cx);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let title = format!("Histogram · {} a bar", self.bars.size);
        let width = content_width(area);
        let inner = canvas.dialog(area, &title, width, area.height.into());

        let mut heading = vec![self.scope.describe(state)];
        heading.extend(self.status_lines(state));
        let below_heading = canvas.paragraph(inner, &heading);

        let (chart_area, selection_area) = split_bottom(below_heading, 1);
        self.bars.draw(canvas, chart_area, &self.scope.zone);
        canvas.line(selection_area, 0, &self.selection_line(state));
    }
}
