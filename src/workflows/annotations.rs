//! Notes and snoozes on cases. They go to the store, and never to an agent.

use jiff::{SignedDuration, Timestamp};

use super::{Services, query::Query};
use crate::{
    error::{Error, Result},
    model::annotation::{AnnotationChange, Annotations, Note},
    net::Progress,
    outbox, time,
};

const MAX_NOTE_CHARACTERS: usize = 4000;
const MAX_SNOOZE_DAYS: i64 = 365;

/// The note with this text, or `None` if the text is blank.
pub fn note_from(text: &str, now: Timestamp) -> Result<Option<Note>> {
    let text = text.trim();
    if text.is_empty() {
        return Ok(None);
    }

    let length = text.chars().count();
    if length > MAX_NOTE_CHARACTERS {
        let message =
            format!("the note has {length} characters, and the limit is {MAX_NOTE_CHARACTERS}");
        return Err(Error::usage(message).with_hint("Shorten it"));
    }

    Ok(Some(Note {
        text: text.to_owned(),
        written: now,
    }))
}

/// When a snooze that starts now ends. `duration` is text such as `30m`, `2h` or `1d 12h`.
pub fn snooze_end(duration: &str, now: Timestamp) -> Result<Timestamp> {
    let Some(length) = time::parse_duration(duration.trim()) else {
        let error = Error::usage(format!("\"{duration}\" is not a duration"));
        return Err(error.with_hint("Write a number and a unit, such as 30m, 2h or 1d"));
    };

    let longest = SignedDuration::from_hours(24 * MAX_SNOOZE_DAYS);
    match now.checked_add(length) {
        Ok(end) if length.is_positive() && length <= longest => Ok(end),
        _ => Err(Error::usage(format!(
            "a snooze must be longer than zero, and at most {MAX_SNOOZE_DAYS} days"
        ))),
    }
}

/// Stores the changes. A token that was pasted into a note is taken out first.
pub async fn save(services: &Services, mut changes: Vec<AnnotationChange>) -> Result<()> {
    for change in &mut changes {
        if let AnnotationChange::Note(_, Some(note)) = change {
            outbox::mask_tokens(&mut note.text, &services.connections());
        }
    }

    services.outbox.store.change_annotations(changes).await
}

/// Reads all notes and snoozes.
#[derive(Debug)]
pub struct LoadAnnotations;

impl Query for LoadAnnotations {
    type Output = Annotations;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Annotations> {
        services.outbox.store.annotations().await
    }
}

/// Stores changes to notes and snoozes.
#[derive(Debug)]
pub struct SaveAnnotations {
    pub changes: Vec<AnnotationChange>,
}

impl Query for SaveAnnotations {
    type Output = ();

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<()> {
        save(services, self.changes).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::annotation::{CaseKey, Snooze},
        testing::TestEnv,
    };

    #[tokio::test]
    async fn a_later_run_reads_the_notes_and_snoozes_of_an_earlier_one() {
        let env = TestEnv::new().await;
        let key = CaseKey {
            address: "http://mail".to_owned(),
            instance_id: "mail-01".to_owned(),
            case_id: "M-1".to_owned(),
        };
        let tomorrow = Timestamp::from_second(Timestamp::now().as_second() + 86_400).unwrap();
        let snooze = Snooze {
            version: Some("3".to_owned()),
            until: tomorrow,
        };
        let changes = vec![
            AnnotationChange::Note(key.clone(), note_from("ask Ann", tomorrow).unwrap()),
            AnnotationChange::Snooze(key.clone(), Some(snooze.clone())),
        ];

        save(&env.services(""), changes).await.unwrap();

        let stored = env.services("").outbox.store.annotations().await.unwrap();
        assert_eq!(stored.notes[&key].text, "ask Ann");
        assert_eq!(stored.snoozes[&key], snooze);
    }

    #[test]
    fn a_snooze_may_be_given_in_several_units() {
        let end = snooze_end("1d 2h", Timestamp::UNIX_EPOCH).unwrap();

        assert_eq!(end.as_second(), 26 * 60 * 60);
    }

    #[test]
    fn a_snooze_of_no_sensible_length_is_refused() {
        for duration in [
            "",
            "2",
            "soon",
            "0m",
            "-2h",
            "400d",
            "99999999999999999999h",
        ] {
            assert!(
                snooze_end(duration, Timestamp::now()).is_err(),
                "{duration}"
            );
        }
    }

    #[test]
    fn a_note_past_the_limit_is_refused() {
        let text = "я".repeat(MAX_NOTE_CHARACTERS + 1);

        assert!(note_from(&text, Timestamp::now()).is_err());
    }
}
