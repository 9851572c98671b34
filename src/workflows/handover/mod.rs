//! Gathers what an operator hands over at the end of a shift. It only reads.
//!
//! Whatever cannot be read is named in the handover, and does not stop it. The field names of these
//! types are the output of `report --json`, so they must not change.

mod cases;
mod writes;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{
    cases::{AnnotatedCase, Cause},
    writes::{WriteGroup, fold as fold_batches},
};
use super::{Services, fleet::AgentSurvey, query::Query};
use crate::{
    error::{Error, ErrorContext, Result},
    net::{Http, Progress},
    outbox::{self, EntryState, OutboxRow},
    store::entries::BODY_RETENTION_DAYS,
    text, time,
};

/// The state of things, and what the operator did, for whoever comes next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Handover {
    pub actor: String,
    pub since: Timestamp,
    pub until: Timestamp,
    /// The names of the agents that the handover covers.
    pub agents: Vec<String>,
    /// What the handover lacks, and why.
    pub gaps: Vec<String>,
    /// The agents that are not ready, worst first.
    pub trouble: Vec<Trouble>,
    /// Every write whose outcome is unknown, however old. `None` if the outbox could not be read.
    pub unknown_writes: Option<Vec<WriteGroup>>,
    /// The other writes since `since`, oldest first. `None` if the outbox could not be read.
    pub writes: Option<Vec<WriteGroup>>,
    /// The open cases that could be read. The largest cause comes first.
    pub open_by_cause: Vec<Cause>,
    /// Whether every agent's queue was read to its end.
    pub is_queue_complete: bool,
    /// The cases with a note or a snooze. `None` if those could not be read.
    pub notes: Option<Vec<AnnotatedCase>>,
}

/// An agent that is not ready.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trouble {
    pub agent: String,
    /// As `fleet --json` names it.
    pub state: String,
    pub error: Option<String>,
}

/// Reads the start of a span: an age such as `8h`, or a time with its offset.
pub fn parse_since(text: &str, now: Timestamp) -> Result<Timestamp> {
    let age_before_now = || now.checked_sub(time::parse_duration(text)?).ok();

    match text.parse().ok().or_else(age_before_now) {
        Some(since) if since < now => Ok(since),
        _ => {
            let error = Error::usage(format!("\"{text}\" is not a time in the past"));
            Err(error.with_hint("Give an age such as 8h or 2d, or a time like 2026-12-25T06:00Z"))
        }
    }
}

/// Composes the handover from the store, and from what is known of the agents.
#[derive(Debug)]
pub struct ComposeHandover {
    pub since: Timestamp,
    pub now: Timestamp,
    /// One for each agent, in the order of the config.
    pub surveys: Vec<AgentSurvey>,
}

impl Query for ComposeHandover {
    type Output = Handover;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Handover> {
        let surveys = &self.surveys;
        let mut handover = Handover {
            actor: services.config.actor.clone(),
            since: self.since,
            until: self.now,
            agents: surveys.iter().map(|agent| agent.name.clone()).collect(),
            gaps: surveys.iter().filter_map(gap_in_queue).collect(),
            trouble: trouble_in(surveys),
            open_by_cause: cases::by_cause(surveys),
            is_queue_complete: surveys.iter().all(|agent| agent.open_cases().is_some()),
            ..Handover::default()
        };

        self.add_writes(&mut handover, services).await;
        self.add_notes(&mut handover, services).await;

        without_secrets(&handover, &services.connections())
    }
}

