//! Reports on the status line how the runs that writes have started have ended.
//!
//! The status line holds one notice, and a batch starts many runs. A run that ends while the last
//! notice is still unread is therefore counted together with the earlier ones.

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        message::PendingWrite,
        state::{State, status_line::NoticeLevel},
        write_notice,
    },
    error::Error,
    model::case::RunOutcome,
    widgets::{Line, Role},
};

const MOST_LABELS_LISTED: usize = 8;

/// The runs that have ended, and that the operator has not read about yet.
#[derive(Default)]
pub struct RunNotices {
    /// The labels of the cases whose runs have failed.
    failed: Vec<String>,
    success_count: usize,
    /// The last notice about a run. It tells whether the status line still shows that notice.
    last_notice: Option<Line>,
}

impl RunNotices {
    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        self.forget_what_was_read(&cx.state);

        let Broadcast::RunEnded(write, outcome) = broadcast else {
            return;
        };
        match outcome {
            RunOutcome::Succeeded(sentence) => self.report_success(sentence, cx),
            RunOutcome::Failed(error) => self.report_failure(write, error, cx),
        }
    }

    fn forget_what_was_read(&mut self, state: &State) {
        if !state.status_line.has_alert() {
            self.failed.clear();
        }

        if !self.is_last_notice_shown(state) {
            self.success_count = 0;
            self.last_notice = None;
        }
    }

    fn report_success(&mut self, sentence: &str, cx: &mut Context) {
        // A success must not cover a failure that the operator has not read.
        if cx.state.status_line.has_alert() {
            return;
        }

        self.success_count += 1;
        let text = match self.success_count {
            1 => sentence.to_owned(),
            count => format!("{count} runs have ended well."),
        };

        cx.notify(Line::new(Role::Good, text), NoticeLevel::Info);
        self.last_notice = shown_notice(&cx.state).cloned();
    }

    fn report_failure(&mut self, write: &PendingWrite, error: &Error, cx: &mut Context) {
        self.failed.push(write.description.target_name.clone());

        let mut error = error.clone();
        if self.failed.len() == 1 {
            let accepted = write_notice::success_text(write, &cx.state);
            error.message = format!("{accepted}, but {}", error.message);
        } else {
            error = Error::failed(self.failure_summary());
        }

        // `alert` refers the operator to the outbox for the alert that it covers. That would be
        // wrong for an earlier run, which the outbox lists as done and the new notice names.
        if self.is_last_notice_shown(&cx.state) {
            cx.notify(Line::error(&error), NoticeLevel::Alert);
        } else {
            cx.alert(&error);
        }
        self.last_notice = shown_notice(&cx.state).cloned();
    }

    fn failure_summary(&self) -> String {
        let count = self.failed.len();
        let listed = &self.failed[..count.min(MOST_LABELS_LISTED)];

        let mut summary = format!("{count} runs failed: {}", listed.join(", "));
        if count > listed.len() {
            summary += &format!(" and {} more", count - listed.len());
        }

        summary
    }

    fn is_last_notice_shown(&self, state: &State) -> bool {
        self.last_notice.is_some() && self.last_notice.as_ref() == shown_notice(state)
    }
}

fn shown_notice(state: &State) -> Option<&Line> {
    state.status_line.notice().map(|notice| &notice.line)
}
