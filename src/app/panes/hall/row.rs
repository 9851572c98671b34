//! What a thread's row in the list says.

use serde::Serialize;

use crate::{
    app::state::{State, drafts::TEXT},
    model::{draft::DraftKey, write::WriteTarget},
    text,
    widgets::{Line, Role, markdown},
    workflows::hall::{InboxThread, actions::HallAction},
};

/// A name may take a fifth of the list's width, and at least this.
const MIN_NAME_WIDTH: usize = 16;
/// No screen shows more of a subject than this.
const MAX_SUBJECT_WIDTH: usize = 600;
/// The filter looks at no more of a subject than this.
const MOST_SUBJECT_WORDS: usize = 100;

/// The words of a row. The filter knows them by these names.
#[derive(Serialize)]
pub struct Row<'a> {
    #[serde(rename = "move")]
    pub next_move: &'a str,
    /// The word "draft", if something was typed for the thread and not sent.
    draft: Option<&'static str>,
    /// Who asks, or "to" and the name of whom this account asks.
    with: String,
    subject: String,
    /// The subject as it was written, with its line breaks.
    #[serde(skip)]
    markdown: &'a str,
}

impl<'a> Row<'a> {
    pub fn of(item: &'a InboxThread, account_id: &str, state: &State) -> Self {
        let thread = &item.thread;
        let with = if thread.requester == account_id {
            format!("to {}", thread.name_of(&thread.target))
        } else {
            thread.name_of(&thread.requester).to_owned()
        };

        let words = item.subject().split_whitespace();
        let words: Vec<&str> = words.take(MOST_SUBJECT_WORDS).collect();

        Self {
            next_move: item.brief_move(account_id),
            draft: has_draft(&thread.id, account_id, state).then_some("draft"),
            with,
            subject: words.join(" "),
            markdown: item.subject(),
        }
    }

    /// The last cell, which takes all the room that the others leave.
    pub fn subject_line(&self, list_width: usize) -> Line {
        let draft_mark = match self.draft {
            Some(word) => Line::new(Role::Key, format!("[{word}] ")),
            None => Line::default(),
        };
        let name = text::clip(&self.with, MIN_NAME_WIDTH.max(list_width / 5));

        draft_mark
            .and(Role::Muted, format!("{name}: "))
            .and(Role::Text, without_markup(self.markdown))
    }
}

/// The start of the text as the thread shows it, on one line.
fn without_markup(source: &str) -> String {
    let start = text::prefix_that_fits(source, MAX_SUBJECT_WIDTH);
    let rows = markdown::lossless_rows(start, MAX_SUBJECT_WIDTH);

    let texts: Vec<String> = rows.iter().map(Line::text).collect();
    let words: Vec<&str> = texts
        .iter()
        .flat_map(|row| row.split_whitespace())
        .collect();

    words.join(" ")
}

fn has_draft(thread_id: &str, account_id: &str, state: &State) -> bool {
    let address = state.config.hall.as_ref().map(|hall| &hall.address);
    let target = WriteTarget::Collaboration(thread_id.to_owned());

    HallAction::NAMES.iter().any(|action| {
        let key = DraftKey::hall_write(address, account_id, &target, action);

        !state.drafts.get(&key, TEXT).trim().is_empty() || state.drafts.has_edits(&key)
    })
}
