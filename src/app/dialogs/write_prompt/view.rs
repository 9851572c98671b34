//! Draws the prompt: the description of the write, the text field below it, and then the status.

use std::rc::Rc;

use ratatui::layout::Rect;

use super::{Phase, PromptInput, WritePrompt};
use crate::{
    app::{dialogs::paging_hint, keys::Action, state::State, write_description::WriteDescription},
    widgets::{
        Canvas, Line, Motion, Role, dialog_width, saturating_u16, split_bottom, split_left, wrap,
    },
};

const WIDTH: u16 = 96;
/// A batch has a row for each target, which ends in the target's title.
const BATCH_WIDTH: u16 = 132;
/// A title gets this much even if that wraps its row.
const MIN_TITLE_WIDTH: usize = 24;
const MOST_REASON_ROWS: usize = 4;
const FEWEST_TEXT_ROWS: usize = 3;
const MOST_TEXT_ROWS: usize = 12;

/// The description, wrapped to one width.
pub(super) struct DescriptionLayout {
    width: u16,
    rows: Rc<[Line]>,
}

/// The columns that are left in a batch's row after its start.
pub fn room_in_batch_row(start: &Line, state: &State) -> usize {
    let screen = Rect::new(0, 0, state.screen_width, 1);
    let width = usize::from(dialog_width(screen, BATCH_WIDTH));

    width.saturating_sub(start.width()).max(MIN_TITLE_WIDTH)
}

impl WritePrompt {
    pub(super) fn draw_prompt(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let width = dialog_width(area, self.wanted_width(state));
        let description = self.description_rows(width, state);
        let status = self.status_rows(width, state);

        let label = self.field_label();
        let field_width = width.saturating_sub(saturating_u16(label.width()));
        let mut field_rows = self.field_rows(field_width, area);
        let extra_rows = self.extra_inputs.row_count();

        let height = if self.is_docked {
            area.height.into()
        } else {
            description.len() + self.gap_rows() + field_rows + extra_rows + status.len()
        };
        let inner = canvas.dialog(area, &self.intent.title(), width, height);

        let status_rows = status.len().min(usize::from(inner.height) / 2);
        let (above_status, status_area) = split_bottom(inner, status_rows);
        let (above_extra, extra_area) = split_bottom(above_status, extra_rows);

        // The field of a docked prompt takes all the rows that the description leaves.
        if self.is_docked {
            let spare_rows = usize::from(above_extra.height).saturating_sub(description.len());
            field_rows = field_rows.max(spare_rows);
        }
        let (description_area, field_area) = split_bottom(above_extra, field_rows);

        self.draw_description(canvas, description_area, &description, state);
        canvas.paragraph(status_area, &status);

        let has_focus = self.is_editing() && !self.extra_inputs.has_focus();
        self.field
            .draw_labelled(canvas, field_area, &label, has_focus);
        self.extra_inputs.draw(canvas, extra_area);

        if self.is_offering_reason() {
            let (_, text_area) = split_left(field_area, label.width());
            canvas.line(text_area, 0, &Line::muted(&self.offered_reason));
        }
    }

    fn wanted_width(&self, state: &State) -> u16 {
        if self.is_docked {
            u16::MAX
        } else if self.is_batch(state) {
            BATCH_WIDTH
        } else {
            WIDTH
        }
    }

    /// The rows below the field: the offer of a second step, and the status.
    fn status_rows(&self, width: u16, state: &State) -> Vec<Line> {
        let mut lines = Vec::new();
        if self.is_editing() {
            lines.extend(self.second_step_line(state));
        }
        lines.extend(self.status_lines(state));

        wrap(&lines, width)
    }

    fn is_offering_reason(&self) -> bool {
        !self.offered_reason.is_empty() && self.field.text().is_empty()
    }

    /// If the rows do not fit, the last row of the area says how to scroll.
    fn draw_description(&self, canvas: &mut Canvas, area: Rect, rows: &[Line], state: &State) {
        let fits = rows.len() + self.gap_rows() <= usize::from(area.height);
        if fits {
            let (rows_area, _gap) = split_bottom(area, self.gap_rows());
            canvas.scrolled_rows(rows_area, rows, &self.scroll);
            return;
        }

        let (rows_area, hint_area) = split_bottom(area, 1);
        canvas.scrolled_rows(rows_area, rows, &self.scroll);
        canvas.right_aligned(hint_area, 0, &paging_hint(self.key_context(), state));
    }

