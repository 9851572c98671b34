//! The dialog in which the answer to an agent's question is typed, as text or as JSON.

use ratatui::layout::Rect;
use serde_json::Value;

use super::aim::CaseTarget;
use crate::{
    app::{
        component::Component,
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
        Canvas, Key, Line, Motion, Role, TextField, cells, dialog_width, split_bottom, wrap,
    },
};

const MOST_FIELD_ROWS: usize = 10;
/// The one stored edit of a draft that is to be sent as JSON.
const AS_JSON: &str = "json";

/// Takes the answer, and then opens the prompt.
pub struct AnswerDialog {
    aim: CaseTarget,
    draft_key: DraftKey,
    field: TextField,
    takes_json: bool,
    is_json: bool,
    /// Which of the unsent answers is in the field. Recalling one does not change the draft.
    recalled: Option<usize>,
    fault: Option<String>,
    closed: bool,
}

impl AnswerDialog {
    pub fn new(aim: CaseTarget, takes_json: bool, cx: &mut Context) -> Self {
        let draft_key = aim.draft_key(ActionKind::Answer, &cx.state);
        let is_json = takes_json
            && cx
                .state
                .drafts
                .adopt_edits(&draft_key)
                .iter()
                .any(|edit| edit == AS_JSON);

        Self {
            field: TextField::lines(cx.state.drafts.get(&draft_key, CASE_ANSWER)),
            aim,
            draft_key,
            takes_json,
            is_json,
            recalled: None,
            fault: None,
            closed: false,
        }
    }

    fn answer(&self) -> Result<Value, String> {
        let text = self.field.text();
        if text.trim().is_empty() {
            return Err("The answer is empty.".to_owned());
        }

        if self.is_json {
            return parse::value(&Widget::Json, &text, None)
                .map_err(|fault| format!("The answer {fault}."));
        }
        Ok(text.trim().into())
    }

    fn confirm(&mut self, cx: &mut Context) {
        self.on_field_changed(cx);

        match self.answer() {
            Ok(answer) => {
                self.aim.clone().prompt(ChosenAction::Answer(answer), cx);
                self.closed = true;
            }
            Err(fault) => self.fault = Some(fault),
        }
    }

    fn switch_format(&mut self, cx: &mut Context) {
        self.is_json = !self.is_json;
        self.fault = None;

        let mut edits = Vec::new();
        if self.is_json {
            edits.push(("format".to_owned(), AS_JSON.to_owned()));
        }
        cx.state.drafts.set_edits(&self.draft_key, edits);
    }

    fn can_recall(&self, state: &State) -> bool {
        (self.recalled.is_some() || self.field.text().is_empty())
            && !state.drafts.all_of_part(CASE_ANSWER).is_empty()
    }

    /// An answer whose question has gone can only be reached this way.
    fn recall(&mut self, state: &State) {
        let unsent = state.drafts.all_of_part(CASE_ANSWER);
        let next = self.recalled.map_or(0, |shown| (shown + 1) % unsent.len());

        self.field.set_text(unsent[next]);
        self.recalled = Some(next);
    }

    /// A graph tells the text "false" from the value false, so the dialog says which of them will be sent.
    fn note(&self, state: &State) -> Line {
        let switch = state.keymap.key(KeyContext::Answer, Action::AnswerFormat);
        let looks_like_json = serde_json::from_str::<Value>(&self.field.text()).is_ok();

        match &self.fault {
            Some(fault) => Line::new(Role::Error, fault),
            None if !self.takes_json => {
                Line::muted("The model gets this text in place of the tool's result.")
            }
            None if self.is_json => Line::muted(format!(
                "This is sent as a JSON value. {switch} sends it as text."
            )),
            None if looks_like_json => Line::new(
                Role::Warning,
                format!("This is sent as text, in quotes. {switch} sends it as JSON."),
            ),
            None => Line::muted(format!("This is sent as text. {switch} sends it as JSON.")),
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
            Action::Move(Motion::Up) if self.can_recall(&cx.state) => self.recall(&cx.state),
            Action::Move(Motion::Up) => {
                self.field.press(Key::Up);
            }
            Action::Back => self.closed = true,
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.field)
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.recalled = None;
        self.fault = None;
        cx.state
            .drafts
            .set(&self.draft_key, CASE_ANSWER, self.field.text());
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let width = dialog_width(area, 96);
        let title = format!(
            "{} · {}",
            self.aim.title(ActionKind::Answer),
            state.agents[self.aim.agent].name()
        );
        let question = wrap(&[Line::plain(&self.aim.case.title), Line::default()], width);
        let note = wrap(&[self.note(state)], width);

        let label = Line::new(Role::Title, if self.is_json { "JSON: " } else { "Text: " });
        let field_rows = self
            .field
            .height(width.saturating_sub(cells(label.width())))
            .clamp(1, MOST_FIELD_ROWS);

        let inner = canvas.dialog(
            area,
            &title,
            width,
            question.len() + field_rows + note.len(),
        );
        let (above_note, note_area) = split_bottom(inner, note.len());
        let (question_area, field_area) = split_bottom(above_note, field_rows);
        canvas.paragraph(question_area, &question);
        canvas.paragraph(note_area, &note);
        self.field.draw_labelled(canvas, field_area, &label, true);
    }
}
