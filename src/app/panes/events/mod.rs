//! The Events tab: the events of all agents in one list, and the JSON of the selected event.
//!
//! The events themselves are in the scrollback, which other tabs read too. This file
//! handles the tab's actions.

mod bookmarks;
mod change_log;
mod counts;
mod fields;
mod filtering;
mod gap;
mod going_back;
mod jumping;
mod lines;
mod loader;
mod range;
mod reading;
mod saving;
mod search;
mod span_lines;
mod sparkline;
mod time_prompt;
mod view;
mod viewport;

use jiff::tz::TimeZone;
use ratatui::layout::Rect;

use self::{
    counts::CountChoices, gap::GapLoader, loader::Loader, reading::Reading, saving::EventSaver,
    time_prompt::TimePrompt, viewport::Viewport,
};
use super::ask_eva;
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::list_detail::{ListDetail, ListResponse},
        context::Context,
        keys::{Action, KeyContext},
        state::{
            State,
            agents::AgentState,
            scrollback::{Content, Row, RowId},
        },
        tab::Tab,
    },
    model::{event::EventDetails, ids::AgentId, period::Period},
    widgets::{Canvas, Motion, TextField},
};

/// The pane of the Events tab.
pub struct EventsPane {
    /// The filter bar, the focus and the detail's scrolling. The selection is in `viewport`.
    list: ListDetail,
    viewport: Viewport,
    is_detail_open: bool,
    wraps_lines: bool,
    shows_utc: bool,
    gap_loader: GapLoader,
    saver: EventSaver,
    reading: Reading,

    loader: Loader,
    time_prompt: TimePrompt,
    /// The range that the operator went to. Counts cover it whole, even if it is not all loaded.
    typed_range: Option<Period>,
    count_choices: CountChoices,
}

/// The event in the selected row, parsed.
struct SelectedEvent {
    agent: AgentId,
    number: Option<u64>,
    details: EventDetails,
}

impl EventsPane {
    pub fn new(state: &State) -> Self {
        Self {
            list: ListDetail::default(),
            viewport: Viewport::default(),
            is_detail_open: false,
            wraps_lines: false,
            shows_utc: state.config.events.utc,
            gap_loader: GapLoader::default(),
            saver: EventSaver::default(),
            reading: Reading::default(),
            loader: Loader::default(),
            time_prompt: TimePrompt::default(),
            typed_range: None,
            count_choices: CountChoices::default(),
        }
    }

