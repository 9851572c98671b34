//! A batch that applies one of Eva's cards.
//!
//! The card names its cases and their versions. The queue supplies the cases themselves, and one
//! that is no longer at the card's version is skipped.

use std::sync::Arc;

use super::{BatchIntent, CaseSet};
use crate::{
    app::{panes::cases::queue::AgentCase, state::State},
    cards::{CaseActions, ProposedCase},
    error::{Error, Result},
    json,
    model::{
        case::{Case, ChosenAction},
        draft::DraftKey,
        ids::AgentId,
    },
    workflows::{case_proposal, decision::Decision},
};

impl CaseSet {
    /// The card's cases as the agent's queue has them now, in the card's order.
    pub fn of_card(card: &CaseActions, agent: AgentId, state: &State) -> Self {
        let cases = card.cases.iter().map(|proposed| {
            let case = match state.agents[agent].queued_case(&proposed.id) {
                Some(queued) => queued.clone(),
                None => Arc::new(closed_case(proposed, card)),
            };

            AgentCase { agent, case }
        });

        Self {
            cases: cases.collect(),
            ..Self::default()
        }
    }
}

/// Stands for a case that has left the queue, so that the prompt can name it.
fn closed_case(proposed: &ProposedCase, card: &CaseActions) -> Case {
    Case {
        id: proposed.id.clone(),
        label: proposed.label.clone(),
        version: Some(proposed.version.clone()),
        instance_id: card.agent.instance_id.clone(),
        is_open: false,
        ..Case::default()
    }
}

impl BatchIntent {
    /// `set` comes from [`CaseSet::of_card`]. Fails if the card fits none of its ticked cases.
    pub fn of_card(
        card_id: &str,
        card: &CaseActions,
        set: &CaseSet,
        unticked_ids: &[String],
    ) -> Result<Self> {
        let mut actions = Vec::new();
        for (proposed, row) in card.cases.iter().zip(&set.cases) {
            if unticked_ids.contains(&proposed.id) {
                actions.push(Err("you unticked it".to_owned()));
            } else {
                actions.push(action_for(card, proposed, &row.case));
            }
        }

        let first_fit = set.cases.iter().zip(&actions).find_map(|(row, action)| {
            let action = action.clone().ok()?;
            Some(Decision::new(action, row.agent, row.case.clone()))
        });
        let Some(decision) = first_fit else {
            return Err(nothing_left_error(card, &actions));
        };

        let mut batch = Self::new(set, decision);
        batch.title = card.title();
        batch.draft_key = DraftKey::card(card_id);
        batch.is_from_card = true;

        // A correction may change different fields in each case, so each has its own action.
        for (member, action) in batch.members.iter_mut().zip(actions) {
            member.action = action;
            member.is_unticked = unticked_ids.contains(&member.marked.case.id);
        }

        Ok(batch)
    }
}

/// What to send to the case, or why it is skipped.
fn action_for(
    card: &CaseActions,
    proposed: &ProposedCase,
    case: &Case,
) -> Result<ChosenAction, String> {
    if case.instance_id != card.agent.instance_id {
        return Err("its agent is another instance now".to_owned());
    }
    if case.version.as_ref() != Some(&proposed.version) {
        let version = json::plain_text(&proposed.version);
        return Err(format!(
            "it has changed since the card's version, {version}"
        ));
    }

    case_proposal::check(&card.action, case).map(|checked| checked.action)
}

fn nothing_left_error(card: &CaseActions, actions: &[Result<ChosenAction, String>]) -> Error {
    let mut message = "None of this card's cases can be sent".to_owned();
    if let (Some(first), Some(Err(why))) = (card.cases.first(), actions.first()) {
        message += &format!(". {}: {why}", first.label);
    }

    Error::failed(message).with_hint("Reject the card, and ask Eva again")
}
