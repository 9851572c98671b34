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

/// The section that was clicked, or the one after or before `current`, round the ends.
pub fn step(current: usize, count: usize, action: Action) -> usize {
    let place = match action {
        Action::Section(index) => index,
        Action::NextSection => current + 1,
        _ => current + count.saturating_sub(1),
    };
    place % count.max(1)
}

/// Each name comes with whether it has anything to show. Returns what is left below.
pub fn draw(
    canvas: &mut Canvas,
    area: Rect,
    names: &[(&str, bool)],
    current: usize,
    state: &State,
) -> Rect {
    let label = |(index, (name, is_offered)): (usize, &(&str, bool))| match text::clip(name, 30) {
        name if index == current => Line::new(Role::Selected, format!("[{name}]")),
        name => Line::new(
            if *is_offered { Role::Text } else { Role::Muted },
            format!(" {name} "),
        ),
    };
    let (head, labels): (_, Vec<_>) = (
        Line::new(
            Role::Title,
            format!(" {}: ", state.agents[state.current_agent].name()),
        ),
        names.iter().enumerate().map(label).collect(),
    );
    let room = usize::from(area.width).saturating_sub(head.width() + 2);
    let labels_width: usize = labels.iter().map(Line::width).sum();
    let first = (0..current)
        .find(|first| {
            labels[*first..=current]
                .iter()
                .map(Line::width)
                .sum::<usize>()
                <= room
        })
        .unwrap_or(current);
    let (row, head) = (
        split_top(area, 1).0,
        head.and(Role::Muted, if first > 0 { "…" } else { "" }),
    );
    canvas.line(row, 0, &head);
    let mut rest = split_left(row, head.width()).1;
    for (index, label) in labels.iter().enumerate().skip(first) {
        let place;
        (place, rest) = split_left(rest, label.width());
        canvas.line(place, 0, label);
        canvas.targets.push((place, ClickTarget::Section(index)));
    }
    let [previous, next] = [Action::PreviousSection, Action::NextSection]
        .map(|action| state.keymap.key(KeyContext::Sections, action));
    let hint = Line::new(Role::Key, format!("{previous} {next}")).and(Role::Muted, " switch ");
    if names.len() > 1 && labels_width + hint.width() < room {
        canvas.right_aligned(area, 0, &hint);
    }
    split_top(area, 1).1
}
