//! The search for messages, which goes from one match to the next through the listed threads.

use serde_json::json;

use super::HallPane;
use crate::{
    app::{components::search_bar::SearchBar, context::Context, keys::Action},
    clients::hall::HallMessage,
    workflows::filter::{FilterQuery, Searched},
};

/// A message's place in the list. Places compare from top to bottom.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct MessagePlace {
    row: usize,
    /// `None` stands before the thread's first message.
    position: Option<usize>,
}

impl HallPane {
    /// What is highlighted and stepped through: the search, or else the filter.
    pub(super) fn sought(&self) -> &FilterQuery {
        if self.search.is_in_use() {
            &self.search.query
        } else {
            &self.list.filter.query
        }
    }

    /// Whether there are matches to step through. The filter has them only inside a thread, because
    /// in the list the key for the next match creates a task.
    pub(super) fn is_stepping(&self) -> bool {
        self.search.is_in_use() || (self.list.is_detail_focused && self.filter_match.is_some())
    }

    /// Finds the selected thread's newest message that has the filter's words.
    pub(super) fn find_filter_match(&mut self) {
        let query = &self.list.filter.query;
        let has_words = |message: &HallMessage| {
            !query.highlights(&message.text).is_empty() && is_match(query, message)
        };

        self.filter_match = match self.selected() {
            Some(item) if !query.is_empty() => item.thread.messages.iter().rposition(has_words),
            _ => None,
        };
    }

    pub(super) fn on_action_in_search_field(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Confirm => self.confirm_search(cx),
            Action::Back => self.search = SearchBar::default(),
            _ => {}
        }
    }

    /// Closes the field, and goes to the first match from the start of the selected thread.
    fn confirm_search(&mut self, cx: &mut Context) {
        let has_query = self.search.confirm();
        if !has_query {
            return;
        }

        let start = MessagePlace {
            row: self.selected_row,
            position: None,
        };
        self.go_to_match_after(start, cx);
    }

    pub(super) fn go_to_next_match(&mut self, cx: &mut Context) {
        self.go_to_match_after(self.current_place(), cx);
    }

    pub(super) fn go_to_previous_match(&mut self, cx: &mut Context) {
        let here = self.current_place();
        let matches = self.matches(cx);

        let earlier = matches.iter().rposition(|place| *place < here);
        let last = matches.len().saturating_sub(1);
        self.go_to_match(&matches, earlier.unwrap_or(last), cx);
    }

    fn go_to_match_after(&mut self, start: MessagePlace, cx: &mut Context) {
        let matches = self.matches(cx);

        let later = matches.iter().position(|place| *place > start);
        self.go_to_match(&matches, later.unwrap_or(0), cx);
    }

    fn go_to_match(&mut self, matches: &[MessagePlace], index: usize, cx: &mut Context) {
        let Some(place) = matches.get(index) else {
            cx.info("No message matches in the threads that are listed");
            return;
        };

        if place.row != self.selected_row {
            self.select(place.row, cx);
        }
        self.choose_position(place.position);

        cx.info(format!("Match {} of {}", index + 1, matches.len()));
    }

    fn current_place(&self) -> MessagePlace {
        MessagePlace {
            row: self.selected_row,
            position: self.chosen_position(),
        }
    }

    fn matches(&self, cx: &Context) -> Vec<MessagePlace> {
        let mut query = self.sought().clone();
        query.set_now(cx.state.now);

        let mut matches = Vec::new();
        for (row, item) in self.rows.iter().enumerate() {
            for (position, message) in item.thread.messages.iter().enumerate() {
                if is_match(&query, message) {
                    let position = Some(position);
                    matches.push(MessagePlace { row, position });
                }
            }
        }

        matches
    }
}

fn is_match(query: &FilterQuery, message: &HallMessage) -> bool {
    // On the screen, a phrase is not interrupted by the marks of emphasis and code.
    let as_shown = message.text.replace(['*', '`'], "");
    let json = json!({"from": message.author_name, "text": [message.text, as_shown]}).to_string();

    query.matches_record(Searched {
        created: message.time,
        ..Searched::new(&json, &[])
    })
}
