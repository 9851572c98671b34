//! What became of each case of a card for many cases, for the model and for the operator.
//!
//! The outbox is the source, so the account is right after a crash, and whichever console wrote.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::transcript::Part;
use crate::{
    cards::{CardBody, CaseActions},
    error::Result,
    model::write::WriteTarget,
    outbox::EntryState,
    store::{Store, card_writes::CardWrite},
    text,
};

const NOT_WRITTEN: &str = "Left out, because the operator unticked them or stopped the batch, or \
    because they had changed";

/// A sentence for each outcome, with the ids of its cases. `writes` are ordered oldest first.
pub fn describe(card: &CaseActions, writes: &[CardWrite]) -> String {
    let mut ids_by_outcome = IndexMap::<String, Vec<&str>>::new();

    for case in &card.cases {
        let target = WriteTarget::Case(case.id.clone()).to_string();

        // A later write of the same action replaces one that failed.
        let states_by_action: IndexMap<&str, EntryState> = writes
            .iter()
            .filter(|write| write.target == target)
            .map(|write| (write.action.as_str(), write.state))
            .collect();

        let mut outcomes: Vec<String> = states_by_action
            .into_iter()
            .map(|(action, state)| format!("\"{action}\" {}", outcome_words(state)))
            .collect();
        if outcomes.is_empty() {
            outcomes.push(NOT_WRITTEN.to_owned());
        }

        for outcome in outcomes {
            ids_by_outcome.entry(outcome).or_default().push(&case.id);
        }
    }

    let sentences: Vec<String> = ids_by_outcome
        .iter()
        .map(|(outcome, ids)| format!("{outcome} ({}): {}.", ids.len(), ids.join(", ")))
        .collect();

    text::safe(&sentences.join(" ")).into_owned()
}

/// The targets of each batch card's done writes, by the card's id.
pub async fn written_targets(
    parts: &[Part],
    store: &Store,
) -> Result<HashMap<String, HashSet<String>>> {
    let mut targets_by_card = HashMap::new();

    for card in parts.iter().filter_map(Part::as_card) {
        if !matches!(card.body, CardBody::CaseActions(_)) {
            continue;
        }

        let writes = store.card_writes(card.id.clone()).await?;
        let targets = writes
            .into_iter()
            .filter(|write| write.state == EntryState::Done)
            .map(|write| write.target);
        targets_by_card.insert(card.id.clone(), targets.collect());
    }

    Ok(targets_by_card)
}

fn outcome_words(state: EntryState) -> &'static str {
    match state {
        EntryState::Done => "was accepted",
        EntryState::Refused => "was refused, or the case had changed",
        EntryState::NotSent => "could not be sent",
        EntryState::Unknown | EntryState::Discarded => "may or may not have landed",
    }
}
