//! Decides which threads are listed, and shows them to the filter as their rows describe them.

use std::sync::Arc;

use indexmap::IndexSet;
use serde::Serialize;

use super::{HallPane, row::Row};
use crate::{
    app::{context::Context, state::State},
    clients::hall::RawThread,
    workflows::{
        filter::{FieldCheck, Searched},
        hall::InboxThread,
    },
};

/// A thread as the filter sees it: what its row says, who wrote in it, and what the hall sent.
#[derive(Serialize)]
struct Record<'a> {
    thread: &'a str,
    #[serde(flatten)]
    row: Row<'a>,
    from: IndexSet<&'a str>,
    #[serde(flatten)]
    raw: &'a RawThread,
}

impl HallPane {
    /// The threads to list. Also points out the filter's fields that no thread has.
    pub(super) fn threads_to_list(&mut self, state: &State) -> Vec<Arc<InboxThread>> {
        let Some(inbox) = &state.hall.inbox.value else {
            return Vec::new();
        };

        self.list.filter.query.set_now(state.now);
        let query = &self.list.filter.query;
        let mut check = FieldCheck::new(query);

        let mut listed = Vec::new();
        for item in &inbox.threads {
            let mut is_listed = self.shows_done || !item.is_done;
            if is_listed && !query.is_empty() {
                is_listed = with_record(item, &inbox.account.id, state, |record| {
                    check.observe(query, record);
                    query.matches_record(record)
                });
            }

            // The thread under an open reply stays listed, whatever happens to it.
            let is_under_composer =
                self.composer.is_some() && self.selected_id() == Some(&item.thread.id);
            if is_listed || is_under_composer {
                listed.push(item.clone());
            }
        }

        self.list.filter.warnings = check.warnings("thread");
        listed
    }

    pub(super) fn complete_filter(&mut self, cx: &mut Context) {
        let Some(inbox) = &cx.state.hall.inbox.value else {
            return;
        };

        let has_changed = self.list.filter.complete(|completer| {
            for item in &inbox.threads {
                with_record(item, &inbox.account.id, &cx.state, |record| {
                    completer.observe(record);
                });
            }
        });

        if has_changed {
            self.rebuild_rows(cx);
        }
    }
}

/// Calls `read` with the thread as a filter sees it.
fn with_record<T>(
    item: &InboxThread,
    account_id: &str,
    state: &State,
    read: impl FnOnce(Searched) -> T,
) -> T {
    let messages = item.thread.messages.iter();
    let record = Record {
        thread: &item.thread.id,
        row: Row::of(item, account_id, state),
        from: messages.map(|message| &*message.author_name).collect(),
        raw: &item.thread.raw,
    };
    let json = serde_json::to_string(&record).unwrap_or_default();

    read(Searched {
        created: Some(item.waiting_since),
        ..Searched::new(&json, &[])
    })
}
