//! What stands around every tab: the tab bar, the connections, the status line and the footer.

use jiff::tz::TimeZone;
use ratatui::layout::Rect;

use super::{
    component::Component,
    keys::{Action, KeyBinding, KeyContext},
    panes,
    state::{State, agents::AgentState, remote::Remote},
    tab::Tab,
};
use crate::{
    error::{Denial, Error, ErrorKind},
    model::event::StreamState,
    text, time,
    widgets::{Canvas, ClickTarget, Line, Role, split_bottom, split_left, split_top, wrap},
};

/// The room that the tab bar needs, and that each connection needs beside it to share its row.
const TAB_BAR: usize = 84;
const CONNECTION: usize = 38;
const NOTICE_ROWS: usize = 4;

pub struct Hints {
    /// Dropped from the end when there is no room.
    own: Vec<Line>,
    /// Always shown: they lead to all the others.
    lasting: Line,
}

pub fn hints(possible: &[&KeyBinding], layer: &dyn Component) -> Hints {
    let mut hints = Hints {
        own: Vec::new(),
        lasting: Line::default(),
    };
    for binding in possible {
        let word = layer.hint(binding.action).unwrap_or(binding.hint);
        let hint = Line::new(Role::Key, format!(" {}", binding.keys[0]))
            .and(Role::Text, format!(" {word} "));
        match (binding.action, binding.context) {
            _ if word.is_empty() => {}
            (Action::Filter | Action::Palette | Action::Help | Action::Interrupt, _)
            | (Action::Back, KeyContext::Field | KeyContext::Dialog) => {
                hints.lasting = hints.lasting.join(hint);
            }
            _ => hints.own.push(hint),
        }
    }
    hints
}

/// Returns the area that is left for the tab.
pub fn draw_frame(canvas: &mut Canvas, area: Rect, state: &State, tab: Tab, hints: &Hints) -> Rect {
    let width = usize::from(area.width);
    let shares_row = state.writable_connections().next().is_none()
        || width >= TAB_BAR + CONNECTION * state.writable_connections().count();
    let (header, rest) = split_top(area, if shares_row { 1 } else { 2 });
    let mut rest_of_bar = split_top(header, 1).0;
    for (index, label) in tab_labels(state, tab, width).iter().enumerate() {
        let place;
        (place, rest_of_bar) = split_left(rest_of_bar, label.width());
        canvas.line(place, 0, label);
        canvas.targets.push((place, ClickTarget::Tab(index)));
    }
    if shares_row {
        canvas.right_aligned(
            split_left(header, TAB_BAR).1,
            0,
            &connections(state, width.saturating_sub(TAB_BAR)),
        );
    } else {
        canvas.line(header, 1, &connections(state, width));
    }
    let (body, foot) = split_bottom(rest, 2);
    let mut room = width.saturating_sub(hints.lasting.width());
    let fits = |hint: &&Line| {
        room.checked_sub(hint.width())
            .inspect(|left| room = *left)
            .is_some()
    };
    let footer = hints
        .own
        .iter()
        .take_while(fits)
        .cloned()
        .fold(Line::default(), Line::join);
    canvas.line(foot, 1, &footer.join(hints.lasting.clone()));
    body
}

/// Drawn last: a long notice covers the foot of the tab rather than push it about.
pub fn draw_status(canvas: &mut Canvas, area: Rect, state: &State) {
    let unknown = state.outbox.unknown_count();
    let line = match state.status_line.notice() {
        Some(notice) => notice.line.clone(),
        None if !state.approvals.waiting.is_empty() => {
            let (count, key) = (
                text::count(state.approvals.waiting.len(), "approval"),
                state.keymap.key(KeyContext::Console, Action::Approvals),
            );
            Line::new(
                Role::Warning,
                format!("! Eva is waiting for {count}. {key}, outside a field, decides"),
            )
        }
        None if unknown > 0 => Line::new(
            Role::Warning,
            format!(
                "! {} with an unknown outcome. {} opens the outbox",
                text::count(unknown, "write"),
                state.keymap.outbox()
            ),
        ),
        None if !state.outbox.pending.is_empty() => Line::muted(format!(
            "Sending {}…",
            text::count(state.outbox.pending.len(), "write")
        )),
        None => return,
    };
    let rows = wrap(&[Line::plain(" ").hang_here().join(line)], area.width);
    // A dialog's text field must stay in sight.
    let most = canvas.cursor.map_or(NOTICE_ROWS, |cursor| {
        usize::from(area.bottom().saturating_sub(cursor.y + 2)).clamp(1, NOTICE_ROWS)
    });
    let place = split_bottom(split_bottom(area, 1).0, rows.len().min(most)).1;
    canvas.blank(place);
    canvas.paragraph(place, &rows);
}