    /// The blank rows between the description and the field.
    fn gap_rows(&self) -> usize {
        if self.is_docked { 0 } else { 1 }
    }

    fn description_rows(&self, width: u16, state: &State) -> Rc<[Line]> {
        if let Some(layout) = &*self.batch_layout.borrow()
            && layout.width == width
        {
            return layout.rows.clone();
        }

        let rows: Rc<[Line]> = wrap(&self.description_lines(state), width).into();
        if self.is_batch(state) {
            self.batch_layout.replace(Some(DescriptionLayout {
                width,
                rows: rows.clone(),
            }));
        }

        rows
    }

    fn description_lines(&self, state: &State) -> Vec<Line> {
        let mut lines = self.intent.describe(state);
        self.mark_refused_fields(&mut lines, state);

        if self.is_editing()
            && let Some(warning) = self.earlier_write_warning(state)
        {
            lines.insert(0, warning);
        }

        lines
    }

    fn earlier_write_warning(&self, state: &State) -> Option<Line> {
        let (connection, target) = self.intent.target(state)?;
        let earlier = state.unsettled_write(connection, &target)?;

        let description = WriteDescription::of_stored(&earlier.entry.write, connection, state);
        let condition = if earlier.is_being_sent {
            "is being sent"
        } else {
            "has an unknown outcome"
        };
        let warning = format!(
            "! An earlier write (number {}, to {}) {condition}.",
            earlier.entry.id,
            description.to_do()
        );

        Some(Line::new(Role::Warning, warning))
    }

    fn status_lines(&self, state: &State) -> Vec<Line> {
        if matches!(self.phase, Phase::BatchFinished) {
            let mut lines = vec![self.intent.batch_summary(state)];
            if self.extra_inputs.were_asked_for {
                let advice =
                    "The agent needs the fields above. Start the action again to fill them in.";
                lines.push(Line::new(Role::Warning, advice));
            }
            return lines;
        }

        if let Phase::Sending(queue) = &self.phase
            && self.is_batch(state)
        {
            return self.progress_lines(queue, state);
        }

        if self.is_editing()
            && let Some(obstacle) = self.intent.obstacle(state)
        {
            return self.status_with_obstacle(&obstacle, state);
        }

        if self.status.parts.is_empty() {
            let send = self.send_key(state);
            let leave = state.keymap.leave_key();
            let hint = if self.is_offering_reason() {
                format!("{send} sends with this reason, or type another. {leave} closes this.")
            } else if !self.card_reason.is_empty() && self.field.text().is_empty() {
                let recall = state
                    .keymap
                    .key(self.key_context(), Action::Move(Motion::Up));
                format!("Type a reason, or press {recall} for Eva's. {send} sends.")
            } else {
                format!("{send} sends. {leave} closes this and keeps what you typed.")
            };
            return vec![Line::muted(hint)];
        }

        vec![self.status.clone()]
    }

    fn status_with_obstacle(&self, obstacle: &str, state: &State) -> Vec<Line> {
        let is_in_status = self.status.text().contains(obstacle);
        if is_in_status {
            return vec![self.status.clone()];
        }

        // After a claim, the status advises to try again or to overrule. Neither can help now.
        let status = if self.claims.stopped_last_attempt() {
            self.nothing_was_written(state)
        } else {
            self.status.clone()
        };
        let refusal = Line::new(Role::Error, format!("This cannot be sent: {obstacle}."));

        vec![status, refusal]
    }

    fn field_label(&self) -> Line {
        let label = match self.intent.input() {
            PromptInput::Reason => "Reason: ".to_owned(),
            PromptInput::Text(label) => format!("{label}: "),
            PromptInput::Nothing => String::new(),
        };

        Line::new(Role::Title, label)
    }

    /// The field grows with its text, within limits.
    fn field_rows(&self, field_width: u16, area: Rect) -> usize {
        let needed = self.field.height(field_width);

        match self.intent.input() {
            PromptInput::Reason => needed.clamp(1, MOST_REASON_ROWS),
            PromptInput::Text(_) => {
                let third_of_area = usize::from(area.height) / 3;
                let most = third_of_area.clamp(FEWEST_TEXT_ROWS, MOST_TEXT_ROWS);
                needed.clamp(FEWEST_TEXT_ROWS, most)
            }
            PromptInput::Nothing => 0,
        }
    }
}
