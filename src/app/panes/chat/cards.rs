//! What the keys do to the selected card.

use super::{
    ChatPane,
    apply::{self, Apply},
};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::{old_picker::Picker, write_prompt::WritePrompt},
        keys::{Action, KeyContext},
        state::State,
        tab::Tab,
    },
    cards::{Card, CardBody, Opening, Suggestion},
    error::{Error, Result},
    model::{case::ActionKind, draft::DraftKey},
    outbox::EntryState,
    store::chats::CardStatus,
    widgets::Line,
};

impl ChatPane {
    pub(super) fn selected_card(&self) -> Option<(&Card, Option<CardStatus>)> {
        let card = self.chat().card(self.chat().selected?)?;
        Some((card, self.chat().verdicts.get(&card.id).copied()))
    }

    /// A rejected change can still be applied, since x may have been a slip.
    pub(super) fn offers_on_card(&self, action: Action) -> bool {
        self.selected_card()
            .is_some_and(|(card, verdict)| match (action, &card.body) {
                (Action::ApplyCard, CardBody::Patch(_)) => verdict != Some(CardStatus::Applied),
                (Action::Open, CardBody::Question(_)) => verdict.is_none(),
                (Action::Open, CardBody::Action(_)) => true,
                (Action::RejectCard, _) => verdict.is_none() && card.reminder().is_some(),
                _ => false,
            })
    }

    pub(super) fn act_on_card(&mut self, action: Action, cx: &mut Context) -> Result<()> {
        let Some((card, verdict)) = self
            .selected_card()
            .map(|(card, verdict)| (card.clone(), verdict))
        else {
            let key = cx.state.keymap.key(KeyContext::Chat, Action::NextPane);
            return Err(Error::failed("No card is selected")
                .with_hint(format!("{key} selects one that is waiting")));
        };
        if self.is_file_busy() {
            return Err(Error::failed("The file is still being written"));
        }
        let is_on_its_way = cx.state.outbox.pending.iter().any(|flight| {
            flight
                .draft
                .as_ref()
                .is_some_and(|(key, _)| *key == DraftKey::card(&card.id))
        });
        if is_on_its_way || self.chat().in_doubt.contains(&card.id) {
            return Err(
                Error::failed("This card's write may have landed").with_hint(format!(
                    "{} opens the outbox, to retry or discard it",
                    cx.state.keymap.outbox()
                )),
            );
        }
        match (&card.body, action) {
            (CardBody::Question(_) | CardBody::Action(_), Action::ApplyCard) => {
                return self.act_on_card(Action::Open, cx);
            }
            (_, _) if !self.offers_on_card(action) => {
                cx.info(
                    verdict.map_or("This card does not take that key".to_owned(), |verdict| {
                        format!("This card has been {}", verdict.name())
                    }),
                );
            }
            (_, Action::RejectCard) => {
                self.chat_mut().judge(&card.id, CardStatus::Rejected, cx);
                cx.info(format!(
                    "Rejected {}. Eva hears of it with your next message",
                    card.reminder().unwrap_or_default()
                ));
            }
            (CardBody::Patch(patch), _) if patch.target.binding().is_none() => {
                self.apply_to_file(card.clone(), None, cx)
            }
            (CardBody::Patch(patch), _) => {
                let prompt = WritePrompt::new(Apply::new(&card.id, patch, cx)?, &cx.state);
                cx.open(prompt);
            }
            (CardBody::Question(question), _) => {
                let picker = Picker::new("Your answer", &question.options)
                    .introduced(vec![Line::plain(&question.question)]);
                self.answering = Some((picker.open(cx), card));
            }
            (CardBody::Action(suggestion), _) => {
                open(suggestion, cx)?;
                self.chat_mut().judge(&card.id, CardStatus::Opened, cx);
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn answer(&mut self, card: &Card, option: usize, cx: &mut Context) {
        let (CardBody::Question(question), effort) = (&card.body, self.effort) else {
            return;
        };
        let (text, chat) = (question.options[option].clone(), self.chat_mut());
        chat.judge(&card.id, CardStatus::Answered, cx);
        match chat.obstacle() {
            None => chat.send(text, effort, cx),
            Some(why) => {
                chat.composer.add(&text, false, cx);
                cx.info(format!("{why}. Your answer is in the field"));
            }
        }
        self.is_writing = true;
    }

    /// A card's write may be settled from the outbox, or by another console.
    pub(super) fn follow_writes(&mut self, state: &State) {
        for chat in &mut self.chats {
            let written = |agent_state| {
                Vec::from_iter(
                    (0..chat.parts.len())
                        .filter_map(|place| chat.card(place))
                        .map(|card| card.id.clone())
                        .filter(|card| apply::has_write(&DraftKey::card(card), agent_state, state)),
                )
            };
            let (done, unknown) = (written(EntryState::Done), written(EntryState::Unknown));
            chat.verdicts
                .extend(done.into_iter().map(|card| (card, CardStatus::Applied)));
            chat.in_doubt = unknown.into_iter().collect();
        }
    }
}

fn open(suggestion: &Suggestion, cx: &mut Context) -> Result<()> {
    let (agent, id) = (
        apply::place_of(&suggestion.agent, &cx.state)?,
        suggestion.subject.clone(),
    );
    if cx.state.agents[agent]
        .info
        .value
        .as_ref()
        .is_some_and(|manifest| manifest.instance_id.clone() != suggestion.agent.instance_id)
    {
        return Err(Error::failed(
            "The agent at this address is another instance now",
        ));
    }
    let (tab, then) = match suggestion.action {
        Opening::ResolveCase => (
            Tab::Cases,
            Some(Broadcast::ActOnCase {
                agent,
                id,
                action: ActionKind::Resolve,
            }),
        ),
        Opening::ResumeCase => (
            Tab::Cases,
            Some(Broadcast::ActOnCase {
                agent,
                id,
                action: ActionKind::Resume,
            }),
        ),
        Opening::OpenCase => (Tab::Cases, Some(Broadcast::ShowCase { agent, id })),
        Opening::OpenSettings => (Tab::Settings, None),
        Opening::OpenEvents => (Tab::Events, None),
    };
    cx.state.current_agent = agent;
    [Broadcast::TabShown(tab)]
        .into_iter()
        .chain(then)
        .for_each(|message| cx.broadcast(message));
    Ok(())
}
