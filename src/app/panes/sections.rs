//! The row of sections at the top of the Work and Views tabs.

use ratatui::layout::Rect;

use crate::{
    app::{
        keys::{Action, KeyContext},
        state::State,
    },
    text,
    widgets::{Canvas, ClickTarget, Line, Role, split_left, split_top},
};

const MAX_NAME_WIDTH: usize = 30;
/// The cells that the labels leave free, for an ellipsis before them and a margin after them.
const RESERVED_WIDTH: usize = 2;

/// One section in the row.
pub struct SectionLabel<'a> {
    pub name: &'a str,
    /// A section with nothing to show is dimmed.
    pub is_available: bool,
}

impl SectionLabel<'_> {
    fn selected_line(&self) -> Line {
        let name = text::clip(self.name, MAX_NAME_WIDTH);

        Line::new(Role::Selected, format!("[{name}]"))
    }

    fn unselected_line(&self) -> Line {
        let name = text::clip(self.name, MAX_NAME_WIDTH);
        let role = if self.is_available {
            Role::Text
        } else {
            Role::Muted
        };

        Line::new(role, format!(" {name} "))
    }
}

/// The section that was clicked, or the one after or before `current`. After the last of the
/// `count` sections comes the first.
pub fn step(current: usize, count: usize, action: Action) -> usize {
    let position = match action {
        Action::Section(clicked) => clicked,
        Action::NextSection => current + 1,
        _ => current + count.saturating_sub(1),
    };

    position % count.max(1)
}

/// Draws the agent's name and its sections on the first row, and returns the area below.
pub fn draw(
    canvas: &mut Canvas,
    area: Rect,
    sections: &[SectionLabel],
    current: usize,
    state: &State,
) -> Rect {
    let (row, below) = split_top(area, 1);
    let labels = label_lines(sections, current);

    let agent_name = state.agents[state.current_agent].name();
    let mut heading = Line::new(Role::Title, format!(" {agent_name}: "));
    let room = usize::from(area.width).saturating_sub(heading.width() + RESERVED_WIDTH);

    let first_visible = first_visible(&labels, current, room);
    if first_visible > 0 {
        heading = heading.and(Role::Muted, "…");
    }
    canvas.line(row, 0, &heading);

    let (_, mut free_area) = split_left(row, heading.width());
    for (position, label) in labels.iter().enumerate().skip(first_visible) {
        let (label_area, after_label) = split_left(free_area, label.width());
        canvas.line(label_area, 0, label);
        canvas
            .click_targets
            .push((label_area, ClickTarget::Section(position)));

        free_area = after_label;
    }

    let hint = switch_hint(state);
    if sections.len() > 1 && total_width(&labels) + hint.width() < room {
        canvas.right_aligned(area, 0, &hint);
    }

    below
}

fn label_lines(sections: &[SectionLabel], current: usize) -> Vec<Line> {
    let mut lines = Vec::with_capacity(sections.len());

    for (position, section) in sections.iter().enumerate() {
        if position == current {
            lines.push(section.selected_line());
        } else {
            lines.push(section.unselected_line());
        }
    }

    lines
}

/// The earliest label at which the row can start and still show the current one.
fn first_visible(labels: &[Line], current: usize, room: usize) -> usize {
    (0..current)
        .find(|first| total_width(&labels[*first..=current]) <= room)
        .unwrap_or(current)
}

fn total_width(labels: &[Line]) -> usize {
    labels.iter().map(Line::width).sum()
}

fn switch_hint(state: &State) -> Line {
    let keymap = state.keymap;
    let previous = keymap.key(KeyContext::Sections, Action::PreviousSection);
    let next = keymap.key(KeyContext::Sections, Action::NextSection);

    Line::new(Role::Key, format!("{previous} {next}")).and(Role::Muted, " switch ")
}
