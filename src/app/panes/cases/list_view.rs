//! Draws the list of cases.

use ratatui::layout::Rect;

use super::{
    CasesPane,
    changes::has_changed,
    listing::shown_listings,
    queue::{AgentCase, SortOrder},
};
use crate::{
    app::{
        state::{State, tabs},
        tab::Tab,
    },
    model::ids::AgentId,
    time,
    widgets::{Canvas, Line, Role, split_top},
};

/// What is missing from the list.
struct Gaps {
    /// An agent has not answered yet.
    is_loading: bool,
    /// One line for each agent that may have more cases than are listed, saying why.
    warnings: Vec<Line>,
}

impl CasesPane {
    pub(super) fn draw_list(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let queue = &self.queue;
        let gaps = self.gaps(state);
        let title = self.list_title(&gaps, state);
        let mut rows_area = self.list.draw_list_panel(canvas, area, &title, state);

        if queue.rows.is_empty() {
            let explanation = self.why_list_is_empty(&gaps, state);
            let mut lines = gaps.warnings;
            lines.push(explanation);
            canvas.paragraph(rows_area, &lines);
            return;
        }

        let third_of_rows = usize::from(rows_area.height) / 3;
        for warning in gaps.warnings.iter().take(third_of_rows) {
            let (warning_area, below) = split_top(rows_area, 1);
            canvas.line(warning_area, 0, warning);
            rows_area = below;
        }

        let table = self
            .list
            .table(&queue.columns, queue.rows.len(), queue.selected_index);
        table.draw(canvas, rows_area, |index| {
            self.row_cells(&queue.rows[index], state)
        });
    }

    fn gaps(&self, state: &State) -> Gaps {
        let listings = shown_listings(self.other_status.as_ref(), state);

        let mut warnings = Vec::new();
        for (agent, listing) in listings.with_ids() {
            if let Some(error) = listing.why_incomplete() {
                let prefix = format!("{}: ", state.agents[agent].name());
                warnings.push(Line::new(Role::Warning, prefix).join(Line::error(error)));
            }
        }

        Gaps {
            is_loading: listings.iter().any(|listing| listing.is_loading()),
            warnings,
        }
    }

    /// For example "Open cases · 3 of 17, incomplete · 2 marked · by title".
    fn list_title(&self, gaps: &Gaps, state: &State) -> Line {
        let queue = &self.queue;
        let status = capitalised(self.shown_status(state));
        let count = if self.list.filter.query.is_empty() {
            queue.unfiltered_count.to_string()
        } else {
            format!("{} of {}", queue.rows.len(), queue.unfiltered_count)
        };
        let mut title = Line::new(Role::Title, format!("{status} cases · {count}"));

        if !gaps.warnings.is_empty() {
            title = title.and(Role::Warning, ", incomplete");
        } else if gaps.is_loading {
            title = title.and(Role::Warning, ", loading");
        }

        if !queue.marks.is_empty() {
            title = title.and(Role::Key, format!(" · {} marked", queue.marks.len()));
        }
        if queue.order != SortOrder::default() {
            title = title.and(Role::Muted, format!(" · {}", queue.order.name()));
        }

        title
    }

    fn shown_status<'a>(&'a self, state: &'a State) -> &'a str {
        if let Some(status) = &self.other_status {
            return &status.name;
        }

        let queue_status = state.agents[AgentId::FIRST].case_statuses().first();
        queue_status.map_or("open", String::as_str)
    }

    fn why_list_is_empty(&self, gaps: &Gaps, state: &State) -> Line {
        if self.queue.unfiltered_count > 0 {
            Line::muted("No case matches the filter")
        } else if gaps.is_loading {
            Line::muted("Loading…")
        } else if !gaps.warnings.is_empty() {
            // The warnings say why, and the queue may not be clear.
            Line::default()
        } else if !tabs::is_offered(Tab::Cases, state) {
            Line::muted("No agent offers attention cases")
        } else if let Some(status) = &self.other_status {
            Line::muted(format!("No case is listed as {}", status.name))
        } else {
            Line::new(Role::Good, "The queue is clear")
        }
    }

    fn row_cells(&self, row: &AgentCase, state: &State) -> Vec<Line> {
        let case = &row.case;
        let age = case.created.map(|created| time::age(created, state.now));
        let highlighted = |role, text: &str| {
            let line = Line::new(role, text);
            let matches = self.list.filter.query.highlights(&line.text());
            line.highlighted(&matches)
        };

        vec![
            self.row_symbol(row, state),
            highlighted(Role::Text, &case.label),
            Line::muted(age.unwrap_or_default()),
            highlighted(Role::Muted, state.agents[row.agent].name()),
            highlighted(Role::Text, &case.title),
            highlighted(Role::Muted, &case.reason_code),
        ]
    }

    /// The symbol in the first column, which shows a write with no result, or else a mark.
    fn row_symbol(&self, row: &AgentCase, state: &State) -> Line {
        if row.is_being_written(state) {
            return Line::new(Role::Warning, "…");
        }
        if row.has_unsettled_write(state) {
            return Line::new(Role::Warning, "?");
        }

        match self.queue.mark_of(row) {
            Some(mark) if has_changed(&mark.case, &row.case) => Line::new(Role::Warning, "≠"),
            Some(_) => Line::new(Role::Key, "*"),
            None => Line::default(),
        }
    }
}

/// The word with its first letter in upper case, for the start of a title.
pub fn capitalised(word: &str) -> String {
    let mut letters = word.chars();

    match letters.next() {
        Some(first) => first.to_uppercase().chain(letters).collect(),
        None => String::new(),
    }
}
