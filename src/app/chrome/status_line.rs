//! Draws the status line: the newest notice, or else a reminder of what is unfinished.
//! Alerts that the operator has not seen get a row of their own under that, and so does the
//! demo's tour.

use ratatui::layout::Rect;

use crate::{
    app::{
        keys::{Action, KeyContext},
        state::State,
    },
    model::ids::AgentId,
    text,
    widgets::{Canvas, Line, Role, split_bottom, wrap},
    workflows::alerts,
};

const MOST_ROWS: usize = 4;

/// Must be called after the tab is drawn, because a long notice covers the tab's last rows. That
/// way the tab's layout does not move when a notice comes or goes.
///
/// `background` is the progress of a dialog that is out of sight.
/// `misread_agent` is the agent whose reply the focused pane did not understand.
/// `tour` comes last, so it is the first row to go if there is no room.
pub fn draw_status(
    canvas: &mut Canvas,
    screen: Rect,
    background: Option<Line>,
    misread_agent: Option<AgentId>,
    tour: Option<Line>,
    state: &State,
) {
    let offer = misread_agent.map(|agent| doctor_offer(agent, state));

    let mut rows = Vec::new();
    if let Some(line) = current_line(background, state).or(offer) {
        let indented = Line::plain(" ").with_hanging_indent().join(line);
        rows = wrap(&[indented], screen.width);
    }

    let is_long_notice = rows.len() > 1;
    rows.extend(unseen_alerts(state, screen.width));
    if !is_long_notice {
        rows.extend(tour.map(|line| Line::plain(" ").join(line)));
    }
    if rows.is_empty() {
        return;
    }

    let (above_footer, _) = split_bottom(screen, 1);
    let height = rows.len().min(rows_allowed(canvas, above_footer));
    let (_, area) = split_bottom(above_footer, height);

    canvas.erase(area);
    canvas.paragraph(area, &rows);
}

/// How many rows a notice may take without covering the text field that has the cursor.
fn rows_allowed(canvas: &Canvas, above_footer: Rect) -> usize {
    let Some(cursor) = canvas.cursor else {
        return MOST_ROWS;
    };

    let rows_below_cursor = above_footer.bottom().saturating_sub(cursor.y + 1);
    usize::from(rows_below_cursor).clamp(1, MOST_ROWS)
}

fn current_line(background: Option<Line>, state: &State) -> Option<Line> {
    if let Some(notice) = state.status_line.notice() {
        return Some(notice.line.clone());
    }

    waiting_approvals(state)
        .or(background)
        .or_else(|| unknown_writes(state))
        .or_else(|| writes_being_sent(state))
}

/// One row, however long the alerts' text is.
fn unseen_alerts(state: &State, width: u16) -> Option<Line> {
    let unseen = &state.alerts.unseen;
    if unseen.is_empty() {
        return None;
    }

    let key = state.keymap.key(KeyContext::Console, Action::ShowAlerts);
    let hint = format!("  ({key} lists alerts)");
    let room = usize::from(width).saturating_sub(text::width(&hint));

    let summary = format!(
        " {}",
        alerts::summary(unseen.iter().map(|unseen| &unseen.alert))
    );
    let summary = text::safe(&summary);

    Some(Line::new(Role::Warning, text::clip(&summary, room)).and(Role::Muted, hint))
}

fn waiting_approvals(state: &State) -> Option<Line> {
    let count = state.approvals.waiting.len();
    if count == 0 {
        return None;
    }

    let approvals = text::count(count, "approval");
    let key = state.keymap.key(KeyContext::Console, Action::ShowApprovals);
    let text = format!("! Eva is waiting for {approvals}. Press {key} outside a field to decide");

    Some(Line::new(Role::Warning, text))
}

fn unknown_writes(state: &State) -> Option<Line> {
    let count = state.outbox.unknown_count();
    if count == 0 {
        return None;
    }

    let writes = text::count(count, "write");
    let key = state.keymap.outbox_key();
    let text = format!("! {writes} with an unknown outcome. {key} opens the outbox");

    Some(Line::new(Role::Warning, text))
}

fn doctor_offer(agent: AgentId, state: &State) -> Line {
    let name = state.agents[agent].name();
    let key = state.keymap.key(KeyContext::Console, Action::Doctor);
    let text =
        format!("A reply of {name} is not understood. Press {key} to adapt the console to it");

    Line::new(Role::Warning, text)
}

fn writes_being_sent(state: &State) -> Option<Line> {
    let count = state.outbox.pending.len();
    if count == 0 {
        return None;
    }

    let writes = text::count(count, "write");
    Some(Line::muted(format!("Sending {writes}…")))
}
