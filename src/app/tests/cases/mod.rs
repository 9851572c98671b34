//! The Cases tab and the write prompt. This file holds what their tests share.

mod annotations;
mod arrangement;
mod batch;
mod decisions;
mod drafts;
mod filter;
mod layout;
mod prompt;
mod queue;
mod refusals;
mod source;
mod then_resume;
mod threads;

use std::sync::Arc;

use serde_json::json;

use super::{MAIL, TestApp, case, case_from};
use crate::{
    app::message::PendingWrite,
    model::case::{Case, CaseWrite},
    workflows::{TargetState, WriteRequest},
};

/// The version of the cases that the tests start with.
const VERSION: u64 = 3;
/// The value of their field `amount`.
const AMOUNT: u64 = 1200;

/// A write to a case that the app has sent.
#[derive(Debug)]
struct SentWrite {
    pending: PendingWrite,
    request: CaseWrite,
}

/// The app on the Cases tab, with these cases in mail's queue and the first one selected.
fn app_with(cases: Vec<Arc<Case>>) -> TestApp {
    let mut app = TestApp::new("");
    app.set_queue(MAIL, Ok(cases));
    app.keys("2");

    app
}

fn app_with_abc() -> TestApp {
    app_with(cases_named(&["A", "B", "C"]))
}

fn cases_named(ids: &[&str]) -> Vec<Arc<Case>> {
    ids.iter().map(|id| case(id, VERSION, AMOUNT)).collect()
}

/// A case as it is read after it has been resolved.
fn resolved(id: &str) -> Option<TargetState> {
    let json = json!({"id": id, "version": VERSION + 1, "status": "resolved"});

    Some(TargetState::Case(case_from(&json)))
}

/// The writes that the app has sent since the last call.
fn sent_writes(app: &mut TestApp) -> Vec<SentWrite> {
    let mut sent = Vec::new();

    for (pending, request) in app.take_writes() {
        let WriteRequest::Case(request) = request else {
            panic!("not a write to a case: {request:?}");
        };
        sent.push(SentWrite { pending, request });
    }

    sent
}

#[track_caller]
fn only_write(app: &mut TestApp) -> SentWrite {
    let mut sent = sent_writes(app);
    assert_eq!(sent.len(), 1, "{sent:?}\n{}", app.screen());

    sent.remove(0)
}

#[track_caller]
fn assert_nothing_sent(app: &mut TestApp) {
    let sent = sent_writes(app);

    assert!(sent.is_empty(), "{sent:?}");
}

#[track_caller]
fn assert_not_shown(app: &mut TestApp, text: &str) {
    let screen = app.screen();

    assert!(!screen.contains(text), "{text:?} is in\n{screen}");
}
