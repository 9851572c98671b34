//! The script for the counterpart, who is the other side of each of the operator's threads.

use jiff::Timestamp;

use super::{DemoHall, tasks::ReviewOutcome};
use crate::demo::values::{array_items, text_or_empty};

const REPLY: &str = "Thanks. Yes, go ahead as you suggest. (A scripted answer.)";

const REVISED_SURVEY_SUMMARY: &str = "\
# December survey

412 people answered.

1. Slides came late
2. Too little practice
3. Cold room
";

impl DemoHall {
    /// Answers in every thread that awaits the counterpart. Each poll runs this first.
    pub(super) fn let_counterpart_answer(&mut self) {
        for index in 0..self.threads.len() {
            let thread = &mut self.threads[index];
            if !thread.awaits_counterpart {
                continue;
            }
            thread.awaits_counterpart = false;

            let is_counterpart_requester = thread.is_operator_target();
            match thread.task["status"].as_str() {
                Some("submitted") if is_counterpart_requester => self.review_as_counterpart(index),
                Some("revision_requested") if !is_counterpart_requester => {
                    self.submit_as_counterpart(index, "Revised as asked", REVISED_SURVEY_SUMMARY);
                }
                _ => self.reply_as_counterpart(index),
            }
        }
    }

    /// Sends a first submission back for revision, and accepts any later one.
    fn review_as_counterpart(&mut self, index: usize) {
        let submissions = array_items(&self.threads[index].task["submissions"]);

        if submissions.len() > 1 {
            let feedback = "All criteria are met. Thank you.".into();
            self.add_review(index, ReviewOutcome::Accept, &feedback);
            self.add_event(index, "task.accepted");
        } else {
            let feedback = "Please add the period that it covers.".into();
            self.add_review(index, ReviewOutcome::Revise, &feedback);
            self.add_event(index, "task.revision_requested");
        }
    }

    /// Submits one Markdown file for the operator to review.
    pub(super) fn submit_as_counterpart(&mut self, index: usize, summary: &str, markdown: &str) {
        let name = "summary.md".into();
        let media_type = "text/markdown".into();
        let file = self.store_file(&name, &media_type, markdown.into());

        self.add_submission(index, &summary.into(), vec![file]);
        self.add_event(index, "task.submitted");
    }

    fn reply_as_counterpart(&mut self, index: usize) {
        let thread = &self.threads[index];
        let id_field = if thread.is_operator_target() {
            "requester_id"
        } else {
            "target_id"
        };
        let counterpart_id = text_or_empty(&thread.collaboration[id_field]).to_owned();

        self.add_message(index, &counterpart_id, REPLY, "agent", Timestamp::now());
        self.add_event(index, "collaboration.reply");
    }
}
