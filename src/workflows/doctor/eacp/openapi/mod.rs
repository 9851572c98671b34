//! Learns from an agent's OpenAPI document what no read can show: the bodies of its writes, and the
//! parameters of a list that is too short to try them on.

mod bodies;
mod document;
mod mirrored;
mod parameters;
mod schema;
mod search;
#[cfg(test)]
mod tests;

use indexmap::IndexSet;

use self::{
    bodies::{BodyReading, WRITE_KINDS, WriteKind},
    document::{ApiDocument, Operation},
    schema::Field,
};
pub use self::{mirrored::withdraw_mirrored_keys, search::Search};
use crate::{
    config::Dialect,
    json, text,
    workflows::doctor::{config_advice::Entries, examination::Examination, samples},
};

const TOPIC: &str = "OpenAPI";
const MAX_CHOICES_SHOWN: usize = 8;

/// Reports the search for the document, and suggests the entries that the document calls for.
pub fn check(exam: &mut Examination, search: &Search) {
    match search {
        Search::Found(document) => {
            let location = &document.location;
            exam.ok(
                TOPIC,
                format!("The agent describes its routes at {location}."),
            );

            name_parameters(exam, document);
            check_writes(exam, document);
        }
        Search::NotFound => exam.note(
            TOPIC,
            "No document describes this agent at the usual addresses, so a write follows the \
             shape of what was read.",
        ),
        Search::Hindered(error) => {
            let cause = match error.status() {
                Some(status) => format!("the agent answered HTTP {status}"),
                None => error.message.clone(),
            };
            exam.note(TOPIC, format!("No document could be read: {cause}."));
        }
    }
}

/// Gives the checks of the lists the documented names to try.
fn name_parameters(exam: &mut Examination, document: &ApiDocument) {
    for (_, route) in parameters::LISTS {
        let operations = document.operations("get", route);
        let parameters = operations.iter().flat_map(Operation::query_parameters);
        let names: IndexSet<String> = parameters.map(|field| field.name.to_owned()).collect();

        exam.documented_parameters
            .insert(route.to_owned(), Vec::from_iter(names));
    }
}

/// Suggests the documented names of the lists' parameters. Call this after the lists have been
/// checked, so that a name that was seen to work is preferred.
pub fn suggest_parameters(exam: &mut Examination, search: &Search) {
    let (Search::Found(document), Ok(built_in)) = (search, Dialect::built_in()) else {
        return;
    };
    let dialect = exam.dialect();

    for (resource, route) in parameters::LISTS {
        let readings: Vec<Entries> = document
            .operations("get", route)
            .iter()
            .map(|operation| parameters::entries(resource, operation.query_parameters()))
            .collect();

        for (general_entry, value) in shared_entries(&readings) {
            if parameters::leads_to_next_page(&general_entry)
                && exam.paged_lists.contains(&resource)
            {
                continue;
            }

            let entry = parameters::entry_of(resource, &general_entry);
            let default = built_in.value(&general_entry);

            let current = dialect.value(&entry).or(dialect.value(&general_entry));
            if current == default && default != Some(&value) {
                exam.advice.suggest(&entry, value);
            }
        }
    }
}

fn check_writes(exam: &mut Examination, document: &ApiDocument) {
    let mut chosen = Entries::new();

    for kind in &WRITE_KINDS {
        let readings: Vec<BodyReading> = document
            .operations(kind.method, kind.route)
            .iter()
            .filter_map(|operation| kind.read(&operation.body(kind.media_type)?))
            .collect();
        report_required_fields(exam, kind, &readings);

        let entries: Vec<Entries> = readings.into_iter().map(|body| body.entries).collect();
        for (entry, value) in shared_entries(&entries) {
            // A few entries, such as actor_key, serve several kinds of write.
            let earlier = chosen.entry(entry.clone()).or_insert(value.clone());
            if *earlier != value {
                let title = kind.title;
                let text = format!(
                    "{title} takes {value} where another write takes {earlier}, and {entry} can \
                     name only one. Supply {value} with --field."
                );
                exam.note(TOPIC, text);
            }
        }
    }

    for (entry, value) in chosen {
        exam.advice.suggest(&entry, value);
    }
}

/// An entry holds for every path of its route, so it counts only if all of them call for it.
fn shared_entries(readings: &[Entries]) -> Entries {
    let mut shared = readings.first().cloned().unwrap_or_default();
    shared.retain(|entry, value| readings.iter().all(|other| other.get(entry) == Some(value)));

    shared
}

/// Names the required fields that neither the console nor the configured constants supply.
fn report_required_fields(exam: &mut Examination, kind: &WriteKind, readings: &[BodyReading]) {
    let constants = exam.dialect().value(kind.constants_entry);
    let is_missing = |field: &&Field| constants.and_then(|table| table.get(field.name)).is_none();

    let required = readings.iter().flat_map(|body| &body.unmatched);
    let missing: IndexSet<String> = required.filter(is_missing).map(describe).collect();
    if missing.is_empty() {
        return;
    }

    let count = text::count(missing.len(), "more field");
    let names = Vec::from_iter(missing).join(", ");
    let text = format!(
        "{} requires {count}: {names}. Supply a value in the prompt, with --field, or in the \
         entry {}.",
        kind.title, kind.constants_entry
    );
    exam.note(TOPIC, text);
}

/// A field's name, with its choices if they are a few plain words.
fn describe(field: &Field) -> String {
    let choices: Vec<String> = field
        .schema
        .choices()
        .into_iter()
        .map(json::plain_text)
        .collect();
    let are_words = choices
        .iter()
        .all(|choice| samples::looks_like_name(choice));

    if are_words && (1..=MAX_CHOICES_SHOWN).contains(&choices.len()) {
        format!("{} ({})", field.name, choices.join(" or "))
    } else {
        field.name.to_owned()
    }
}
