//! `cases note` and `cases snooze`. They read the case from its agent, and send the agent nothing.

use clap::Args;
use jiff::{Timestamp, tz::TimeZone};
use serde_json::json;

use super::reading;
use crate::{
    cli::{
        one_agent,
        output::{self, Output},
    },
    error::{Error, Result},
    model::{
        annotation::{AnnotationChange, CaseKey, Note, Snooze},
        case::Case,
    },
    time,
    workflows::{Services, annotations},
};

/// The arguments of `cases note`.
#[derive(Args)]
pub struct NoteArgs {
    id: String,
    /// The new note, which replaces the old. Without it, the note is printed
    text: Option<String>,
    /// Remove the note
    #[arg(long, conflicts_with = "text")]
    remove: bool,
}

/// The arguments of `cases snooze`.
#[derive(Args)]
pub struct SnoozeArgs {
    id: String,
    /// How long, such as 30m, 2h or 1d
    #[arg(required_unless_present = "wake")]
    duration: Option<String>,
    /// End the snooze now
    #[arg(long, conflicts_with = "duration")]
    wake: bool,
}

impl NoteArgs {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let new_note = self.text.as_deref().map(required_note).transpose()?;
        let (key, case) = find_case(services, &self.id).await?;

        if new_note.is_none() && !self.remove {
            let stored = services.outbox.store.annotations().await?;
            return print_note(&case, stored.notes.get(&key), output);
        }

        let change = AnnotationChange::Note(key, new_note.clone());
        annotations::save(services, vec![change]).await?;

        if output.json {
            print_note(&case, new_note.as_ref(), output)
        } else if self.remove {
            output.line(&format!("Removed your note on {}.", case.label))
        } else {
            output.line(&format!(
                "Saved your note on {}. It is stored on this machine, and sent nowhere.",
                case.label
            ))
        }
    }
}

impl SnoozeArgs {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let until = match &self.duration {
            Some(duration) => Some(annotations::snooze_end(duration, Timestamp::now())?),
            None => None,
        };

        let (key, case) = find_case(services, &self.id).await?;
        if !self.wake && !case.is_open {
            let message = format!("{} is not open, so it cannot be snoozed", case.label);
            return Err(Error::failed(message));
        }

        let snooze = until.map(|until| Snooze::new(&case, until));
        let change = AnnotationChange::Snooze(key, snooze);
        annotations::save(services, vec![change]).await?;

        print_snooze(&case, until, output)
    }
}

/// An empty text is more often an unset shell variable than a wish to remove the note.
fn required_note(text: &str) -> Result<Note> {
    annotations::note_from(text, Timestamp::now())?.ok_or_else(|| {
        Error::usage("the note is empty").with_hint("To remove a note, pass --remove")
    })
}

async fn find_case(services: &Services, id: &str) -> Result<(CaseKey, Case)> {
    let agent = one_agent(services).await?;
    let case = reading::read_case(agent, id).await?;
    let key = CaseKey::new(&agent.http().connection.address, &case);

    Ok((key, case))
}

fn print_note(case: &Case, note: Option<&Note>, output: &mut Output) -> Result<()> {
    if output.json {
        return output.document(&json!({"id": case.id, "note": note.map(|note| &note.text)}));
    }

    let Some(note) = note else {
        output::note(format!("You have no note on {}.", case.label));
        return Ok(());
    };
    for line in note.text.lines() {
        output.line(line)?;
    }
    Ok(())
}

fn print_snooze(case: &Case, until: Option<Timestamp>, output: &mut Output) -> Result<()> {
    if output.json {
        let until = until.map(|until| until.to_string());
        return output.document(&json!({"id": case.id, "snoozed_until": until}));
    }

    let Some(until) = until else {
        return output.line(&format!("{} is no longer snoozed.", case.label));
    };
    output.line(&format!(
        "Snoozed {} until {}, or until it changes. Only your console hides it.",
        case.label,
        time::date_and_clock(until, &TimeZone::system())
    ))
}
