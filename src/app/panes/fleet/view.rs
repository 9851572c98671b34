//! Draws the fleet's table, and the summary below it.

use ratatui::layout::Rect;

use super::{FleetPane, row::FleetRow, selected_index, summary};
use crate::{
    app::state::State,
    text,
    widgets::{Canvas, Line, Role, split_top, table::Column},
};

/// From this width, the titles are written out and each agent has a remark.
const WIDE: u16 = 120;
/// The rows of the table's frame and titles.
const TABLE_MARGIN_ROWS: usize = 3;
/// The summary is left out if it would have fewer rows than this, with its frame.
const LEAST_SUMMARY_ROWS: usize = 3;

const MOST_NAME_WIDTH: usize = 32;
const MOST_VERSION_WIDTH: usize = 16;
/// The width of the narrow table's pointer, gaps and columns, apart from the name and the version.
const NARROW_FIXED_WIDTH: usize = 57;

/// One column of the table, and how its cells are made.
struct FleetColumn {
    layout: Column,
    cell: fn(&FleetRow) -> Line,
}

impl FleetColumn {
    fn new(title: &str, width: usize, cell: fn(&FleetRow) -> Line) -> Self {
        Self {
            layout: Column::fixed(title, width),
            cell,
        }
    }
}

impl FleetPane {
    pub(super) fn draw_fleet(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let filter_rows = usize::from(self.list.filter.is_in_use());
        let table_rows = state.agents.len() + TABLE_MARGIN_ROWS + filter_rows;

        if usize::from(area.height) < table_rows + LEAST_SUMMARY_ROWS {
            self.draw_table(canvas, area, state);
            return;
        }

        let (table_area, summary_area) = split_top(area, table_rows);
        self.draw_table(canvas, table_area, state);
        summary::draw(canvas, summary_area, state);
    }

    fn draw_table(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let rows = self.rows(state);
        let title = title(rows.len(), state);
        let inner = self.list.draw_list_panel(canvas, area, &title, state);

        if rows.is_empty() {
            canvas.paragraph(inner, &[Line::muted("No agent matches the filter")]);
            return;
        }

        let fleet_columns = if area.width >= WIDE {
            wide_columns(&rows)
        } else {
            narrow_columns(&rows, inner.width.into())
        };
        let columns: Vec<Column> = fleet_columns
            .iter()
            .map(|column| column.layout.clone())
            .collect();
        let cells = |index: usize| {
            let cell = |column: &FleetColumn| (column.cell)(&rows[index]);
            fleet_columns.iter().map(cell).collect()
        };

        let selected = selected_index(&rows, state);
        let table = self.list.table(&columns, rows.len(), selected);
        table.draw(canvas, inner, cells);
    }
}

fn title(shown_count: usize, state: &State) -> Line {
    let mut agents = text::count(state.agents.len(), "agent");
    if shown_count < state.agents.len() {
        agents = format!("{shown_count} of {agents}");
    }
    let title = Line::new(Role::Title, format!("Fleet · {agents}"));

    let in_trouble = state.agents.iter().filter_map(|agent| agent.trouble());
    match in_trouble.count() {
        0 => title,
        count => title.and(Role::Warning, format!(" · {count} in trouble")),
    }
}

fn wide_columns(rows: &[FleetRow]) -> Vec<FleetColumn> {
    vec![
        FleetColumn::new("Agent", name_width(rows), name_cell),
        FleetColumn::new("State", 11, |row| row.state_cell()),
        FleetColumn::new("Since", 12, |row| row.since_cell()),
        FleetColumn::new("Latency", 7, |row| row.latency_cell()),
        FleetColumn::new("Open", 6, |row| row.open_cases_cell()),
        FleetColumn::new("Oldest", 4, |row| row.oldest_case_cell()),
        FleetColumn::new("Errors 5m", 6, |row| row.errors_cell()),
        FleetColumn::new("Last event", 4, |row| row.last_event_cell()),
        FleetColumn::new("Version", version_width(rows), version_cell),
        FleetColumn {
            layout: Column::flexible(""),
            cell: |row| row.remark_cell(),
        },
    ]
}

/// The version gives way to long names, which must be told apart.
fn narrow_columns(rows: &[FleetRow], width: usize) -> Vec<FleetColumn> {
    const VERSION_TITLE: &str = "Ver.";
    const GAP: usize = 2;

    let name_width = name_width(rows);
    let open_width = widest(rows, |row| row.open_cases_cell().width());
    let mut columns = vec![
        FleetColumn::new("Agent", name_width, name_cell),
        FleetColumn::new("State", 11, |row| row.state_cell()),
        FleetColumn::new("For", 3, |row| row.duration_cell()),
        FleetColumn::new("Latency", 7, |row| row.latency_cell()),
        FleetColumn::new("Open", open_width, |row| row.open_cases_cell()),
        FleetColumn::new("Oldest", 4, |row| row.oldest_case_cell()),
        FleetColumn::new("Err5m", 5, |row| row.errors_cell()),
        FleetColumn::new("Event", 4, |row| row.last_event_cell()),
    ];

    let room = width.saturating_sub(NARROW_FIXED_WIDTH + name_width + GAP);
    if room >= VERSION_TITLE.len() {
        let version_width = version_width(rows).min(room);
        columns.push(FleetColumn::new(VERSION_TITLE, version_width, version_cell));
    }
    columns
}

fn name_width(rows: &[FleetRow]) -> usize {
    widest(rows, |row| text::width(row.agent.name())).min(MOST_NAME_WIDTH)
}

fn version_width(rows: &[FleetRow]) -> usize {
    widest(rows, |row| text::width(row.version())).min(MOST_VERSION_WIDTH)
}

fn widest(rows: &[FleetRow], width_of: impl Fn(&FleetRow) -> usize) -> usize {
    rows.iter().map(width_of).max().unwrap_or(0)
}

fn name_cell(row: &FleetRow) -> Line {
    Line::plain(row.agent.name())
}

fn version_cell(row: &FleetRow) -> Line {
    Line::muted(row.version())
}