impl ComposeHandover {
    async fn add_writes(&self, handover: &mut Handover, services: &Services) {
        let mut rows = match services.outbox.list_since(self.since).await {
            Ok(rows) => rows,
            Err(error) => {
                let gap = format!("The outbox could not be read: {}", error.message);
                handover.gaps.push(gap);
                return;
            }
        };
        services.keep_chosen_writes(&mut rows);

        let (unknown, settled): (Vec<OutboxRow>, Vec<OutboxRow>) = rows
            .into_iter()
            .partition(|row| row.entry.state == EntryState::Unknown);
        handover.unknown_writes = Some(unknown.iter().map(WriteGroup::of).collect());
        handover.writes = Some(writes::fold(&settled));

        let retention = SignedDuration::from_hours(24 * BODY_RETENTION_DAYS);
        if self.now.duration_since(self.since) > retention {
            handover.gaps.push(format!(
                "The outbox keeps what a write changed for {BODY_RETENTION_DAYS} days. \
                 Older writes are listed without their values"
            ));
        }
    }

    async fn add_notes(&self, handover: &mut Handover, services: &Services) {
        let annotations = match services.outbox.store.annotations().await {
            Ok(annotations) => annotations,
            Err(error) => {
                let gap = format!("The notes could not be read: {}", error.message);
                handover.gaps.push(gap);
                return;
            }
        };

        let mut notes = Vec::new();
        for (connection, survey) in services.config.agents.iter().zip(&self.surveys) {
            let address = &connection.address;
            notes.extend(cases::annotated(
                &annotations,
                address,
                survey,
                self.since,
                self.now,
            ));
        }

        // A note may hold the token of a connection that this run has not used.
        for note in notes.iter_mut().filter_map(|case| case.note.as_mut()) {
            if services.outbox.require_no_token_in(note).is_err() {
                "(left out, because it holds a token)".clone_into(note);
            }
        }
        handover.notes = Some(notes);
    }
}

fn gap_in_queue(survey: &AgentSurvey) -> Option<String> {
    let (what, error) = match &survey.queue {
        Ok(listing) => ("may be incomplete", listing.incomplete.as_ref()?),
        Err(error) => ("could not be read", error),
    };

    Some(format!(
        "The queue of {} {what}: {}",
        survey.name, error.message
    ))
}

fn trouble_in(surveys: &[AgentSurvey]) -> Vec<Trouble> {
    let mut troubled: Vec<&AgentSurvey> = surveys.iter().collect();
    troubled.retain(|survey| !survey.health.is_ready());
    troubled.sort_by_key(|survey| survey.health.state);

    let describe = |survey: &AgentSurvey| Trouble {
        agent: survey.name.clone(),
        state: survey.health.state.name().to_owned(),
        error: survey.health.error.clone().map(|error| error.message),
    };
    troubled.into_iter().map(describe).collect()
}

/// Goes through JSON, so that no text is missed, whichever field it is in.
fn without_secrets(handover: &Handover, connections: &[&Http]) -> Result<Handover> {
    const FAILURE: &str = "cannot compose the handover";

    let mut json = serde_json::to_value(handover).context(FAILURE)?;
    mask_strings(&mut json, connections);

    serde_json::from_value(json).context(FAILURE)
}

fn mask_strings(json: &mut Value, connections: &[&Http]) {
    match json {
        Value::String(string) => {
            outbox::mask_tokens(string, connections);
            *string = text::without_passwords(string).into_owned();
        }
        Value::Array(items) => {
            for item in items {
                mask_strings(item, connections);
            }
        }
        Value::Object(fields) => {
            for value in fields.values_mut() {
                mask_strings(value, connections);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noon() -> Timestamp {
        "2026-12-25T12:00:00Z".parse().unwrap()
    }

    #[test]
    fn a_span_starts_at_an_age_or_at_a_time() {
        for text in ["8h", "480m", "2026-12-25T07:00+03:00"] {
            let since = parse_since(text, noon()).unwrap();

            assert_eq!(since.to_string(), "2026-12-25T04:00:00Z", "{text}");
        }
    }

    #[test]
    fn a_span_that_does_not_start_in_the_past_is_refused() {
        for text in ["", "8", "0h", "-8h", "2027-01-01T00:00Z", "7000000d"] {
            assert!(parse_since(text, noon()).is_err(), "{text}");
        }
    }
}
