//! The line in which a list's filter is typed.
//!
//! The filter applies as it is typed. While the text is not a valid filter, the bar says why, and
//! the last valid filter stays in force. The bar recalls earlier filters by itself. To complete a
//! term or point out an unknown field, it needs the list's records from its owner.

use ratatui::layout::Rect;

use super::recall::{Direction, Recall};
use crate::{
    app::keys::{Action, KeyContext, keymap::Keymap},
    widgets::{Canvas, Line, Motion, Role, TextField, split_bottom, wrap},
    workflows::filter::{Completer, Completions, FilterQuery},
};

const MOST_RECALLED_FILTERS: usize = 50;
/// The most rows that a message above the bar takes from the list.
const MOST_MESSAGE_ROWS: usize = 2;
/// More completions than this do not fit on a line.
const MOST_LISTED_COMPLETIONS: usize = 30;

/// A list's filter, and the field for editing it.
#[derive(Default)]
pub struct FilterBar {
    /// The field, while the operator is typing in it.
    pub field: Option<TextField>,
    /// The last valid filter.
    pub query: FilterQuery,
    /// The sentences that point out fields which no record has. The list's owner sets them.
    pub warnings: Vec<String>,
    /// The text that `query` was parsed from.
    query_text: String,
    /// Why the text in the field is not a valid filter.
    error: Option<String>,

    /// The filters that were kept, newest first.
    history: Vec<String>,
    recall: Recall,
    /// The operator has gone down into the list while typing, so Up moves in the list too.
    is_browsing: bool,
    offer: Option<Offer>,
}

/// The completions of the last term, and which of them the field has.
struct Offer {
    completions: Completions,
    position: usize,
}

impl FilterBar {
    /// Opens the field, closes it, or clears the filter. Returns whether the query changed.
    pub fn on_action(&mut self, action: Action) -> bool {
        match action {
            Action::Filter => self.field = Some(TextField::line(&self.query_text)),
            Action::Confirm if self.error.is_none() => self.keep(),
            Action::Back => {
                let had_query = !self.query.is_empty();
                self.clear();
                return had_query;
            }
            _ => {}
        }

        false
    }

    /// Removes the filter. Earlier filters can still be recalled.
    pub fn clear(&mut self) {
        *self = Self {
            history: std::mem::take(&mut self.history),
            ..Self::default()
        };
    }

    /// The text of the filter that is in force.
    pub fn text(&self) -> &str {
        &self.query_text
    }

    /// Narrows the filter by one more term. The error is a message for the operator.
    pub fn add_term(&mut self, term: &str) -> Result<(), String> {
        let text = format!("{} {term}", self.query_text).trim().to_owned();

        self.query = FilterQuery::parse(&text)?;
        self.query_text = text;
        self.keep();
        Ok(())
    }

    fn keep(&mut self) {
        self.field = None;
        self.end_recall_and_completion();

        if !self.query.is_empty() {
            self.history.retain(|text| *text != self.query_text);
            self.history.insert(0, self.query_text.clone());
            self.history.truncate(MOST_RECALLED_FILTERS);
        }
    }

    /// Whether a filter is being typed or is in force.
    pub fn is_in_use(&self) -> bool {
        self.field.is_some() || !self.query.is_empty()
    }

    /// Parses the text in the field. Returns whether it was valid, and so replaced the query.
    pub fn on_field_changed(&mut self) -> bool {
        self.end_recall_and_completion();

        self.parse_field()
    }

    fn end_recall_and_completion(&mut self) {
        self.recall.finish();
        self.is_browsing = false;
        self.offer = None;
    }

    fn parse_field(&mut self) -> bool {
        let Some(field) = &self.field else {
            return false;
        };

        let text = field.text();
        match FilterQuery::parse(&text) {
            Ok(query) => {
                self.query = query;
                self.query_text = text;
                self.error = None;
                true
            }
            Err(error) => {
                self.error = Some(error);
                false
            }
        }
    }
}

