//! A task's submissions, and which of them is the current one.
//!
//! The hall does not state the order in which it lists them, so a position decides nothing.

use jiff::Timestamp;
use serde_json::Value;

use super::{HallFile, task::parse_files};
use crate::{config::Dialect, json, time};

/// An id that ends in more digits than this may be random, and so is not taken for a counter.
const MAX_COUNTER_DIGITS: usize = 6;

/// One delivery of files for a task.
#[derive(Clone, Debug, PartialEq)]
pub struct Submission {
    pub id: Value,
    pub summary: String,
    pub files: Vec<HallFile>,
    pub review: Option<Value>,
    has_decision: bool,
    /// The requester has asked for another submission, or another has replaced this one.
    is_sent_back: bool,
    number: Option<u64>,
    time: Option<Timestamp>,
}

/// What the hall says about the current submission, outside the list of submissions.
pub(super) struct Clues<'a> {
    /// The id that the task gives as that of its current submission.
    pub named_by_task: Option<&'a Value>,
    /// The id in the newest event that names a submission.
    pub named_by_event: Option<&'a Value>,
    pub awaits_review: bool,
}

impl Submission {
    pub(super) fn parse(submission: &Value, dialect: &Dialect) -> Self {
        let names = &dialect.submissions;
        let review = names.review.find(submission);
        let decision = review.and_then(|review| names.review_decision.text(review));
        let status = names.status.text(submission);

        let is_sent_back = [&decision, &status]
            .into_iter()
            .flatten()
            .any(|word| names.sent_back_words.has(word));

        Self {
            id: names.id.find(submission).cloned().unwrap_or_default(),
            summary: names.summary.text(submission).unwrap_or_default(),
            files: parse_files(names.files.find(submission), dialect),
            review: review.cloned(),
            has_decision: decision.is_some(),
            is_sent_back,
            number: names.number.find(submission).and_then(Value::as_u64),
            time: names.time.find(submission).and_then(time::parse),
        }
    }

    fn has_id(&self, id: Option<&Value>) -> bool {
        id.is_some_and(|id| json::plain_text(id) == json::plain_text(&self.id))
    }

    /// The number in an id that counts up, such as `7` or `sub_7`.
    fn id_counter(&self) -> Option<u64> {
        let Some(id) = self.id.as_str() else {
            return self.id.as_u64();
        };
        let ending = id.rsplit(['_', '-']).next()?;

        if ending.len() > MAX_COUNTER_DIGITS {
            return None;
        }
        ending.parse().ok()
    }
}

/// Puts the submissions oldest first, as far as that can be told. Returns the index of the current
/// one, or `None` if there is none or nothing tells it from the others.
pub(super) fn arrange(submissions: &mut [Submission], clues: &Clues) -> Option<usize> {
    submissions.sort_by_key(|submission| {
        let is_standing = !submission.is_sent_back;

        (submission.number, submission.time, is_standing)
    });

    // Each clue counts only among the submissions that the stronger clues have left.
    let mut candidates = Candidates {
        indexed: submissions.iter().enumerate().collect(),
    };
    candidates.keep_greatest(|submission| Some(submission.has_id(clues.named_by_task)));
    if clues.awaits_review {
        candidates
            .keep_greatest(|submission| Some(!submission.has_decision && !submission.is_sent_back));
    }
    candidates.keep_greatest(|submission| submission.number);
    candidates.keep_greatest(|submission| submission.time);
    candidates.keep_greatest(|submission| Some(!submission.is_sent_back));
    candidates.keep_greatest(|submission| Some(submission.has_id(clues.named_by_event)));
    candidates.keep_greatest(Submission::id_counter);

    match candidates.indexed.as_slice() {
        [(index, _)] => Some(*index),
        _ => None,
    }
}

/// The submissions that may still be the current one, each with its index.
struct Candidates<'a> {
    indexed: Vec<(usize, &'a Submission)>,
}

impl Candidates<'_> {
    /// Keeps those that rank highest. If any of them has no rank, all are kept.
    fn keep_greatest<R: Ord>(&mut self, rank: impl Fn(&Submission) -> Option<R>) {
        let ranks = self.indexed.iter().map(|(_, submission)| rank(submission));
        let Some(ranks) = ranks.collect::<Option<Vec<R>>>() else {
            return;
        };

        let greatest = ranks.into_iter().max();
        self.indexed
            .retain(|(_, submission)| rank(submission) == greatest);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::clients::hall::{Permission, RawThread, Thread};

    fn thread_with(task: Value, announced_submission: Option<Value>) -> Thread {
        let raw = RawThread {
            collaboration: json!({"requester_id": "us", "target_id": "them"}),
            task,
            announced_submission,
            ..RawThread::default()
        };

        Thread::parse("collab_1", raw, &Dialect::standard())
    }

    fn task_with(submissions: Value) -> Value {
        json!({"id": "task_1", "status": "submitted", "submissions": submissions})
    }

    /// Checks that `new` is under review, whichever of the two is listed first.
    #[track_caller]
    fn assert_under_review(old: Value, new: Value) {
        for submissions in [json!([old, new]), json!([new, old])] {
            let thread = thread_with(task_with(submissions), None);

            assert_eq!(thread.submission_under_review().unwrap().id, new["id"]);
        }
    }

    #[test]
    fn the_submission_without_a_review_is_under_review() {
        let old = json!({"id": "b", "review": {"decision": "revise"}});

        assert_under_review(old, json!({"id": "a", "review": null}));
    }

    #[test]
    fn a_submission_that_was_sent_back_is_not_under_review_though_its_time_is_later() {
        let old = json!({"id": "b", "status": "SUPERSEDED", "created_at": "2026-05-02T10:00:00Z"});
        let new = json!({"id": "a", "status": "pending", "created_at": "2026-05-01T10:00:00Z"});

        assert_under_review(old, new);
    }

    #[test]
    fn without_a_state_the_later_submission_is_under_review() {
        let old = json!({"id": "b", "submitted_at": "2026-05-01T10:00:00Z"});
        let new = json!({"id": "a", "submitted_at": "2026-05-02T10:00:00Z"});

        assert_under_review(old, new);
    }

    #[test]
    fn without_a_state_or_a_time_an_id_that_counts_up_decides() {
        assert_under_review(json!({"id": "sub_9"}), json!({"id": "sub_10"}));
    }

    #[test]
    fn the_task_may_name_the_submission_under_review() {
        let mut task = task_with(json!([{"id": "a"}, {"id": "b"}]));
        task["latest_submission_id"] = json!("a");

        let thread = thread_with(task, None);

        assert_eq!(thread.submission_under_review().unwrap().id, "a");
    }

    #[test]
    fn an_event_may_name_the_submission_under_review() {
        let task = task_with(json!([{"id": "a"}, {"id": "b"}]));

        let thread = thread_with(task, Some(json!("a")));

        assert_eq!(thread.submission_under_review().unwrap().id, "a");
    }

    #[test]
    fn a_review_is_refused_if_nothing_tells_the_submissions_apart() {
        let thread = thread_with(task_with(json!([{"id": "a"}, {"id": "b"}])), None);

        let reason = thread.why_forbidden(Permission::Review, "us").unwrap();

        assert!(
            reason.contains("which submission is the newest"),
            "{reason}"
        );
    }
}
