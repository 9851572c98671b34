//! Draws the list of cases.

use ratatui::layout::Rect;

use super::{
    CasesPane,
    changes::has_changed,
    listing::shown_listings,
    order::SortOrder,
    queue::{AgentCase, Entry, Shelf},
};
use crate::{
    app::{
        components::list_detail::ListSize,
        keys::{Action, KeyContext},
        state::{State, tabs},
        tab::Tab,
    },
    model::ids::AgentId,
    widgets::{Canvas, Line, Role, split_top, table::TableRow},
};

/// A list with fewer rows than this gives all its warnings one line.
const MIN_HEIGHT_FOR_EACH_WARNING: u16 = 20;
/// The title of a list that is longer than this names the key that groups it.
const LONG_LIST: usize = 30;

/// What is missing from the list.
struct Gaps {
    /// An agent has not answered yet.
    is_loading: bool,
    /// One line for each agent that may have more cases than are listed, saying why.
    warnings: Vec<Line>,
    /// The names of those agents.
    agent_names: Vec<String>,
}

impl Gaps {
    /// The warnings, or one line that names their agents if they would crowd out the cases.
    fn warnings_within(self, area: Rect) -> Vec<Line> {
        let has_room = area.height >= MIN_HEIGHT_FOR_EACH_WARNING
            && self.warnings.len() <= usize::from(area.height) / 3;
        if has_room || self.warnings.len() <= 1 {
            return self.warnings;
        }

        let summary = format!("Cases may be missing from {}", self.agent_names.join(", "));
        vec![Line::new(Role::Warning, summary)]
    }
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

        for warning in gaps.warnings_within(rows_area) {
            let (warning_area, below) = split_top(rows_area, 1);
            canvas.line(warning_area, 0, &warning);
            rows_area = below;
        }

        let marked_counts = queue.marked_counts();
        let table = self
            .list
            .table(&queue.columns, queue.entries.len(), queue.selected_index);
        table.draw_rows(canvas, rows_area, |index| match queue.entries[index] {
            Entry::Case(row) => TableRow::Cells(self.row_cells(&queue.rows[row], state)),
            Entry::Heading(group) => {
                TableRow::Heading(self.heading(&queue.groups[group], marked_counts[group], state))
            }
        });
    }

    pub(super) fn list_size(&self, state: &State) -> ListSize {
        let queue = &self.queue;
        let warning_rows = usize::from(!self.gaps(state).warnings.is_empty());
        // The first heading does not take the place of a case.
        let heading_rows = usize::from(!queue.groups.is_empty());

        ListSize {
            width: queue.wanted_width,
            rows: queue.entries.len(),
            header_rows: 1 + warning_rows + heading_rows,
        }
    }

    fn gaps(&self, state: &State) -> Gaps {
        let listings = shown_listings(self.other_status.as_ref(), state);

        let mut warnings = Vec::new();
        let mut agent_names = Vec::new();
        for (agent, listing) in listings.with_ids() {
            if let Some(error) = listing.why_incomplete() {
                let prefix = format!("{}: ", state.agents[agent].name());
                warnings.push(Line::new(Role::Warning, prefix).join(Line::error(error)));
                agent_names.push(state.agents[agent].name().to_owned());
            }
        }

        Gaps {
            is_loading: listings.iter().any(|listing| listing.is_loading()),
            warnings,
            agent_names,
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

        title.join(self.arrangement_remarks(state))
    }

    /// The end of the title, which says what is snoozed and how the cases are arranged.
    fn arrangement_remarks(&self, state: &State) -> Line {
        let queue = &self.queue;
        let arrangement = self.arrangement.get();
        let key = |action| state.keymap.key(KeyContext::Cases, action);
        let snoozed_key = key(Action::ShowSnoozed);

        let mut remarks = Vec::new();
        if queue.shelf == Shelf::Snoozed {
            remarks.push(format!("{snoozed_key} returns to the queue"));
        } else if queue.snoozed_count > 0 {
            remarks.push(format!("{} snoozed ({snoozed_key})", queue.snoozed_count));
        }

        if arrangement.order != SortOrder::default() {
            remarks.push(arrangement.order.name());
        }

        if let Some(grouping) = arrangement.grouping {
            remarks.push(format!("grouped by {}", grouping.name()));
        } else if queue.rows.len() > LONG_LIST {
            remarks.push(format!("{} groups them", key(Action::Group)));
        }

        let mut line = Line::default();
        for remark in remarks {
            line = line.and(Role::Muted, format!(" · {remark}"));
        }
        line
    }

    fn shown_status<'a>(&'a self, state: &'a State) -> &'a str {
        if let Some(status) = &self.other_status {
            return &status.name;
        }
        if self.queue.shelf == Shelf::Snoozed {
            return "snoozed";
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
        } else if self.queue.shelf == Shelf::Snoozed {
            Line::muted("No case is snoozed")
        } else if self.queue.snoozed_count > 0 {
            Line::muted("Every open case is snoozed")
        } else {
            Line::new(Role::Good, "The queue is clear")
        }
    }

    /// The symbol in the first column, which shows a write with no result, or else a mark.
    pub(super) fn row_symbol(&self, row: &AgentCase, state: &State) -> Line {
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
