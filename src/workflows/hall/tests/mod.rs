//! The hall's workflows, against the demo's hall.
//!
//! There, our account is the target of `collab_1`, which has no task yet. It is also the requester
//! of `collab_2`, whose submission `sub_1` waits for a review.

mod base64_files;
mod polling;
mod tasks;
mod writing;

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    HallSession, InboxThread,
    actions::{HallAction, HallWrite},
};
use crate::{
    outbox::Outcome,
    testing::{
        TestEnv,
        fault_proxy::{Fault, SeenRequest},
    },
};

const REPLY: HallAction = HallAction::Reply { to: None };

// The positions of the threads in the demo's hall.
const COLLAB_1: usize = 0;
const COLLAB_2: usize = 1;

/// The demo's hall, and our session at it.
struct TestHall {
    env: TestEnv,
    session: HallSession,
}

impl TestHall {
    async fn new() -> Self {
        Self::with_config("").await
    }

    /// `hall_config` goes into the config's `[hall]` table.
    async fn with_config(hall_config: &str) -> Self {
        let env = TestEnv::new().await;
        let services = env.with_hall(hall_config);
        let session = HallSession::connect(services.hall().unwrap(), &services.outbox)
            .await
            .unwrap();

        Self { env, session }
    }

    fn account_id(&self) -> &str {
        &self.session.account.id
    }

    async fn poll(&self) {
        let fetch_more = false;
        self.session.poll(fetch_more).await.unwrap();
    }

    async fn stored(&self, thread_id: &str) -> Arc<InboxThread> {
        let inbox = self.session.inbox().await.unwrap();

        inbox.find(thread_id).unwrap().clone()
    }

    /// Polls and reads as the console does, and returns the thread as the operator would see it.
    async fn look_at(&self, thread_id: &str) -> Arc<InboxThread> {
        self.poll().await;

        let read_all = true;
        let errors = self.session.read_open_threads(read_all).await.unwrap();
        assert_eq!(errors, []);

        self.stored(thread_id).await
    }

    /// Writes as an operator would who has `seen` on the screen.
    async fn write(&self, seen: &InboxThread, action: HallAction, text: &str) -> Outcome {
        let write = HallWrite {
            account: self.session.account.clone(),
            collaboration: seen.thread.id.clone(),
            action,
            text: text.to_owned(),
            messages_seen: Some(seen.thread.messages.len()),
            events: seen.open_events.clone(),
            draft: None,
        };

        self.session.write(write, &|_| {}).await.outcome
    }

    /// Adds a message to a thread at the hall, with no event. `source` is "human" or "agent".
    fn add_message(&self, thread: usize, author: &str, text: &str, source: &str) {
        let mut hall = self.env.sample_hall().lock();
        hall.add_message(thread, author, text, source, Timestamp::now());
    }

    fn add_event(&self, thread: usize) {
        let mut hall = self.env.sample_hall().lock();
        hall.add_event(thread, "collaboration.reply");
    }

    /// The POSTs that the hall has received, whose path contains `path_part`.
    fn posts(&self, path_part: &str) -> Vec<SeenRequest> {
        let mut posts = self.env.hall.writes();
        posts.retain(|request| request.path.contains(path_part));

        posts
    }

    fn fail_next_post(&self, path_part: &'static str, fault: Fault) {
        self.fail_next(fault, move |request| {
            request.is_write() && request.path.contains(path_part)
        });
    }

    /// Injects the fault once, into the next request that `is_wanted` accepts.
    fn fail_next(&self, fault: Fault, is_wanted: impl Fn(&SeenRequest) -> bool + Send + 'static) {
        let mut unused_fault = Some(fault);

        self.env.hall.inject(move |request| {
            if is_wanted(request) {
                unused_fault.take()
            } else {
                None
            }
        });
    }
}

#[track_caller]
fn assert_done(outcome: &Outcome) {
    assert!(matches!(outcome, Outcome::Done(_)), "{outcome:?}");
}

#[track_caller]
fn assert_conflict(outcome: &Outcome) {
    assert!(matches!(outcome, Outcome::Conflict(_)), "{outcome:?}");
}

#[track_caller]
fn assert_fails_with(outcome: &Outcome, words: &str) {
    let error = outcome.result().unwrap_err();

    assert_contains(&error.to_string(), words);
}

#[track_caller]
fn assert_contains(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in {text:?}");
}
