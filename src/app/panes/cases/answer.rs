//! The dialog in which the operator types the answer to an agent's question, as text or as JSON.

use ratatui::layout::Rect;
use serde_json::Value;

use super::{follow_up, target::CaseTarget};
use crate::{
    app::{
        component::Component,
        components::recall::{self, Direction, Recall},
        context::Context,
        keys::{Action, KeyContext},
        state::{State, drafts::CASE_ANSWER},
    },
    form::{Widget, parse},
    model::{
        case::{ActionKind, ChosenAction},
        draft::DraftKey,
    },
    widgets::{
        Canvas, Line, Motion, Role, TextField, dialog_width, saturating_u16, split_bottom, wrap,
    },
};

const WIDTH: u16 = 96;
const MOST_FIELD_ROWS: usize = 10;
/// A draft remembers that its answer is JSON as one edit, with this name and this text.
const FORMAT_EDIT: &str = "format";
const JSON_FORMAT: &str = "json";

/// Takes the answer, and then opens the prompt.
pub struct AnswerDialog {
    target: CaseTarget,
    draft_key: DraftKey,
    field: TextField,
    /// Goes through the drafted answers of all cases. Once a question has gone, this is the only
    /// way to reach its answer.
    recall: Recall,
    /// Whether the agent accepts any JSON value, and not just text.
    takes_json: bool,
    is_json: bool,
    /// Why the answer was not accepted.
    error: Option<String>,
    is_closed: bool,
}

impl AnswerDialog {
    pub fn new(target: CaseTarget, takes_json: bool, cx: &mut Context) -> Self {
        let draft_key = target.draft_key(ActionKind::Answer, &cx.state);
        let field = TextField::lines(cx.state.drafts.get(&draft_key, CASE_ANSWER));

        let mut is_json = false;
        if takes_json {
            let edits = cx.state.drafts.adopt_edits(&draft_key);
            is_json = edits.iter().any(|edit| edit == JSON_FORMAT);
        }

        Self {
            target,
            draft_key,
            field,
            recall: Recall::default(),
            takes_json,
            is_json,
            error: None,
            is_closed: false,
        }
    }

    fn parse_answer(&self) -> Result<Value, String> {
        let text = self.field.text();
        if text.trim().is_empty() {
            return Err("The answer is empty.".to_owned());
        }

        if self.is_json {
            parse::value(&Widget::Json, &text, None).map_err(|why| format!("The answer {why}."))
        } else {
            Ok(text.trim().into())
        }
    }

    fn confirm(&mut self, cx: &mut Context) {
        // A recalled answer is not in the draft yet.
        self.on_field_changed(cx);

        match self.parse_answer() {
            Ok(answer) => {
                let action = ChosenAction::Answer(answer);
                self.target.clone().open_prompt_for(action, cx);
                self.is_closed = true;
            }
            Err(error) => self.error = Some(error),
        }
    }

    fn switch_format(&mut self, cx: &mut Context) {
        self.is_json = !self.is_json;
        self.error = None;

        let mut edits = Vec::new();
        if self.is_json {
            edits.push((FORMAT_EDIT.to_owned(), JSON_FORMAT.to_owned()));
        }
        cx.state.drafts.set_edits(&self.draft_key, edits);
    }

    /// Recalling starts only from an empty field, so that it never replaces a typed answer.
    fn can_recall(&self, state: &State) -> bool {
        let has_no_typed_text = self.recall.is_active() || self.field.text().is_empty();

        has_no_typed_text && !state.drafts.all_of_part(CASE_ANSWER).is_empty()
    }

    fn recall_or_move_cursor(&mut self, direction: Direction, state: &State) {
        if self.can_recall(state) {
            let drafted_answers = state.drafts.all_of_part(CASE_ANSWER);
            self.recall
                .step(direction, &mut self.field, &drafted_answers);
        } else {
            recall::move_cursor(direction, &mut self.field);
        }
    }

    /// The line below the field.
    fn note(&self, state: &State) -> Line {
        if self.target.has_left_queue(state) {
            return self.question_gone_warning(state);
        }

        match &self.error {
            Some(error) => Line::new(Role::Error, error),
            None => self.format_note(state),
        }
    }

    fn question_gone_warning(&self, state: &State) -> Line {
        let what_happened = match self.target.follow_up(state) {
            Some(next) => format!(
                "This question has been answered. {}",
                follow_up::what_thread_waits_for(next)
            ),
            None => "This question has left the queue".to_owned(),
        };

        let recall = state
            .keymap
            .key(KeyContext::Answer, Action::Move(Motion::Up));
        let warning = format!(
            "! {what_happened}. Your answer cannot be sent, but it is kept: {recall} recalls it \
             for another question."
        );

        Line::new(Role::Warning, warning)
    }

    /// To a graph, the text "false" is not the value false, so the dialog says which it will send.
    fn format_note(&self, state: &State) -> Line {
        if !self.takes_json {
            return Line::muted("The model gets this text in place of the tool's result.");
        }

        let switch = state.keymap.key(KeyContext::Answer, Action::AnswerFormat);
        let looks_like_json = serde_json::from_str::<Value>(&self.field.text()).is_ok();

        if self.is_json {
            Line::muted(format!(
                "This is sent as a JSON value. {switch} sends it as text."
            ))
        } else if looks_like_json {
            let warning = format!("This is sent as text, in quotes. {switch} sends it as JSON.");
            Line::new(Role::Warning, warning)
        } else {
            Line::muted(format!("This is sent as text. {switch} sends it as JSON."))
        }
    }
}

impl Component for AnswerDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Answer, KeyContext::Field]
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::AnswerFormat => self.takes_json,
            Action::Move(_) => self.can_recall(state),
            _ => true,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Confirm => self.confirm(cx),
            Action::AnswerFormat if self.takes_json => self.switch_format(cx),
            Action::NewLine => {
                self.field.paste("\n");
                self.on_field_changed(cx);
            }
            Action::Move(Motion::Up) => self.recall_or_move_cursor(Direction::Older, &cx.state),
            Action::Move(Motion::Down) => self.recall_or_move_cursor(Direction::Newer, &cx.state),
            Action::Back => self.is_closed = true,
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.field)
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.recall.finish();
        self.error = None;

        cx.state
            .drafts
            .set(&self.draft_key, CASE_ANSWER, self.field.text());
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let agent_name = state.agents[self.target.agent].name();
        let mut title = self.target.title(ActionKind::Answer);
        if self.target.batch.is_none() {
            title = format!("{title} · {agent_name}");
        }

        let width = dialog_width(area, WIDTH);
        let question = wrap(
            &[Line::plain(&self.target.case.title), Line::default()],
            width,
        );
        let note = wrap(&[self.note(state)], width);

        let label = Line::new(Role::Title, if self.is_json { "JSON: " } else { "Text: " });
        let field_width = width.saturating_sub(saturating_u16(label.width()));
        let field_rows = self.field.height(field_width).clamp(1, MOST_FIELD_ROWS);

        let height = question.len() + field_rows + note.len();
        let inner = canvas.dialog(area, &title, width, height);
        let (above_note, note_area) = split_bottom(inner, note.len());
        let (question_area, field_area) = split_bottom(above_note, field_rows);

        canvas.paragraph(question_area, &question);
        canvas.paragraph(note_area, &note);
        self.field.draw_labelled(canvas, field_area, &label, true);
    }
}
