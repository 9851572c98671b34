//! What the operator can do with the selected card: apply, reject, answer or open it.

use super::{
    ChatPane,
    apply::{self, ApplyCardIntent},
    batch_card::OpenBatchCard,
    reply_card,
};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::{picker::Picker, write_prompt::WritePrompt},
        keys::{Action, KeyContext},
        pending::Pending,
        state::State,
        tab::Tab,
    },
    cards::{Card, CardBody, Question, SuggestedAction, Suggestion},
    error::{Error, Result},
    model::{case::ActionKind, draft::DraftKey},
    store::chats::CardStatus,
    widgets::Line,
};

/// A question card whose options the operator has been shown in a picker.
pub struct OpenQuestion {
    card_id: String,
    chosen_option: Pending<String>,
}

impl ChatPane {
    pub(super) fn offers_on_card(&self, action: Action) -> bool {
        let Some(card) = self.current().selected_card() else {
            return false;
        };
        let status = self.current().card_status(card);

        match (action, &card.body) {
            // A rejected change can still be applied, because the rejection may have been a slip.
            (Action::ApplyCard, CardBody::Patch(_)) => status != Some(CardStatus::Applied),
            (Action::ApplyCard | Action::Open, CardBody::CaseActions(_)) => {
                status != Some(CardStatus::Applied)
            }
            (Action::ApplyCard | Action::Open, CardBody::Reply(_)) => true,
            (Action::Open, CardBody::Question(_)) => status.is_none(),
            (Action::Open, CardBody::Action(_) | CardBody::DesignAction(_)) => true,
            (Action::RejectCard, _) => status.is_none() && card.decision_title().is_some(),
            _ => false,
        }
    }

    /// Whether opening the selected card lists its cases, so that some can be unticked.
    pub(super) fn is_on_batch_card(&self) -> bool {
        let card = self.current().selected_card();

        card.is_some_and(|card| matches!(card.body, CardBody::CaseActions(_)))
    }

    pub(super) fn on_card_action(&mut self, action: Action, cx: &mut Context) {
        if let Err(error) = self.try_card_action(action, cx) {
            cx.error(&error);
        }
    }

    fn try_card_action(&mut self, action: Action, cx: &mut Context) -> Result<()> {
        let card = self.card_to_act_on(&cx.state)?.clone();

        // A question or a suggestion has nothing to apply, so the key for applying opens it.
        let action = match (action, &card.body) {
            (
                Action::ApplyCard,
                CardBody::Question(_) | CardBody::Action(_) | CardBody::DesignAction(_),
            ) => Action::Open,
            _ => action,
        };

        if !self.offers_on_card(action) {
            match self.current().card_status(&card) {
                Some(status) => cx.info(format!("This card has been {}", status.name())),
                None => cx.info("That key does nothing on this card"),
            }
        } else if action == Action::RejectCard {
            self.reject_card(&card, cx);
        } else {
            self.accept_card(card, action, cx)?;
        }

        Ok(())
    }

    /// The selected card, or why nothing can be done with it now.
    fn card_to_act_on(&self, state: &State) -> Result<&Card> {
        let Some(card) = self.current().selected_card() else {
            let key = state.keymap.key(KeyContext::Chat, Action::NextPane);
            let hint = format!("{key} selects one that is waiting");
            return Err(Error::failed("No card is selected").with_hint(hint));
        };

        if self.is_writing_file() {
            return Err(Error::failed("The file is still being written"));
        }

        if is_being_sent(card, state) || self.current().unsettled_cards.contains(&card.id) {
            let key = state.keymap.outbox_key();
            let hint = format!("{key} opens the outbox, to retry or discard it");
            return Err(Error::failed("This card's write may have landed").with_hint(hint));
        }

        Ok(card)
    }

    fn reject_card(&mut self, card: &Card, cx: &mut Context) {
        self.current_mut()
            .set_card_status(&card.id, CardStatus::Rejected, cx);

        let title = card.decision_title().unwrap_or_default();
        cx.info(format!(
            "Rejected {title}. Eva is told with your next message"
        ));
    }

