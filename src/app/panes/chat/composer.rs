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
/// The part of the draft that holds the message which waits for the end of a turn.
const QUEUED: &str = "queued";

/// The message field of one chat.
pub struct Composer {
    pub field: TextField,
    draft_key: DraftKey,
    /// While the field shows a recalled message, the draft still holds what was typed.
    recall: Recall,
    /// The chat's last message, while the field holds an edit of it.
    pub edited_message: Option<String>,
    /// The message that waits for the end of the running turn. Empty if there is none.
    queued: String,
}

impl Composer {
    pub fn new(draft_key: DraftKey, state: &State) -> Self {
        Self {
            field: TextField::lines(state.drafts.get(&draft_key, MESSAGE)),
            draft_key,
            recall: Recall::default(),
            edited_message: None,
            queued: String::new(),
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

        for part in [MESSAGE, SET_ASIDE, QUEUED] {
            let text = drafts.get(&self.draft_key, part).to_owned();
            drafts.set(&new_key, part, text);
            drafts.set(&self.draft_key, part, String::new());
        }

        self.draft_key = new_key;
    }

    /// Deletes the draft, because its chat has been deleted.
    pub fn discard_draft(&self, cx: &mut Context) {
        for part in [MESSAGE, SET_ASIDE, QUEUED] {
            cx.state.drafts.discard(&self.draft_key, part);
        }
    }

    /// Removes the message from the field, and remembers it for recall.
    pub fn take_message(&mut self, cx: &mut Context) -> String {
        let message = self.field.text().trim().to_owned();
        remember_message(&message, cx);
        self.clear_field(cx);

        message
    }

    /// If a recalled or edited message had displaced a draft, that draft returns to the field.
    fn clear_field(&mut self, cx: &mut Context) {
        self.edited_message = None;

        if self.recall.is_active() {
            self.recall.finish();

            let draft = cx.state.drafts.get(&self.draft_key, MESSAGE);
            self.field.set_text(draft);
        } else {
            self.field.set_text("");
        }
        self.restore_set_aside_draft(cx);
    }

    /// Puts the chat's last message into the field. What was typed there is set aside.
    pub fn start_editing(&mut self, message: &str, cx: &mut Context) {
        let drafts = &mut cx.state.drafts;
        let key = &self.draft_key;

        let typed = if self.recall.is_active() {
            drafts.get(key, MESSAGE).to_owned()
        } else {
            self.field.text()
        };
        let set_aside = join_lines(drafts.get(key, SET_ASIDE), &typed);
        drafts.set(key, SET_ASIDE, set_aside);

        self.recall.finish();
        self.field.set_text(message);
        self.save_draft(cx);
        self.edited_message = Some(message.to_owned());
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
        } else if direction == Direction::Older && !self.queued.is_empty() {
            self.unqueue(cx);
        } else {
            let earlier = remembered_messages(&cx.state.drafts);
            self.recall.step(direction, &mut self.field, &earlier);
        }
    }

    fn is_editing_recalled_message(&self, state: &State) -> bool {
        let set_aside = state.drafts.get(&self.draft_key, SET_ASIDE);
        let has_displaced_draft = !set_aside.is_empty() || self.edited_message.is_some();

        !self.recall.is_active() && has_displaced_draft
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

// The queued message.
impl Composer {
    pub fn queued(&self) -> &str {
        &self.queued
    }

    /// Moves the field's text to the end of the queued message.
    pub fn queue_message(&mut self, cx: &mut Context) {
        let queued = join_lines(&self.queued, self.field.text().trim());

        self.set_queued(queued, cx);
        self.clear_field(cx);
    }

    /// Removes the queued message to send it, and remembers it for recall.
    pub fn take_queued(&mut self, cx: &mut Context) -> String {
        let message = self.queued.clone();
        remember_message(&message, cx);
        self.set_queued(String::new(), cx);

        message
    }

    /// Puts the queued message back into the field.
    pub fn unqueue(&mut self, cx: &mut Context) {
        if self.queued.is_empty() {
            return;
        }

        let message = self.queued.clone();
        self.prepend(&message, cx);
        self.set_queued(String::new(), cx);
    }

    /// Puts a message that an earlier run left queued into the field, so that it is sent only if
    /// the operator sends it.
    pub fn recover_queued(&mut self, cx: &mut Context) {
        let left_over = cx.state.drafts.get(&self.draft_key, QUEUED).to_owned();

        if self.queued.is_empty() && !left_over.is_empty() {
            self.prepend(&left_over, cx);
            cx.state.drafts.discard(&self.draft_key, QUEUED);
        }
    }

    fn set_queued(&mut self, message: String, cx: &mut Context) {
        cx.state
            .drafts
            .set(&self.draft_key, QUEUED, message.clone());
        self.queued = message;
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
