//! Draws a group: its heading in the list, and its summary in place of a case.

use ratatui::layout::Rect;

use super::{
    CasesPane,
    columns::age_line,
    groups::{Group, Grouping},
};
use crate::{
    app::{
        keys::{Action, KeyContext},
        state::State,
    },
    text,
    widgets::{Canvas, Line, Role},
};

const MAX_NAME_WIDTH: usize = 32;
const MOST_TITLES_SHOWN: usize = 8;

impl CasesPane {
    /// For example "▹ TAX_RATE  52 cases · oldest 3d · 2 marked".
    pub(super) fn heading(&self, group: &Group, marked_count: usize, state: &State) -> Line {
        let case_count = group.rows.len();
        let mark = if marked_count == case_count { "*" } else { " " };
        let is_folded = self.queue.folds.is_folded(&group.name);
        let fold_sign = if is_folded { "▹" } else { "▾" };

        let names = self.queue.groups.iter().map(|group| &group.name);
        let widest = names.map(|name| text::width(name)).max().unwrap_or(0);
        let name_width = widest.min(MAX_NAME_WIDTH);
        let name = text::pad(&text::clip(&group.name, name_width), name_width);

        let mut line = Line::new(Role::Key, format!("{mark} {fold_sign} "))
            .and(self.name_role(group.grouping, &group.name), name)
            .and(
                Role::Title,
                format!("  {}", text::count(case_count, "case")),
            );
        if marked_count > 0 {
            line = line.and(Role::Key, format!(" · {marked_count} marked"));
        }
        if group.oldest.is_some() {
            let age = age_line(group.oldest, state.now);
            line = line.and(Role::Muted, " · oldest ").join(age);
        }

        line
    }

    pub(super) fn draw_group(&self, canvas: &mut Canvas, area: Rect, group: &Group, state: &State) {
        let rows = self.queue.rows_of(group);
        let count = text::count(rows.len(), "case");
        let title = Line::new(Role::Title, format!("{} · {count}", group.name));
        let inner = self.list.draw_detail_panel(canvas, area, &title);

        let mut lines = vec![self.group_keys(group, state)];

        let breakdown = group.grouping.other();
        let mut counts = Line::new(Role::Key, format!("By {}:", breakdown.name()));
        for (name, cases) in breakdown.split(rows, state) {
            counts = counts
                .and(self.name_role(breakdown, name), format!("  {name}"))
                .and(Role::Text, format!(" ({})", cases.len()));
        }
        lines.extend([counts, Line::default()]);

        for row in rows.iter().take(MOST_TITLES_SHOWN) {
            let label = Line::muted(format!("{}  ", row.case.label));
            lines.push(label.and(Role::Text, &row.case.title));
        }
        if rows.len() > MOST_TITLES_SHOWN {
            let rest = rows.len() - MOST_TITLES_SHOWN;
            lines.push(Line::muted(format!("and {rest} more")));
        }

        canvas.scrolled(inner, &lines, &self.list.detail_scroll);
    }

    fn group_keys(&self, group: &Group, state: &State) -> Line {
        let open_key = state.keymap.key(KeyContext::List, Action::Open);
        let is_folded = self.queue.folds.is_folded(&group.name);
        let verb = if is_folded { "unfolds" } else { "folds" };

        let mut sentence = format!("{open_key} {verb} the group.");
        if self.can_mark(state) {
            let mark_key = state.keymap.key(KeyContext::Cases, Action::Mark);
            sentence.push_str(&format!(" {mark_key} marks its cases."));
        }

        Line::muted(sentence)
    }

    fn name_role(&self, grouping: Grouping, name: &str) -> Role {
        match grouping {
            Grouping::Cause => self.queue.cause_colours.role(name),
            Grouping::Agent => Role::Title,
        }
    }
}