    fn zone<'a>(&self, state: &'a State) -> &'a TimeZone {
        if self.shows_utc {
            const { &TimeZone::UTC }
        } else {
            &state.zone
        }
    }

    /// Returns `None` if there is no row, or if the selected row is a marker.
    fn selected_event(&self, state: &State) -> Option<SelectedEvent> {
        let row = self.viewport.selected(&state.events)?;
        let event = row.event()?;

        Some(SelectedEvent {
            agent: row.agent,
            number: event.sequence,
            details: event.details(state.agents[row.agent].dialect()),
        })
    }

    fn has_selection(&self, state: &State) -> bool {
        self.viewport.selected(&state.events).is_some()
    }

    fn select(&mut self, id: RowId, cx: &mut Context) {
        self.viewport.select(id, &mut cx.state.events);
        self.list.detail_scroll.reset();
        self.loader.destination = None;
    }

    fn pause(&mut self, cx: &mut Context) {
        // An empty list can be paused too. The default id comes before every row.
        let selected = self.viewport.selected_id(&cx.state.events);

        self.select(selected.unwrap_or_default(), cx);
    }

    fn follow(&mut self, cx: &mut Context) {
        self.loader.reset(cx);
        self.typed_range = None;
        cx.state.events.return_to_live();

        self.viewport.follow(&mut cx.state.events);
        self.reading.range_start = None;
        self.reading.destination = None;
        self.close_detail();
    }

    fn close_detail(&mut self) {
        self.is_detail_open = false;
        self.list.is_detail_focused = false;
    }

    /// Opens or closes the detail of an event, or loads a gap.
    fn open_selected_row(&mut self, cx: &mut Context) {
        self.pause(cx);
        self.list.is_detail_focused = false;

        let Some(row) = self.viewport.selected(&cx.state.events) else {
            return;
        };
        match row.content {
            Content::Event(_) => self.is_detail_open = !self.is_detail_open,
            Content::Change(ref change) => jumping::open_change(&change.clone(), cx),
            Content::Gap(gap) => self.gap_loader.load(row.agent, gap, cx),
            Content::LeftOff | Content::Restarted => {}
        }
    }

    /// Undoes one thing: the typing of a filter, a load, the detail, the subject, or the filter.
    fn go_back(&mut self, cx: &mut Context) {
        if self.list.is_typing() {
            self.pass_to_list(Action::Back, cx);
        } else if self.is_busy_loading() {
            self.stop_loading(cx);
        } else if self.is_detail_open {
            self.close_detail();
        } else if cx.state.events.filter().subject.is_some() {
            self.show_only_subject(None, cx);
        } else {
            self.pass_to_list(Action::Back, cx);
        }
    }

    fn pass_to_list(&mut self, action: Action, cx: &mut Context) {
        match self.list.on_action(action) {
            ListResponse::MoveSelection(motion) => self.scroll(motion, cx),
            ListResponse::FilterChanged => self.apply_typed_filter(cx),
            ListResponse::Handled | ListResponse::Ignored => {}
        }
    }

    fn go_to_next_error(&mut self, cx: &mut Context) {
        // No error can follow the newest row, so the operator wants the latest one.
        if !self.viewport.is_paused() {
            self.go_to_previous_error(cx);
            return;
        }

        match self.viewport.later_error(&cx.state.events) {
            Some(id) => self.jump_to(id, cx),
            None if self.has_selection(&cx.state) => {
                cx.info("No later error in the events that are loaded")
            }
            None => {}
        }
    }

    fn go_to_previous_error(&mut self, cx: &mut Context) {
        match self.viewport.earlier_error(&cx.state.events) {
            Some(id) => self.jump_to(id, cx),
            None if self.has_selection(&cx.state) => {
                cx.info("No earlier error in the events that are loaded")
            }
            None => {}
        }
    }

    fn go_to_case(&self, cx: &mut Context) {
        if let Some(event) = self.selected_event(&cx.state)
            && let Some(id) = event.details.case_id
        {
            let agent = event.agent;
            cx.broadcast(Broadcast::TabShown(Tab::Cases));
            cx.broadcast(Broadcast::ShowCase { agent, id });
        } else {
            cx.info("This event names no case");
        }
    }

    fn ask_eva_about_event(&self, cx: &mut Context) {
        let Some(event) = self.selected_event(&cx.state) else {
            return;
        };

        let subject = match event.number {
            Some(number) => format!("event {number}"),
            None => "an event".to_owned(),
        };
        let details = event.details;
        let summary = format!(
            "{} {}: {} {}",
            details.severity, details.kind, details.message, details.other_fields
        );

        ask_eva::about(event.agent, &subject, &summary, cx);
    }

    fn copy_event(&self, cx: &mut Context) {
        let selected = self.viewport.selected(&cx.state.events);

        if let Some(event) = selected.and_then(Row::event) {
            cx.copy(event.raw.to_string());
        } else if let Some(change) = selected.and_then(Row::change) {
            cx.copy(change.text());
        }
    }
}

