//! The field in which a message is written, with its draft and the recall of earlier messages.

use crate::{
    app::{
        components::recall::{self, Direction, Recall},
        context::Context,
        keys::{Action, KeyContext},
        state::{
            State,
            drafts::{Drafts, MESSAGE, sent_message_part},
        },
    },
    model::draft::DraftKey,
    widgets::{Motion, TextField},
};

const MOST_REMEMBERED_MESSAGES: usize = 100;
/// The part of the draft that holds the unsent message while a recalled message is being edited.
const SET_ASIDE: &str = "set aside";

/// The message field of one chat.
pub struct Composer {
    pub field: TextField,
    draft_key: DraftKey,
    /// While the field shows a recalled message, the draft still holds what was typed.
    recall: Recall,
}

impl Composer {
    pub fn new(draft_key: DraftKey, state: &State) -> Self {
        Self {
            field: TextField::lines(state.drafts.get(&draft_key, MESSAGE)),
            draft_key,
            recall: Recall::default(),
        }
    }

    pub fn is_blank(&self) -> bool {
        self.field.text().trim().is_empty()
    }

    /// Shows the stored draft, unless the operator has already typed something.
    pub fn restore_draft(&mut self, state: &State) {
        if self.field.text().is_empty() {
            let draft = state.drafts.get(&self.draft_key, MESSAGE);
            self.field.set_text(draft);
        }
    }

    /// Stores the field's text as the draft. If that text is a recalled message that has just been
    /// edited, the draft that it replaces is set aside.
    pub fn save_draft(&mut self, cx: &mut Context) {
        let drafts = &mut cx.state.drafts;
        let key = &self.draft_key;

        if self.recall.is_active() {
            self.recall.finish();

            let set_aside = join_lines(drafts.get(key, SET_ASIDE), drafts.get(key, MESSAGE));
            drafts.set(key, SET_ASIDE, set_aside);
        }

        drafts.set(key, MESSAGE, self.field.text());
    }

    /// Moves the draft to a new key, because its chat has just been given an id.
    pub fn move_draft_to(&mut self, new_key: DraftKey, cx: &mut Context) {
        let drafts = &mut cx.state.drafts;

        for part in [MESSAGE, SET_ASIDE] {
            let text = drafts.get(&self.draft_key, part).to_owned();
            drafts.set(&new_key, part, text);
            drafts.set(&self.draft_key, part, String::new());
        }

        self.draft_key = new_key;
    }

    /// Removes the message from the field, and remembers it for recall. If a recalled message had
    /// displaced a draft, that draft returns to the field.
    pub fn take_message(&mut self, cx: &mut Context) -> String {
        let message = self.field.text().trim().to_owned();
        remember_message(&message, cx);

        if self.recall.is_active() {
            self.recall.finish();

            let draft = cx.state.drafts.get(&self.draft_key, MESSAGE);
            self.field.set_text(draft);
        } else {
            self.field.set_text("");
        }
        self.restore_set_aside_draft(cx);

        message
    }

    fn restore_set_aside_draft(&mut self, cx: &mut Context) {
        let set_aside = cx.state.drafts.get(&self.draft_key, SET_ASIDE).to_owned();
        self.prepend(&set_aside, cx);

        let drafts = &mut cx.state.drafts;
        drafts.set(&self.draft_key, SET_ASIDE, String::new());
    }

    /// Adds the text on a new line above what the field holds.
    pub fn prepend(&mut self, text: &str, cx: &mut Context) {
        let joined = join_lines(text, &self.field.text());

        self.field.set_text(&joined);
        self.save_draft(cx);
    }

    /// Adds the text on a new line below what the field holds.
    pub fn append(&mut self, text: &str, cx: &mut Context) {
        let joined = join_lines(&self.field.text(), text);

        self.field.set_text(&joined);
        self.save_draft(cx);
    }

    /// Recalls an older or a newer message. Inside a text of several lines, it moves the cursor.
    pub fn recall(&mut self, direction: Direction, cx: &mut Context) {
        let has_moved_cursor = recall::move_cursor(direction, &mut self.field);
        if has_moved_cursor {
            return;
        }

        if direction == Direction::Newer && self.is_editing_recalled_message(&cx.state) {
            self.return_to_draft(cx);
        } else {
            let earlier = remembered_messages(&cx.state.drafts);
            self.recall.step(direction, &mut self.field, &earlier);
        }
    }

    fn is_editing_recalled_message(&self, state: &State) -> bool {
        let set_aside = state.drafts.get(&self.draft_key, SET_ASIDE);

        !self.recall.is_active() && !set_aside.is_empty()
    }

    /// Brings back the draft that was set aside. The edited message can be recalled again.
    fn return_to_draft(&mut self, cx: &mut Context) {
        self.take_message(cx);

        let keymap = cx.state.keymap;
        let key = keymap.key(KeyContext::ChatMessage, Action::Move(Motion::Up));
        cx.info(format!(
            "Your draft is back. {key} recalls what you were editing"
        ));
    }
}

/// Puts a line break between the two texts, unless one of them is empty.
fn join_lines(first: &str, second: &str) -> String {
    if first.is_empty() || second.is_empty() {
        format!("{first}{second}")
    } else {
        format!("{first}\n{second}")
    }
}

/// The messages that can be recalled, newest first.
fn remembered_messages(drafts: &Drafts) -> Vec<&str> {
    let oldest_first = drafts.parts(&DraftKey::sent_messages());

    let mut messages: Vec<&str> = oldest_first.iter().rev().map(|(_, text)| *text).collect();
    messages.dedup();

    messages
}

/// Stores a message for recall, and forgets the oldest ones beyond the limit. The messages are the
/// parts of one draft, named so that they sort oldest first.
fn remember_message(message: &str, cx: &mut Context) {
    let key = DraftKey::sent_messages();
    let drafts = &mut cx.state.drafts;
    let remembered = drafts.parts(&key);

    let is_repeat = remembered.last().is_some_and(|(_, last)| *last == message);
    if message.is_empty() || is_repeat {
        return;
    }

    let last_part = remembered.last().map(|(part, _)| *part);
    let new_part = sent_message_part(last_part, cx.state.now);
    let surplus_parts: Vec<String> = remembered
        .iter()
        .rev()
        .skip(MOST_REMEMBERED_MESSAGES - 1)
        .map(|(part, _)| (*part).to_owned())
        .collect();

    drafts.set(&key, &new_part, message.to_owned());
    for part in surplus_parts {
        drafts.set(&key, &part, String::new());
    }
}
