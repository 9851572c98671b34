//! Finds a field by its title, its path or its description.

use ratatui::layout::Rect;

use crate::{
    form::{Form, Row},
    json::Path,
    widgets::{
        Canvas, Line, Motion, Role, Scroll, TextField, split_bottom,
        table::{Column, Table},
    },
};

pub const NO_MATCH: &str = "No field matches";

/// An open search, which is shown in place of the form.
pub struct FieldSearch {
    pub field: TextField,
    /// Every row of the form, including those in closed sections.
    rows: Vec<Row>,
    /// Positions in `rows`, with the best match first.
    matches: Vec<usize>,
    /// A position in `matches`.
    selected: usize,
    scroll: Scroll,
}

/// How a row matches the search. Better matches come first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum MatchQuality {
    WholeTitleOrPath,
    StartOfTitle,
    PartOfTitle,
    WordsInPathOrTitle,
    WordsInDescription,
}

impl FieldSearch {
    pub fn new(form: &Form) -> Self {
        let rows = form.all_rows();

        Self {
            field: TextField::line(""),
            matches: (0..rows.len()).collect(),
            rows,
            selected: 0,
            scroll: Scroll::default(),
        }
    }

    pub fn update_matches(&mut self) {
        let wanted = self.field.text().trim().to_lowercase();

        let mut ranked = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
            if let Some(quality) = match_quality(row, &wanted) {
                ranked.push((quality, index));
            }
        }
        ranked.sort_unstable();

        self.matches = ranked.into_iter().map(|(_, index)| index).collect();
        self.selected = 0;
    }

    pub fn move_selection(&mut self, motion: Motion) {
        self.selected = self
            .scroll
            .move_selection(self.selected, self.matches.len(), motion);
    }

    pub fn selected_path(&self) -> Option<Path> {
        let index = *self.matches.get(self.selected)?;

        Some(self.rows[index].path.clone())
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        let (list_area, field_area) = split_bottom(area, 1);

        let title_column = Column::fixed("", usize::from(area.width) / 3);
        let path_column = Column::flexible("");
        let table = Table {
            columns: &[title_column, path_column],
            length: self.matches.len(),
            selected: Some(self.selected),
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, list_area, |position| {
            let row = &self.rows[self.matches[position]];

            vec![Line::plain(&row.title), Line::muted(row.path.to_string())]
        });

        if self.matches.is_empty() {
            canvas.paragraph(list_area, &[Line::muted(NO_MATCH)]);
        }

        let label = Line::new(Role::Key, "Find: ");
        self.field.draw_labelled(canvas, field_area, &label, true);
    }
}

/// `wanted` must be in lower case.
fn match_quality(row: &Row, wanted: &str) -> Option<MatchQuality> {
    let title = row.title.to_lowercase();
    let path = row.path.to_string().to_lowercase();
    let has_every_word = |text: &str| wanted.split_whitespace().all(|word| text.contains(word));

    if title == wanted || path == wanted {
        Some(MatchQuality::WholeTitleOrPath)
    } else if title.starts_with(wanted) {
        Some(MatchQuality::StartOfTitle)
    } else if title.contains(wanted) {
        Some(MatchQuality::PartOfTitle)
    } else if has_every_word(&format!("{path} {title}")) {
        Some(MatchQuality::WordsInPathOrTitle)
    } else if has_every_word(&row.description.to_lowercase()) {
        Some(MatchQuality::WordsInDescription)
    } else {
        None
    }
}