impl Component for EventsPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if self.reading.search.is_typing() {
            return &[KeyContext::Filter, KeyContext::Field];
        }

        self.list
            .key_contexts(&[KeyContext::Events, KeyContext::List])
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        if let Some(is_offered) = self.offers_for_reading(action, state) {
            return is_offered;
        }

        match action {
            Action::Follow => self.viewport.is_paused() || self.is_busy_loading(),
            // Following the newest event takes the place of going to the bottom.
            Action::Move(Motion::Bottom) => false,
            Action::NextPane => self.is_detail_open,
            Action::OnlyThisJobOrCase => {
                state.events.filter().subject.is_some() || self.next_subject(state).is_some()
            }
            Action::GoToCase => self
                .selected_event(state)
                .is_some_and(|event| event.details.case_id.is_some()),
            Action::AskEva => state.config.eva.is_some() && self.selected_event(state).is_some(),
            Action::Open
            | Action::Copy
            | Action::SaveEvents
            | Action::NextError
            | Action::PreviousError => self.has_selection(state),
            _ => true,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        const HIDDEN: Option<&str> = Some("");
        let is_paused = self.viewport.is_paused();

        match action {
            Action::Pause if is_paused => Some("resume"),
            Action::Confirm if self.reading.search.is_typing() => Some("find"),
            Action::Complete => Some("complete"),
            // These depend on the selected event. While events pour in, their hints would flicker
            // and use up bandwidth.
            Action::OnlyThisJobOrCase | Action::GoToCase if !is_paused => HIDDEN,
            Action::NextError | Action::Wrap | Action::OnlyThisJobOrCase | Action::SaveEvents
                if self.is_detail_open =>
            {
                HIDDEN
            }
            _ => None,
        }
    }

    /// An operator who has stopped the events is looking into something.
    fn promotes(&self, action: Action) -> bool {
        const INVESTIGATING_ACTIONS: [Action; 5] = [
            Action::Follow,
            Action::Histogram,
            Action::TopValues,
            Action::Open,
            Action::PreviousChange,
        ];
        let is_searching = self.reading.search.is_in_use();

        self.viewport.is_paused()
            && !self.is_detail_open
            && !is_searching
            && INVESTIGATING_ACTIONS.contains(&action)
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        if self.on_reading_action(action, cx) {
            return;
        }

        match action {
            Action::Pause if self.viewport.is_paused() => self.follow(cx),
            Action::Pause => self.pause(cx),
            Action::Follow if self.list.is_detail_focused => {
                self.list.detail_scroll.scroll_by(Motion::Bottom);
            }
            Action::Follow => self.follow(cx),
            Action::NextError => self.go_to_next_error(cx),
            Action::PreviousError => self.go_to_previous_error(cx),

            Action::GoToTime => self.time_prompt = TimePrompt::for_going(cx),
            Action::Histogram => self.open_histogram(cx),
            Action::TopValues => self.open_top_values(cx),
            Action::Sql => self.open_sql(cx),
            Action::Refresh => self.retry_loading(cx),

            Action::Open => self.open_selected_row(cx),
            Action::Back => self.go_back(cx),
            Action::Complete => self.complete_filter(cx),
            Action::NextPane if self.is_detail_open => self.pass_to_list(action, cx),
            Action::Move(_) | Action::Filter | Action::Confirm => self.pass_to_list(action, cx),

            Action::NextAgent => self.show_next_agent(cx),
            Action::PreviousAgent => self.show_previous_agent(cx),
            Action::OnlyThisJobOrCase => self.show_next_subject(cx),
            Action::Wrap => self.wraps_lines = !self.wraps_lines,
            Action::ToggleTimeZone => self.shows_utc = !self.shows_utc,

            Action::GoToCase => self.go_to_case(cx),
            Action::AskEva if cx.state.config.eva.is_some() => self.ask_eva_about_event(cx),
            Action::Copy => self.copy_event(cx),
            Action::SaveEvents => {
                let now = self.zone(&cx.state).to_datetime(cx.state.now);
                self.saver.ask_for_path(now, cx);
            }
            _ => {}
        }
    }

    fn stop(&mut self, cx: &mut Context) -> bool {
        let is_busy = self.is_busy_loading();
        if is_busy {
            self.stop_loading(cx);
        }

        is_busy
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.reading.search.field.as_mut().or(self.list.field())
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.reading.search.on_field_changed();
        let has_new_query = self.list.on_field_changed();

        if has_new_query {
            self.apply_typed_filter(cx);
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        self.gap_loader.on_broadcast(broadcast, cx);
        self.saver.on_broadcast(broadcast, cx);
        self.on_going_back_broadcast(broadcast, cx);
        self.on_count_broadcast(broadcast, cx);
        self.on_reading_broadcast(broadcast, cx);

        match broadcast {
            Broadcast::ShowEventsOf { subject, times } => self.show_subject(subject, *times, cx),
            Broadcast::DialectReplaced(_) => self.retry_loading(cx),
            Broadcast::AgentChosen(agent) if *agent != cx.state.events.filter().agent => {
                self.show_only_agent(*agent, cx);
            }
            Broadcast::TabShown(Tab::Events) => self.on_tab_shown(cx),
            _ => {}
        }
    }

    fn misread_agent(&self, state: &State) -> Option<AgentId> {
        state.find_agent(AgentState::are_events_misread)
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        self.draw_panels(canvas, area, state);
    }
}
