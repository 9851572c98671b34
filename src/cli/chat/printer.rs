//! Prints a turn while it runs, as text or as JSON records.

use serde_json::{Value, json};

use crate::{
    app::card_lines,
    cards::{Card, CardBody},
    cli::output::{self, Output},
    clients::chat::{ToolAnswer, ToolCall, TurnEnding},
    error::Result,
    text,
    widgets::Line,
    workflows::chat::{
        export::safe_line,
        transcript::{self, Part, TranscriptUpdate},
    },
};

const CARD_WIDTH: usize = 100;
const ARGUMENTS_WIDTH: usize = 100;

/// Prints the updates of one turn.
pub struct TurnPrinter<'a> {
    output: &'a mut Output,
    chat_id: String,
    /// Whether the last text that was printed did not end in a newline.
    is_mid_line: bool,
}

impl<'a> TurnPrinter<'a> {
    pub fn new(output: &'a mut Output) -> Self {
        Self {
            output,
            chat_id: String::new(),
            is_mid_line: false,
        }
    }

    /// The id of the turn's chat. It is empty until an update has given it.
    pub fn chat_id(&self) -> &str {
        &self.chat_id
    }

    pub fn print(&mut self, updates: &[TranscriptUpdate]) -> Result<()> {
        for update in updates {
            if let TranscriptUpdate::ChatId(id) = update {
                self.chat_id.clone_from(id);
            }

            if *update == TranscriptUpdate::RateLimited(true) {
                output::note("The gateway is asking for fewer requests. Waiting.");
            }

            if self.output.json {
                self.print_record(update)?;
            } else if let TranscriptUpdate::Part(part) = update {
                self.print_part(part)?;
            }
        }

        self.output.flush()
    }

    fn print_record(&mut self, update: &TranscriptUpdate) -> Result<()> {
        match update_record(update) {
            Some(record) => self.output.record(&record.to_string()),
            None => Ok(()),
        }
    }

    fn print_part(&mut self, part: &Part) -> Result<()> {
        match part {
            Part::Text(piece) => self.print_text(piece),
            Part::Call { call, .. } => self.print_note(&call_note(call)),
            Part::Usage(usage) => self.print_note(&format!("[{usage}]")),
            Part::Card(card) => self.print_card(card),
            Part::Ended(_) => self.finish_line(),
            Part::Asked { .. } | Part::ReplacesPrevious | Part::Thinking(_) => Ok(()),
        }
    }

    fn print_text(&mut self, piece: &str) -> Result<()> {
        self.is_mid_line = !piece.ends_with('\n');

        let lines: Vec<_> = piece.split('\n').map(safe_line).collect();
        self.output.bytes(lines.join("\n").as_bytes())
    }

    fn print_note(&mut self, note: &str) -> Result<()> {
        // The note goes to standard error, so the text before it must be written out first.
        self.finish_line()?;
        self.output.flush()?;

        output::note(note);
        Ok(())
    }

    fn print_card(&mut self, card: &Card) -> Result<()> {
        self.finish_line()?;

        let heading = card_lines::heading(card);
        self.output.line(&format!("┌ {heading}"))?;

        let mut lines: Vec<_> = card_lines::body(card, CARD_WIDTH)
            .into_iter()
            .map(|line| Line::plain("│ ").join(line))
            .collect();
        let footer = match card.body {
            CardBody::Patch(_) | CardBody::CaseActions(_) => {
                "└ not applied: you can apply it on the console's Eva tab"
            }
            _ => "└",
        };
        lines.push(Line::plain(footer));

        self.output.lines(&lines)
    }

    fn finish_line(&mut self) -> Result<()> {
        if !self.is_mid_line {
            return Ok(());
        }

        self.is_mid_line = false;
        self.output.line("")
    }
}

fn call_note(call: &ToolCall) -> String {
    let arguments = transcript::arguments_text(call);
    let note = format!(
        "[{}] {}",
        call.name,
        text::clip(&arguments, ARGUMENTS_WIDTH)
    );

    note.trim_end().to_owned()
}

/// The `--json` records of a part of an earlier turn: those that it had while the turn ran.
pub fn stored_part_records(part: &Part) -> Vec<Value> {
    let mut records = vec![part_record(part)];

    if let Part::Call { call, answer } = part
        && let Some(answer) = answer
    {
        records.push(result_record(&call.id, answer));
    }
    records
}

/// The `--json` record of an update, if it has one. Both back ends give the same records, whose
/// types are named after the kernel's events.
fn update_record(update: &TranscriptUpdate) -> Option<Value> {
    match update {
        TranscriptUpdate::ChatId(id) => Some(json!({"type": "chat", "id": id})),
        TranscriptUpdate::Part(part) => Some(part_record(part)),
        TranscriptUpdate::CallAnswered(call_id, answer) => Some(result_record(call_id, answer)),
        TranscriptUpdate::Rejoining(_) | TranscriptUpdate::RateLimited(_) => None,
    }
}

fn result_record(call_id: &str, answer: &ToolAnswer) -> Value {
    json!({
        "type": "tool_result",
        "call_id": call_id,
        "content": answer.text,
        "is_error": answer.is_error,
    })
}

fn part_record(part: &Part) -> Value {
    match part {
        Part::Asked { text, .. } => json!({"type": "message", "text": text}),
        Part::ReplacesPrevious => json!({"type": "replaces_previous"}),
        Part::Usage(usage) => json!({
            "type": "usage",
            "model": usage.model,
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
        }),
        Part::Text(text) => json!({"type": "text_delta", "text": text}),
        Part::Thinking(text) => json!({"type": "thinking_delta", "text": text}),
        Part::Call { call, .. } => json!({
            "type": "tool_call",
            "call_id": call.id,
            "name": call.name,
            "input": call.input,
        }),
        Part::Card(card) => json!({"type": "card", "card": card}),
        Part::Ended(ending) => ending_record(ending),
    }
}

fn ending_record(ending: &TurnEnding) -> Value {
    match ending {
        TurnEnding::Done => json!({"type": "done"}),
        TurnEnding::Stopped => json!({"type": "incomplete", "message": "it was stopped"}),
        TurnEnding::Incomplete(cause) => json!({"type": "incomplete", "message": cause}),
        TurnEnding::Failed(cause) => json!({"type": "error", "message": cause}),
    }
}
