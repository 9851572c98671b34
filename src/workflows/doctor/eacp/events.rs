//! Checks an EACP agent's events: their fields, their masking mark, and the history's parameters.

use serde_json::Value;

use super::{
    check_announced,
    lists::{List, param, texts_at},
    paging,
    parameters::{Role, first_that_works},
    stream,
};
use crate::{
    clients::{
        AgentBackend,
        eacp::{Agent, Manifest},
    },
    json,
    model::{event::EventRecord, list::ListKind},
    workflows::doctor::{examination::Examination, shapes},
};

const TOPIC: &str = "events";
const AFTER_ENTRY: &str = "events_after_param";

pub async fn check(exam: &mut Examination<'_>, agent: &Agent, manifest: &Manifest) {
    let mut newest_sequence = None;
    if check_announced(exam, manifest, "event_history") {
        newest_sequence = check_history(exam, agent).await;
    }

    if check_announced(exam, manifest, "event_stream") {
        stream::check(exam, agent, newest_sequence).await;
    }
}

/// Returns the highest sequence number that could be read.
async fn check_history(exam: &mut Examination<'_>, agent: &Agent) -> Option<u64> {
    let list = List::read(exam, agent, TOPIC, ListKind::Events { after: 0 }).await?;
    check_fields(exam, TOPIC, list.records());
    if list.records().is_empty() {
        return None;
    }

    let pointer = check_sequence(exam, TOPIC, list.records())?;
    let sequences = sequences_at(list.records(), &pointer);
    check_after_parameter(exam, &list, &pointer, &sequences).await;

    // A history is read by its numbers, unless it comes newest first.
    if sequences.first() > sequences.last() {
        paging::check(exam, &list).await;
    } else {
        paging::check_page_size(exam, &list).await;
        exam.paged_lists.push(list.first.resource);
    }

    let latest = agent.latest_events(1).await.unwrap_or_default();
    let latest = latest.iter().filter_map(EventRecord::sequence);
    latest.chain(sequences).max()
}

/// Returns where an event has its number.
pub fn check_sequence(exam: &mut Examination, topic: &str, events: &[Value]) -> Option<String> {
    exam.check_field(topic, events, &shapes::EVENT_SEQUENCE)
}

/// Checks the fields other than the number, and names the masking mark.
pub fn check_fields(exam: &mut Examination, topic: &str, events: &[Value]) {
    let fields = exam.check_fields(topic, events, shapes::EVENT);
    let Some(mark) = fields.trusted_pointer("event_masked") else {
        return;
    };

    exam.key_fields.masking_mark = Some(mark.to_owned());

    let is_masked = |event: &Value| json::lookup(event, mark) == Some(&Value::Bool(true));
    let finding = format!("The masking mark is {mark}: an event is shown only if that is true.");

    if events.iter().any(is_masked) {
        exam.ok(topic, finding);
    } else {
        exam.miss(topic, format!("{finding} It is true for no sample."));
    }
}

fn sequences_at(events: &[Value], pointer: &str) -> Vec<u64> {
    let texts = texts_at(events, pointer);
    texts.iter().filter_map(|text| text.parse().ok()).collect()
}

/// Asks for the events after one in the middle of the page. The next must come, and no older one.
async fn check_after_parameter(
    exam: &mut Examination<'_>,
    list: &List<'_>,
    pointer: &str,
    sequences: &[u64],
) {
    let mut sorted = sequences.to_vec();
    sorted.sort_unstable();
    sorted.dedup();

    if sorted.len() < 2 {
        return;
    }
    let middle = sorted.len() / 2;
    let after = sorted[middle];
    let next = sorted.get(middle + 1);

    let is_obeyed = |name: String| async move {
        let page = list.ask(vec![param(&name, after)]).await.ok()?;
        let answer = sequences_at(&page.records, pointer);
        let has_older = answer.iter().any(|number| *number < after);

        (!has_older && next.is_none_or(|next| answer.contains(next))).then_some(name)
    };

    let configured = &exam.dialect().events.after_param;
    if is_obeyed(configured.clone()).await.is_some() {
        return;
    }

    // With no later event, a parameter that merely empties the list would pass too.
    let names = match next {
        Some(_) => Role::EventsAfter.names(exam, list),
        None => Vec::new(),
    };
    let Some(name) = first_that_works(names, is_obeyed).await else {
        let symptom = "The agent sends old events when it is asked only for newer ones.";
        return exam.miss_ignored_parameter(TOPIC, symptom, AFTER_ENTRY);
    };

    let finding = format!("The agent is asked for newer events with {name}, not {configured}.");
    exam.miss(TOPIC, finding);
    exam.advice.suggest(AFTER_ENTRY, name);
}