fn tab_labels(state: &State, current: Tab, width: usize) -> Vec<Line> {
    let bar = |letters: usize| {
        let label = |tab: Tab| {
            let name = tab.title();
            let name: String = name
                .chars()
                .take(if tab == current { name.len() } else { letters })
                .collect();
            let name = if name.is_empty() {
                name
            } else {
                format!(" {name}")
            };
            let key = state.keymap.key(KeyContext::Anywhere, Action::Tab(tab));
            let count = match tab {
                Tab::Cases => open_count(state),
                Tab::Hall => waiting_count(state),
                Tab::Eva => chat_badge(state),
                _ => String::new(),
            };
            // With no name before it, a count would read as the next tab's number.
            let count = if name.is_empty() {
                count.replacen(' ', ":", 1)
            } else {
                count
            };
            match (tab == current, panes::is_offered(tab, state)) {
                (true, _) => Line::new(Role::Selected, format!(" {key}{name}{count} ")),
                (_, true) => Line::new(Role::Key, format!(" {key}"))
                    .and(Role::Text, name)
                    .and(Role::Warning, count + " "),
                (_, false) => Line::muted(format!(" {key}{name} ")),
            }
        };
        Tab::ALL.into_iter().map(label).collect::<Vec<_>>()
    };
    // The space before each label goes first, and then the ends of the names.
    let tight = |label: Line| {
        let mut label = label;
        label.parts[0].1.remove(0);
        label
    };
    let fits = |labels: &Vec<Line>| labels.iter().map(Line::width).sum::<usize>() <= width;
    let shorter = [usize::MAX, 4, 3]
        .into_iter()
        .map(|letters| bar(letters).into_iter().map(tight).collect());
    [bar(usize::MAX)]
        .into_iter()
        .chain(shorter)
        .find(fits)
        .unwrap_or_else(|| bar(0))
}

/// With a plus when some agent's cases may be missing.
fn open_count(state: &State) -> String {
    let queues = || state.agents.iter().map(|agent| &agent.queue);
    let incomplete = queues().any(|queue| queue.is_loading() || queue.shortfall().is_some());
    match queues().map(|queue| queue.cases().len()).sum() {
        0 if queues().any(|queue| queue.shortfall().is_some()) => " ?".to_owned(),
        0_usize => String::new(),
        count => format!(" {count}{}", if incomplete { "+" } else { "" }),
    }
}

fn waiting_count(state: &State) -> String {
    let waiting = state.hall.inbox.value.iter().flat_map(|inbox| {
        inbox
            .threads
            .iter()
            .filter(|kept| kept.needs_us(&inbox.account.id))
    });
    match waiting.count() {
        0 => String::new(),
        count => format!(" {count}{}", if state.hall.has_more { "+" } else { "" }),
    }
}

fn chat_badge(state: &State) -> String {
    let (cards, is_running) = (state.chat.waiting_cards, state.chat.is_answering);
    if !state.approvals.waiting.is_empty() {
        return format!(" !{}", state.approvals.waiting.len());
    }
    format!(
        "{}{}",
        if cards > 0 {
            format!(" {cards}")
        } else {
            String::new()
        },
        if is_running { "…" } else { "" }
    )
}

fn hall_state(state: &State) -> Line {
    let (role, agent_state) = match (&state.hall.inbox.error, &state.hall.inbox.value) {
        _ if state.config.hall.is_none() => return Line::default(),
        (Some(error), _) => (Role::Error, format!("✕ {} ", trouble(error))),
        (None, Some(inbox)) => (
            Role::Good,
            format!("● {} ", text::clip(&inbox.account.name, 16)),
        ),
        (None, None) => (Role::Muted, "○ ".to_owned()),
    };
    Line::plain(" hall ").and(role, agent_state)
}

