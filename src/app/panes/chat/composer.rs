//! The field in which a message is written: its draft, and the earlier messages that Up recalls.

use crate::{
    app::{
        context::Context,
        state::{
            State,
            drafts::{MESSAGE, sent_part},
        },
    },
    model::draft::DraftKey,
    widgets::{Key, TextField},
};

const SENT_KEPT: usize = 100;
/// The part of a draft that waits while a recalled message is edited in its place.
const SET_ASIDE: &str = "set aside";

pub struct Composer {
    pub field: TextField,
    key: DraftKey,
    /// How far back the message in the field is. What was typed stays the draft meanwhile.
    recalled: Option<usize>,
}

impl Composer {
    pub fn new(key: DraftKey, state: &State) -> Self {
        Self {
            field: TextField::lines(state.drafts.get(&key, MESSAGE)),
            key,
            recalled: None,
        }
    }

    /// The stored drafts have been read.
    pub fn restore(&mut self, state: &State) {
        if self.field.text().is_empty() {
            self.field.set_text(state.drafts.get(&self.key, MESSAGE));
        }
    }

    pub fn keep(&mut self, cx: &mut Context) {
        if self.recalled.take().is_some() {
            let both = lines([SET_ASIDE, MESSAGE].map(|part| cx.state.drafts.get(&self.key, part)));
            cx.state.drafts.set(&self.key, SET_ASIDE, both);
        }
        cx.state.drafts.set(&self.key, MESSAGE, self.field.text());
    }

    /// The draft follows a chat that has just been given its id.
    pub fn move_to(&mut self, key: DraftKey, cx: &mut Context) {
        for part in [MESSAGE, SET_ASIDE] {
            cx.state
                .drafts
                .set(&key, part, cx.state.drafts.get(&self.key, part).to_owned());
            cx.state.drafts.set(&self.key, part, String::new());
        }
        self.key = key;
    }

    /// Empties the field, or gives back the draft that a recalled message stood in for.
    pub fn take(&mut self, cx: &mut Context) -> String {
        let text = self.field.text().trim().to_owned();
        remember(&text, cx);
        let rest = self
            .recalled
            .take()
            .map_or("", |_| cx.state.drafts.get(&self.key, MESSAGE));
        self.field.set_text(rest);
        self.take_up_what_was_set_aside(cx);
        text
    }

    fn take_up_what_was_set_aside(&mut self, cx: &mut Context) {
        let waiting = cx.state.drafts.get(&self.key, SET_ASIDE).to_owned();
        self.add(&waiting, true, cx);
        cx.state.drafts.set(&self.key, SET_ASIDE, String::new());
    }

    /// On a line of its own, before or after what the field holds.
    pub fn add(&mut self, text: &str, goes_first: bool, cx: &mut Context) {
        let held = self.field.text();
        let both = if goes_first {
            [text, &held]
        } else {
            [&held, text]
        };
        self.field.set_text(&lines(both));
        self.keep(cx);
    }

    pub fn recall(&mut self, older: bool, cx: &mut Context) {
        if older && !self.field.is_on_first_line() || !older && !self.field.is_on_last_line() {
            self.field.press(if older { Key::Up } else { Key::Down });
            return;
        }
        if !older
            && self.recalled.is_none()
            && !cx.state.drafts.get(&self.key, SET_ASIDE).is_empty()
        {
            self.take(cx);
            return cx.info("Your draft is back. Up recalls what you were editing");
        }
        let mut sent = cx.state.drafts.parts(&DraftKey::sent_messages());
        sent.dedup_by_key(|(_, text)| *text);
        self.recalled = match (self.recalled, older) {
            (back, true) if back.map_or(0, |back| back + 1) < sent.len() => {
                Some(back.map_or(0, |back| back + 1))
            }
            (Some(back), false) => back.checked_sub(1),
            _ => return,
        };
        let earlier = self.recalled.and_then(|back| sent.iter().rev().nth(back));
        self.field
            .set_text(earlier.map_or(cx.state.drafts.get(&self.key, MESSAGE), |(_, text)| text));
    }
}

fn lines(texts: [&str; 2]) -> String {
    texts
        .into_iter()
        .filter(|text| !text.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

fn remember(text: &str, cx: &mut Context) {
    let sent = cx.state.drafts.parts(&DraftKey::sent_messages());
    if text.is_empty() || sent.last().is_some_and(|(_, last)| *last == text) {
        return;
    }
    let dropped: Vec<String> = sent
        .iter()
        .rev()
        .skip(SENT_KEPT - 1)
        .map(|(part, _)| (*part).to_owned())
        .collect();
    cx.state.drafts.set(
        &DraftKey::sent_messages(),
        &sent_part(cx.state.now, sent.len()),
        text.to_owned(),
    );
    dropped.iter().for_each(|part| {
        cx.state
            .drafts
            .set(&DraftKey::sent_messages(), part, String::new())
    });
}