// Recall and completion.
impl FilterBar {
    /// Brings back an earlier or a later filter. Returns false if the motion is for the list.
    pub fn recall(&mut self, motion: Motion) -> bool {
        let Some(field) = &mut self.field else {
            return false;
        };

        let typed = self.recall.typed().map_or(field.text(), str::to_owned);
        let earlier: Vec<&String> = self.history.iter().filter(|text| **text != typed).collect();

        let direction = match motion {
            Motion::Up if !self.is_browsing && !earlier.is_empty() => Direction::Older,
            Motion::Down if self.recall.is_active() => Direction::Newer,
            _ => {
                self.is_browsing = true;
                return false;
            }
        };

        self.recall.step(direction, field, &earlier);
        self.offer = None;
        self.parse_field();
        true
    }

    /// Completes the last term, or goes on to its next completion. `observe` shows the records to
    /// the completer. Returns whether the query changed.
    pub fn complete(&mut self, observe: impl FnOnce(&mut Completer)) -> bool {
        let Some(field) = &mut self.field else {
            return false;
        };

        let offer = match self.offer.take() {
            Some(offer) if offer.completions.endings.len() > 1 => offer.advanced(),
            _ => {
                let mut completer = Completer::new(&field.text());
                observe(&mut completer);

                Offer {
                    completions: completer.finish(),
                    position: 0,
                }
            }
        };
        if let Some(text) = offer.text() {
            field.set_text(&text);
        }

        let has_changed = self.on_field_changed();
        self.offer = Some(offer);
        has_changed
    }
}

impl Offer {
    fn advanced(self) -> Self {
        Self {
            position: (self.position + 1) % self.completions.endings.len(),
            ..self
        }
    }

    fn text(&self) -> Option<String> {
        let Completions { kept, endings } = &self.completions;

        Some(format!("{kept}{}", endings.get(self.position)?))
    }

    /// The completion in the field and those that come next. The only one needs no line.
    fn line(&self) -> Option<Line> {
        let endings = &self.completions.endings;
        if endings.len() == 1 {
            return None;
        }
        let Some((current, later)) = endings.get(self.position..)?.split_first() else {
            return Some(Line::muted("Nothing completes this"));
        };

        let mut line = Line::muted(format!("{}/{} ", self.position + 1, endings.len()));
        line = line.and(Role::Key, current);
        for ending in later.iter().take(MOST_LISTED_COMPLETIONS) {
            line = line.and(Role::Muted, format!("  {ending}"));
        }
        Some(line)
    }
}

// Drawing.
impl FilterBar {
    /// Draws the bar at the bottom of `area` if it is in use, and returns the area left above it.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, keymap: Keymap) -> Rect {
        if !self.is_in_use() {
            return area;
        }

        let (above_bar, bar) = split_bottom(area, 1);
        self.draw_text(canvas, bar, keymap);

        let rows = self.message_rows(area.width);
        let (above_message, message_area) = split_bottom(above_bar, rows.len());
        for (position, row) in rows.iter().enumerate() {
            canvas.line(message_area, position, row);
        }

        above_message
    }

    fn message_rows(&self, width: u16) -> Vec<Line> {
        if let Some(completions) = self.offer.as_ref().and_then(Offer::line) {
            return vec![completions];
        }

        let message = match &self.error {
            Some(error) => Line::new(Role::Error, error),
            None if self.warnings.is_empty() => return Vec::new(),
            None => Line::new(Role::Warning, self.warnings.join(" ")),
        };

        let mut rows = wrap(&[message], width);
        rows.truncate(MOST_MESSAGE_ROWS);
        rows
    }

    fn draw_text(&self, canvas: &mut Canvas, area: Rect, keymap: Keymap) {
        let filter_key = keymap.key(KeyContext::List, Action::Filter);
        let label = Line::new(Role::Key, filter_key + " ");

        if let Some(field) = &self.field {
            field.draw_labelled(canvas, area, &label, true);
            return;
        }

        let clear_key = keymap.key(KeyContext::List, Action::Back);
        let line = label
            .and(Role::Text, &self.query_text)
            .and(Role::Muted, format!("  {clear_key} clears"));
        canvas.line(area, 0, &line);
    }
}
