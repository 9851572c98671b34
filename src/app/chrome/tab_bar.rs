//! The row of tabs, each with its key, its name and a count of what waits there.

use ratatui::layout::Rect;

use crate::{
    app::{
        keys::{Action, KeyContext},
        state::{State, tabs},
        tab::Tab,
    },
    widgets::{Canvas, ClickTarget, Line, Role, split_left},
};

/// How much room the labels take.
#[derive(Clone, Copy)]
struct LabelStyle {
    /// What stands before each tab's key.
    padding: &'static str,
    /// How many letters of a name are shown. The current tab always has its whole name.
    letters: usize,
}

impl LabelStyle {
    const WHOLE_NAME: usize = usize::MAX;

    /// The first of these that fits is used. The padding goes first, and then the ends of names.
    const WIDEST_FIRST: [Self; 4] = [
        Self::padded(Self::WHOLE_NAME),
        Self::tight(Self::WHOLE_NAME),
        Self::tight(4),
        Self::tight(3),
    ];

    /// For a screen on which no other style fits.
    const KEYS_ONLY: Self = Self::padded(0);

    const fn padded(letters: usize) -> Self {
        Self {
            padding: " ",
            letters,
        }
    }

    const fn tight(letters: usize) -> Self {
        Self {
            padding: "",
            letters,
        }
    }
}

pub fn draw(canvas: &mut Canvas, row: Rect, state: &State, current: Tab) {
    let labels = fitting_labels(state, current, usize::from(row.width));

    let mut rest_of_row = row;
    for (position, label) in labels.iter().enumerate() {
        let (label_area, after_label) = split_left(rest_of_row, label.width());
        canvas.line(label_area, 0, label);
        canvas
            .click_targets
            .push((label_area, ClickTarget::Tab(position)));

        rest_of_row = after_label;
    }
}

/// The labels of all tabs, in the widest style that fits.
fn fitting_labels(state: &State, current: Tab, width: usize) -> [Line; Tab::ALL.len()] {
    let labels_in = |style| Tab::ALL.map(|tab| label(tab, current, style, state));

    for style in LabelStyle::WIDEST_FIRST {
        let labels = labels_in(style);

        if labels.iter().map(Line::width).sum::<usize>() <= width {
            return labels;
        }
    }

    labels_in(LabelStyle::KEYS_ONLY)
}

fn label(tab: Tab, current: Tab, style: LabelStyle, state: &State) -> Line {
    let padding = style.padding;
    let key = state.keymap.key(KeyContext::Anywhere, Action::Tab(tab));
    let mut badge = badge(tab, state);

    if tab == current {
        let name = tab.title();
        return Line::new(Role::Selected, format!("{padding}{key} {name}{badge} "));
    }

    let mut name = String::new();
    if style.letters > 0 {
        name.push(' ');
        name.extend(tab.title().chars().take(style.letters));
    } else {
        // With no name before it, a count would read as the next tab's number.
        badge = badge.replacen(' ', ":", 1);
    }

    if tabs::is_offered(tab, state) {
        Line::new(Role::Key, format!("{padding}{key}"))
            .and(Role::Text, name)
            .and(Role::Warning, badge + " ")
    } else {
        Line::muted(format!("{padding}{key}{name} "))
    }
}

/// What follows the tab's name. A count begins with a space.
fn badge(tab: Tab, state: &State) -> String {
    match tab {
        Tab::Cases => cases_badge(state),
        Tab::Hall => hall_badge(state),
        Tab::Eva => eva_badge(state),
        _ => String::new(),
    }
}

/// The number of open cases that are not snoozed, with a plus if some agent's cases may be missing.
fn cases_badge(state: &State) -> String {
    let queues = || state.agents.iter().map(|agent| &agent.queue);

    let open_count: usize = queues().map(|queue| queue.cases().len()).sum();
    let count = open_count.saturating_sub(state.snoozed_count);
    let is_loading = queues().any(|queue| queue.is_loading());
    let is_incomplete = queues().any(|queue| queue.why_incomplete().is_some());

    match count {
        0 if is_incomplete => " ?".to_owned(),
        0 => String::new(),
        _ if is_loading || is_incomplete => format!(" {count}+"),
        _ => format!(" {count}"),
    }
}

/// The number of threads that wait for the operator, with a plus if the hall has more events.
fn hall_badge(state: &State) -> String {
    let Some(inbox) = &state.hall.inbox.value else {
        return String::new();
    };

    let waiting = inbox
        .threads
        .iter()
        .filter(|thread| thread.needs_us(&inbox.account.id));

    match waiting.count() {
        0 => String::new(),
        count if state.hall.has_more => format!(" {count}+"),
        count => format!(" {count}"),
    }
}

/// The number of waiting approvals, or else of waiting cards. An ellipsis means that Eva is
/// answering.
fn eva_badge(state: &State) -> String {
    let approvals = state.approvals.waiting.len();
    if approvals > 0 {
        return format!(" !{approvals}");
    }

    let activity = if state.chat.is_answering { "…" } else { "" };

    match state.chat.waiting_cards {
        0 => activity.to_owned(),
        cards => format!(" {cards}{activity}"),
    }
}