fn connections(state: &State, width: usize) -> Line {
    let full = |agent: &AgentState| {
        let (role, mark, agent_state) = health(agent);
        let line =
            Line::plain(format!(" {} ", agent.name())).and(role, format!("{mark} {agent_state} "));
        let read_only = if agent.connection.read_only {
            "read-only "
        } else {
            ""
        };
        let stream = if agent.info.is_loading() {
            Line::default()
        } else {
            link(&agent.stream, &state.zone).and(Role::Text, " ")
        };
        line.join(stream).and(Role::Warning, read_only)
    };
    let brief = |agent: &AgentState| {
        let (role, mark, _) = health(agent);
        let (role, mark) = match agent.stream {
            StreamState::Stale(_) | StreamState::Retrying { .. } | StreamState::Stopped(_)
                if role != Role::Error =>
            {
                (Role::Warning, "!")
            }
            _ => (role, mark),
        };
        Line::plain(format!(" {} ", agent.name())).and(role, mark)
    };
    // Where all do not fit, the one that is being looked at comes first and in full.
    let all = state
        .agents
        .iter()
        .map(full)
        .fold(Line::default(), Line::join)
        .join(hall_state(state));
    let others = state
        .agents
        .with_ids()
        .filter(|(index, _)| *index != state.current_agent)
        .map(|(_, agent)| brief(agent));
    match state.agents.get(state.current_agent.position()) {
        Some(current) if all.width() > width => others
            .fold(full(current), Line::join)
            .join(hall_state(state)),
        _ => all,
    }
}

pub fn health(agent: &AgentState) -> (Role, &'static str, &'static str) {
    match (&agent.info.error, &agent.readiness) {
        (Some(error), _) => (Role::Error, "✕", trouble(error)),
        _ if agent.info.is_loading() => (Role::Muted, "○", "connecting"),
        (
            _,
            Remote {
                value: Some(readiness),
                error: None,
            },
        ) if readiness.ready => (Role::Good, "●", "ready"),
        (
            _,
            Remote {
                value: Some(_),
                error: None,
            },
        ) => (Role::Warning, "!", "not ready"),
        _ => (Role::Muted, "●", "connected"),
    }
}

fn trouble(error: &Error) -> &'static str {
    match (
        &error.kind,
        error.problem().and_then(|problem| problem.denial),
    ) {
        (_, Some(Denial::Token)) => "token refused",
        (_, Some(Denial::Permission)) => "forbidden",
        (ErrorKind::NoToken, _) => "no token",
        (ErrorKind::NotConnected | ErrorKind::Interrupted, _) => "unreachable",
        _ => "failing",
    }
}

pub fn link(link: &StreamState, zone: &TimeZone) -> Line {
    let clock = |at| time::clock(at, zone);
    match link {
        StreamState::Connecting => Line::muted("connecting"),
        StreamState::Waiting => Line::muted("no data yet"),
        StreamState::Live => Line::new(Role::Good, "live"),
        StreamState::Polling => Line::new(Role::Good, "polling"),
        StreamState::Quiet(since) => Line::muted(format!("quiet since {}", clock(*since))),
        StreamState::Stale(since) => {
            Line::new(Role::Warning, format!("stale since {}", clock(*since)))
        }
        StreamState::Retrying { at, .. } => {
            Line::new(Role::Warning, format!("retrying at {}", clock(*at)))
        }
        StreamState::Stopped(_) => Line::new(Role::Error, "stopped"),
        StreamState::NotOffered => Line::muted("no events"),
    }
}

/// A pane's title, marked if what it shows could not be refreshed.
pub fn title<T>(text: impl Into<String>, remote: &Remote<T>) -> Line {
    let is_stale = remote.value.is_some() && remote.error.is_some();
    Line::new(Role::Title, text).and(Role::Warning, if is_stale { " (stale)" } else { "" })
}

/// What a pane says in place of its data, or above data that is stale.
pub fn state_lines<T>(remote: &Remote<T>) -> Vec<Line> {
    match &remote.error {
        Some(error) if error.is_not_offered() => vec![Line::muted(&error.message)],
        Some(error) => vec![Line::error(error)],
        None if remote.is_loading() => vec![Line::muted("Loading…")],
        None => Vec::new(),
    }
}
