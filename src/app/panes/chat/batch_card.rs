//! Applies a card for many cases. Those that the operator leaves ticked go to a batch's prompt.

use super::{ChatPane, apply};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::{
            picker::{Choice, Picker},
            write_prompt::WritePrompt,
        },
        keys::{Action, KeyContext},
        panes::cases::batch::{BatchIntent, CaseSet, ReadingDialog, needs_reading},
        pending::Pending,
        state::{State, drafts::ANSWER},
    },
    cards::CaseActions,
    error::{Error, Result},
    model::draft::DraftKey,
    outbox,
    widgets::{Line, table::Column},
};

/// A card for many cases that is on its way to the prompt.
pub struct OpenBatchCard {
    id: String,
    card: CaseActions,
    /// The ids of the cases that the operator leaves ticked.
    ticking: Pending<Vec<String>>,
    /// The cases in full, if the queue has only their summaries.
    reading: Pending<CaseSet>,
}

impl OpenBatchCard {
    pub fn new(id: &str, card: &CaseActions) -> Self {
        Self {
            id: id.to_owned(),
            card: card.clone(),
            ticking: Pending::default(),
            reading: Pending::default(),
        }
    }

    /// Lists the cases with a tick each. Confirming the list applies the card.
    pub fn ask_for_ticks(&mut self, cx: &mut Context) {
        let choices = self.card.cases.iter().map(|case| {
            let details = format!("{}  {}  {}", case.label, case.effect, case.title);

            Choice {
                cells: vec![details],
                value: case.id.clone(),
            }
        });

        let keymap = cx.state.keymap;
        let tick = keymap.key(KeyContext::Choice, Action::ToggleTick);
        let confirm = keymap.key(KeyContext::Choice, Action::Confirm);
        let intro = format!("{tick} unticks a case. {confirm} continues to the reason.");

        let unticked_ids = self.unticked_ids(&cx.state);
        let columns = vec![Column::flexible("")];
        self.ticking = Picker::table(self.card.title(), columns, choices.collect())
            .with_intro(vec![Line::muted(intro)])
            .open_to_untick(|id| !unticked_ids.contains(id), cx);
    }

    /// Opens the prompt, after reading the cases of which the queue says too little.
    pub fn apply(&mut self, cx: &mut Context) -> Result<()> {
        let agent = apply::find_agent(&self.card.agent, &cx.state)?;
        let agent_state = &cx.state.agents[agent];
        outbox::require_writable(&agent_state.connection)?;

        if agent_state.queue.value.is_none() {
            let message = format!("The queue of {} has not been read yet", agent_state.name());
            return Err(Error::failed(message));
        }

        let set = CaseSet::of_card(&self.card, agent, &cx.state);
        let kind = self.card.action.kind();
        if set.cases.iter().any(|row| needs_reading(&row.case, kind)) {
            self.reading = ReadingDialog::open(set, kind, cx);
            return Ok(());
        }

        self.open_prompt(&set, cx)
    }

    fn open_prompt(&self, set: &CaseSet, cx: &mut Context) -> Result<()> {
        let unticked_ids = self.unticked_ids(&cx.state);
        let intent = BatchIntent::of_card(&self.id, &self.card, set, &unticked_ids)?;

        cx.open(WritePrompt::new(intent, &cx.state).recalling_first(&self.card.reason));
        Ok(())
    }

    /// They are part of the card's draft, so they outlast the prompt and a restart.
    fn unticked_ids(&self, state: &State) -> Vec<String> {
        let stored = state.drafts.get(&DraftKey::card(&self.id), ANSWER);

        serde_json::from_str(stored).unwrap_or_default()
    }

    fn on_ticked(&mut self, ticked_ids: &[String], cx: &mut Context) -> Result<()> {
        let all_ids = self.card.cases.iter().map(|case| &case.id);
        let unticked_ids: Vec<&String> = all_ids.filter(|id| !ticked_ids.contains(id)).collect();

        let stored = serde_json::to_string(&unticked_ids).unwrap_or_default();
        cx.state
            .drafts
            .set(&DraftKey::card(&self.id), ANSWER, stored);

        if ticked_ids.is_empty() {
            return Err(Error::failed("No case is ticked, so nothing is applied"));
        }
        self.apply(cx)
    }
}

impl ChatPane {
    /// Goes on with the open card, if this reply brings its ticks or its cases.
    pub(super) fn resolve_batch_card(&mut self, reply: &Broadcast, cx: &mut Context) {
        let Some(open) = &mut self.open_batch_card else {
            return;
        };

        let result = if let Some(ticked_ids) = open.ticking.resolve(reply) {
            open.on_ticked(&ticked_ids, cx)
        } else if let Some(set) = open.reading.resolve(reply) {
            open.open_prompt(&set, cx)
        } else {
            return;
        };

        if let Err(error) = result {
            cx.error(&error);
        }
    }
}