    /// Starts what the card proposes.
    fn accept_card(&mut self, card: Card, action: Action, cx: &mut Context) -> Result<()> {
        match &card.body {
            CardBody::Patch(patch) => {
                let is_for_file = patch.target.agent_and_version().is_none();
                if is_for_file {
                    self.apply_to_file(card, None, cx);
                } else {
                    let intent = ApplyCardIntent::new(&card.id, patch, cx)?;
                    cx.open(WritePrompt::new(intent, &cx.state).recalling_first(&patch.summary));
                }
            }
            CardBody::CaseActions(actions) => {
                let open = self
                    .open_batch_card
                    .insert(OpenBatchCard::new(&card.id, actions));

                if action == Action::Open {
                    open.ask_for_ticks(cx);
                } else {
                    open.apply(cx)?;
                }
            }
            CardBody::Reply(reply) => {
                reply_card::fill_field(reply, cx)?;
                self.current_mut()
                    .set_card_status(&card.id, CardStatus::Opened, cx);
            }
            CardBody::Question(question) => {
                self.open_question = Some(OpenQuestion {
                    chosen_option: ask_for_option(question, cx),
                    card_id: card.id,
                });
            }
            CardBody::Action(suggestion) => {
                open_suggestion(suggestion, cx)?;
                self.current_mut()
                    .set_card_status(&card.id, CardStatus::Opened, cx);
            }
            CardBody::DesignAction(step) => {
                let Some(preview) = &mut self.preview else {
                    return Err(Error::failed("This card is for a file")
                        .with_hint("Open that file with `eva-console design`"));
                };

                preview.open_step(step, cx)?;
                self.current_mut()
                    .set_card_status(&card.id, CardStatus::Opened, cx);
            }
            CardBody::Plan(_) | CardBody::Validation(_) | CardBody::Table(_) => {}
        }

        Ok(())
    }

    /// Answers the open question, if this reply is the operator's choice.
    pub(super) fn resolve_question(&mut self, reply: &Broadcast, cx: &mut Context) {
        let Some(question) = &mut self.open_question else {
            return;
        };
        let Some(option) = question.chosen_option.resolve(reply) else {
            return;
        };

        let card_id = question.card_id.clone();
        self.open_question = None;

        self.answer_question(&card_id, option, cx);
    }

    fn answer_question(&mut self, card_id: &str, answer: String, cx: &mut Context) {
        let effort = self.effort;
        let conversation = self.current_mut();
        conversation.set_card_status(card_id, CardStatus::Answered, cx);

        match conversation.send_obstacle() {
            None => conversation.start_turn(answer, effort, cx),
            Some(obstacle) => {
                conversation.composer.append(&answer, cx);

                let message = obstacle.message(cx.state.keymap);
                cx.info(format!("{message}. Your answer is in the field"));
            }
        }

        self.is_composer_focused = true;
    }

    pub(super) fn update_cards_from_outbox(&mut self, state: &State) {
        for conversation in &mut self.conversations {
            conversation.update_cards_from_outbox(state);
        }
    }
}

/// Whether this console has sent the card's write, and has no result yet.
fn is_being_sent(card: &Card, state: &State) -> bool {
    let card_key = DraftKey::card(&card.id);

    state
        .outbox
        .pending
        .iter()
        .filter_map(|write| write.draft.as_ref())
        .any(|(draft_key, _)| *draft_key == card_key)
}

fn ask_for_option(question: &Question, cx: &mut Context) -> Pending<String> {
    let options = question.options.iter();
    let choices = options.map(|option| (option, option.clone()));

    Picker::new("Your answer", choices)
        .with_intro(vec![Line::plain(&question.question)])
        .open(cx)
}

/// Goes to the tab, the case or the prompt that the card suggests. Nothing is sent.
fn open_suggestion(suggestion: &Suggestion, cx: &mut Context) -> Result<()> {
    let agent = apply::find_agent(&suggestion.agent, &cx.state)?;
    if let Some(info) = &cx.state.agents[agent].info.value
        && info.instance_id != suggestion.agent.instance_id
    {
        return Err(Error::failed(
            "The agent at this address is another instance now",
        ));
    }

    let tab = match suggestion.action {
        SuggestedAction::ResolveCase | SuggestedAction::ResumeCase | SuggestedAction::OpenCase => {
            Tab::Cases
        }
        SuggestedAction::OpenSettings => Tab::Settings,
        SuggestedAction::OpenEvents => Tab::Events,
    };
    cx.state.follow_agent(agent);
    cx.broadcast(Broadcast::TabShown(tab));

    let id = suggestion.subject.clone();
    let act_on_case = |action| Broadcast::ActOnCase {
        agent,
        id: id.clone(),
        action,
        reason: suggestion.why.clone(),
    };
    match suggestion.action {
        SuggestedAction::ResolveCase => cx.broadcast(act_on_case(ActionKind::Resolve)),
        SuggestedAction::ResumeCase => cx.broadcast(act_on_case(ActionKind::Resume)),
        SuggestedAction::OpenCase => cx.broadcast(Broadcast::ShowCase { agent, id }),
        SuggestedAction::OpenSettings | SuggestedAction::OpenEvents => {}
    }

    Ok(())
}
