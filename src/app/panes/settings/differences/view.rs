//! Draws the differences: the table, and below it the selected field's values on all the agents.
//!
//! Only a few columns fit on a small screen. The part below the table still covers every agent.

use std::ops::Range;

use ratatui::layout::Rect;

use super::DifferencesDialog;
use crate::{
    app::state::State,
    json, text,
    widgets::{Canvas, Line, Role, dialog_width, split_bottom, table::Column},
    workflows::settings::Difference,
};

/// A field's name may take a fifth of the width, and at least this.
const USUAL_FIELD_WIDTH: usize = 22;
const MIN_CELL_WIDTH: usize = 10;
const MAX_CELL_WIDTH: usize = 40;
/// The room that a column takes besides its text.
const COLUMN_GAP: usize = 2;
/// The room for the table's pointer, and for its scroll marks.
const TABLE_MARGIN: usize = 2;
const MAX_DETAIL_VALUE_WIDTH: usize = 600;

impl DifferencesDialog {
    pub(super) fn draw_dialog(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let width = dialog_width(area, u16::MAX);
        let layout = self.lay_out(width.into(), state);

        let inner = canvas.dialog(area, &self.title(&layout), width, area.height.into());
        let inner = self.list.filter.draw(canvas, inner, state.keymap);
        let body = canvas.paragraph(inner, &self.missing_agents_line(state));

        let (table_area, detail_area) = split_bottom(body, usize::from(body.height) * 2 / 5);
        if self.rows.is_empty() {
            canvas.paragraph(table_area, &[Line::muted(self.why_empty())]);
        } else {
            self.draw_table(canvas, table_area, &layout, state);
        }

        canvas.scrolled(detail_area, &self.detail(state), &self.list.detail_scroll);
    }

    /// All the agents' columns have one width, which is at least that of the longest name.
    fn lay_out(&self, width: usize, state: &State) -> TableLayout {
        let field_names = self.rows.iter().map(|row| row.path.to_string());
        let widest_field = field_names.map(|name| text::width(&name)).max();
        let field_width = widest_field
            .unwrap_or(0)
            .clamp("field".len(), USUAL_FIELD_WIDTH.max(width / 5));

        let names = self.columns.iter().map(|agent| state.agents[*agent].name());
        let widest_name = names.map(text::width).max().unwrap_or(0);

        let room = width.saturating_sub(TABLE_MARGIN + field_width);
        let even_share = (room / self.columns.len().max(1)).saturating_sub(COLUMN_GAP);
        let cell_width = even_share
            .clamp(MIN_CELL_WIDTH, MAX_CELL_WIDTH)
            .max(widest_name);

        let fitting_count = (room / (cell_width + COLUMN_GAP)).max(1);
        let selected = Some(self.selected_column());

        TableLayout {
            field_width,
            cell_width,
            visible: self
                .column_scroll
                .window(self.columns.len(), fitting_count, selected),
        }
    }

    fn title(&self, layout: &TableLayout) -> String {
        let fields = text::count(self.rows.len(), "field");
        let count = self.columns.len();

        if layout.visible.len() < count {
            let Range { start, end } = layout.visible;
            format!(
                "Differences · {fields} · agents {}-{end} of {count}",
                start + 1
            )
        } else {
            format!("Differences · {fields} · {}", text::count(count, "agent"))
        }
    }

    /// Names the agents that have no column. The detail says why.
    fn missing_agents_line(&self, state: &State) -> Vec<Line> {
        let missing = self
            .settings
            .iter()
            .filter(|(_, settings)| settings.value.is_none());
        let names: Vec<&str> = missing
            .map(|(agent, _)| state.agents[*agent].name())
            .collect();
        if names.is_empty() {
            return Vec::new();
        }

        vec![Line::new(
            Role::Warning,
            format!("! Not compared: {}", names.join(", ")),
        )]
    }

    fn why_empty(&self) -> &'static str {
        if self.columns.len() < 2 {
            "Fewer than two agents have been read."
        } else if self.list.filter.is_in_use() {
            "No field that differs matches the filter."
        } else {
            "No field differs. Secrets are not compared."
        }
    }

    fn draw_table(&self, canvas: &mut Canvas, area: Rect, layout: &TableLayout, state: &State) {
        let mut columns = vec![Column::fixed("field", layout.field_width)];
        for agent in self.columns.get(layout.visible.clone()).unwrap_or_default() {
            columns.push(Column::fixed(
                state.agents[*agent].name(),
                layout.cell_width,
            ));
        }

        let table = self
            .list
            .table(&columns, self.rows.len(), self.selected_row);
        table.draw(canvas, area, |index| self.cells_of(index, layout));
    }

    /// The selected cell is in brackets, and a value that is not the commonest has a `*`.
    fn cells_of(&self, index: usize, layout: &TableLayout) -> Vec<Line> {
        let row = &self.rows[index];
        let outliers = row.outliers();
        let mut cells = vec![Line::plain(row.path.to_string())];

        for column in layout.visible.clone() {
            let value = row.values.get(column).and_then(Option::as_ref);
            let text = json::exact_text(value);

            let (role, text) = match value {
                None => (Role::Muted, text),
                Some(_) if outliers.contains(&column) => (Role::Warning, format!("*{text}")),
                Some(_) => (Role::Text, text),
            };

            if index == self.selected_row && column == self.selected_column() {
                let text = text::clip(&text, layout.cell_width - "[]".len());
                cells.push(Line::new(role, format!("[{text}]")));
            } else {
                cells.push(Line::new(role, text));
            }
        }

        cells
    }

    fn detail(&self, state: &State) -> Vec<Line> {
        let mut lines = vec![Line::default()];
        if let Some(row) = self.rows.get(self.selected_row) {
            lines.extend(self.values_of(row, state));
        }

        for (agent, settings) in &self.settings {
            let name = state.agents[*agent].name();

            match (&settings.value, &settings.error) {
                (Some(_), _) => {}
                (None, Some(error)) => lines.push(Line::error(&error.clone().context(name))),
                (None, None) => lines.push(Line::muted(format!("{name} has not answered yet"))),
            }
        }

        lines
    }

    /// Each value of the field, with the agents that have it.
    fn values_of(&self, row: &Difference, state: &State) -> Vec<Line> {
        let mut heading = Line::new(Role::Title, row.path.to_string());
        if row.omits_secret {
            heading = heading.and(Role::Muted, " (without its secrets)");
        }

        let mut lines = vec![heading];
        for group in row.groups() {
            let agents = group
                .positions
                .iter()
                .filter_map(|at| self.columns.get(*at));
            let names: Vec<&str> = agents.map(|agent| state.agents[*agent].name()).collect();
            let value = json::exact_text(group.value);

            let line = Line::plain("  ")
                .with_hanging_indent()
                .and(Role::Text, text::clip(&value, MAX_DETAIL_VALUE_WIDTH))
                .and(Role::Muted, format!("  {}", names.join(", ")));
            lines.push(line);
        }

        lines
    }
}

/// The widths of the table's columns, and which agents' columns are in view.
struct TableLayout {
    field_width: usize,
    cell_width: usize,
    visible: Range<usize>,
}
