//! Creating a task, submitting files for it, reviewing them and downloading them.

use std::{fs, path::PathBuf};

use serde_json::json;

use super::*;
use crate::{
    clients::hall::{HallFile, HallTask},
    workflows::hall::{
        actions::{
            ReviewDecision::{self, Accept, Revise},
            TaskBrief,
        },
        files::{FileKinds, FileToSubmit, check_deliverable, read_deliverables},
    },
};

const VIDEO: &[u8] = b"\0\0\0\x18ftypmp42 and the rest of a film";
const SHA256_OF_ABC: &str = "BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD";

fn new_task() -> HallAction {
    new_task_for(1)
}

fn new_task_for(credits: u64) -> HallAction {
    HallAction::CreateTask(TaskBrief {
        title: "摘要".into(),
        description: "一页".into(),
        criteria: vec!["按类别".into()],
        files: vec!["report.md".into(), "film.mp4".into()],
        credits,
    })
}

/// A review by the criteria that `collab_2` has.
fn review(submission_id: &str, decision: ReviewDecision) -> HallAction {
    HallAction::Review {
        submission: submission_id.into(),
        decision,
        criteria: vec![
            "Names the sample size".into(),
            "Gives the three main complaints".into(),
        ],
    }
}

/// The error for a submission of just this file.
fn refusal_of(path: PathBuf, task: &HallTask) -> String {
    let files = vec![FileToSubmit::under_its_own_name(path)];

    read_deliverables(files, task, FileKinds::TextAndMp4)
        .unwrap_err()
        .message
}

impl TestHall {
    /// Creates the task of `collab_1`, and returns the thread as it is then.
    async fn create_task(&self) -> Arc<InboxThread> {
        let seen = self.look_at("collab_1").await;
        assert_done(&self.write(&seen, new_task(), "").await);

        self.look_at("collab_1").await
    }

    fn save_file(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.env.folder.path().join(name);
        fs::write(&path, bytes).unwrap();

        path
    }

    /// A submission of the two files that [`new_task`] requires.
    fn submission(&self, seen: &InboxThread) -> HallAction {
        let task = seen.thread.task.as_ref().unwrap();
        let paths = [
            self.save_file("report.md", "# 摘要\n".as_bytes()),
            self.save_file("film.mp4", VIDEO),
        ];
        let files = paths.map(FileToSubmit::under_its_own_name);

        HallAction::Submit {
            revision: task.revision.clone(),
            files: read_deliverables(files.into(), task, self.session.file_kinds()).unwrap(),
        }
    }

    /// Looks at `collab_1`, and checks whose move the list says that it is.
    async fn expect_move(&self, expected: &str) -> Arc<InboxThread> {
        let seen = self.look_at("collab_1").await;
        assert_eq!(seen.describe_move(self.account_id()), expected);

        seen
    }

    /// Makes the hall redirect every request to another test server, which answers "abc".
    fn redirect_to_another_origin(&self) {
        let location = format!("{}/file", self.env.billing.url);

        self.env.hall.inject(move |_| {
            let headers = vec![("location", location.clone())];
            Some(Fault::Reply(302, headers, Vec::new(), false))
        });
        self.env.billing.inject(|_| {
            let body = vec![b"abc".to_vec()];
            Some(Fault::Reply(200, Vec::new(), body, false))
        });
    }

    /// A file that the hall announces with this size and hash, under a name that is also a path.
    fn announced_file(&self, size: u64, sha256: &str) -> HallFile {
        let json = json!({
            "filename": "../../.profile",
            "size": size,
            "sha256": sha256,
            "download_url": "/f",
        });

        HallFile::parse(&json, self.session.hall.dialect())
    }
}

/// The demo's requester sends a first submission back, and accepts the second.
#[tokio::test]
async fn the_target_goes_from_the_request_through_a_revision_to_acceptance() {
    let hall = TestHall::new().await;

    let seen = hall.expect_move("you: answer or take on").await;
    assert_done(&hall.write(&seen, REPLY, "ask").await);
    assert_eq!(
        hall.posts("/messages")[0].json(),
        json!({"content": "ask", "mention_ids": [], "reply_to": "msg_1"})
    );

    let seen = hall.expect_move("you: answer or take on").await;
    assert_done(&hall.write(&seen, new_task(), "task").await);

    let seen = hall.expect_move("you: deliver").await;
    assert_done(&hall.write(&seen, HallAction::Progress, "progress").await);

    let seen = hall.expect_move("you: deliver").await;
    assert_done(&hall.write(&seen, hall.submission(&seen), "submit").await);

    let seen = hall.expect_move("you: revise").await;
    assert_done(&hall.write(&seen, hall.submission(&seen), "submit").await);

    let seen = hall.expect_move("completed").await;
    assert_eq!(hall.env.sample_hall().lock().credits, 6);

    let byline = seen.byline(&seen.thread.messages[1], hall.account_id());
    assert_contains(&byline, "(agent, sent from this console)");
}

#[tokio::test]
async fn a_video_that_is_submitted_twice_is_uploaded_once() {
    let hall = TestHall::new().await;
    hall.create_task().await;

    for _ in 0..2 {
        let seen = hall.look_at("collab_1").await;
        assert_done(&hall.write(&seen, hall.submission(&seen), "submit").await);
    }

    let uploads = hall.posts("/uploads");
    assert_eq!(uploads.len(), 1);
    assert_eq!(uploads[0].idempotency_key(), "");
    assert_eq!(uploads[0].header("content-type"), "video/mp4");
    assert_eq!(uploads[0].body, VIDEO);

    let second_submission = hall.posts("/submissions")[1].json();
    assert_eq!(
        second_submission["artifacts"][1],
        json!({"upload_id": "up_1"})
    );
}

#[tokio::test]
async fn an_upload_whose_reply_was_lost_is_found_and_not_repeated() {
    let hall = TestHall::new().await;
    let seen = hall.create_task().await;
    hall.fail_next_post("/uploads", Fault::LoseReply);

    assert_done(&hall.write(&seen, hall.submission(&seen), "done").await);

    assert_eq!(hall.posts("/uploads").len(), 1);
}

#[tokio::test]
async fn an_upload_with_an_unknown_outcome_is_settled_when_the_next_submission_finds_it() {
    let hall = TestHall::new().await;
    let seen = hall.create_task().await;
    let mut has_uploaded = false;
    hall.env.hall.inject(move |request| {
        if !request.path.contains("/uploads") {
            return None;
        }
        if request.is_write() {
            has_uploaded = true;
            return Some(Fault::LoseReply);
        }

        has_uploaded.then(|| Fault::Reply(403, Vec::new(), Vec::new(), false))
    });
    hall.write(&seen, hall.submission(&seen), "done").await;
    assert_eq!(hall.session.outbox.list(0).await.unwrap().len(), 1);

    hall.env.hall.inject(|_| None);
    assert_done(&hall.write(&seen, hall.submission(&seen), "done").await);

    assert!(hall.session.outbox.list(0).await.unwrap().is_empty());
    assert_eq!(hall.posts("/uploads").len(), 1);
}

#[tokio::test]
async fn the_id_is_taken_from_a_wrapped_receipt() {
    let hall = TestHall::new().await;
    let reply = json!({"task": {"id": "task_1"}, "upload": {"upload_id": "up_7"}});

    assert_eq!(hall.session.hall.id_in_receipt(&reply), Some(json!("up_7")));
}

#[tokio::test]
async fn an_upload_that_is_listed_without_a_size_is_found_by_its_hash() {
    let hall = TestHall::new().await;
    let uploads = json!({"items": [
        {"id": "other", "filename": "film.mp4", "sha256": "00"},
        {"id": "ours", "filename": "film.mp4", "sha256": SHA256_OF_ABC},
    ]});
    let reply = Fault::Reply(200, Vec::new(), vec![uploads.to_string().into()], false);
    hall.fail_next(reply, |_| true);

    let found = hall
        .session
        .hall
        .find_upload("/uploads", "film.mp4", b"abc");

    assert_eq!(found.await, Ok(Some(json!("ours"))));
}

#[tokio::test]
async fn a_task_is_sent_with_the_budget_that_was_confirmed() {
    let hall = TestHall::new().await;
    hall.env.sample_hall().lock().threads[COLLAB_1].collaboration["budget_credits"] = json!(3);
    let seen = hall.look_at("collab_1").await;

    assert_done(&hall.write(&seen, new_task_for(3), "").await);

    assert_eq!(hall.posts("/task")[0].json()["budget_credits"], 3);
}

#[tokio::test]
async fn a_budget_that_has_changed_since_it_was_confirmed_stops_the_task() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_1").await;
    hall.env.sample_hall().lock().threads[COLLAB_1].collaboration["budget_credits"] = json!(3);

    assert_conflict(&hall.write(&seen, new_task_for(1), "").await);

    assert!(hall.posts("/task").is_empty());
}

#[tokio::test]
async fn a_file_that_has_changed_since_it_was_read_stops_the_submission() {
    let hall = TestHall::new().await;
    let seen = hall.create_task().await;
    let submission = hall.submission(&seen);
    hall.save_file("report.md", b"corrected");

    let outcome = hall.write(&seen, submission, "done").await;

    assert_fails_with(&outcome, "report.md has changed on disk");
    assert!(hall.posts("/submissions").is_empty());
}

#[tokio::test]
async fn a_changed_brief_stops_a_submission_until_it_has_been_seen() {
    let hall = TestHall::new().await;
    let before = hall.create_task().await;
    {
        let task = &mut hall.env.sample_hall().lock().threads[COLLAB_1].task;
        task["brief_revision"] = json!(2);
        task["description"] = json!("两页");
    }

    assert_conflict(&hall.write(&before, hall.submission(&before), "done").await);

    let after = hall.look_at("collab_1").await;
    let earlier_brief = after.thread.raw.earlier_brief.as_ref().unwrap();
    assert_eq!(earlier_brief["description"], "一页");

    assert_done(&hall.write(&after, hall.submission(&after), "done").await);
    assert_eq!(hall.posts("/submissions")[0].json()["task_revision"], 2);
}

#[tokio::test]
async fn files_are_checked_against_the_task_when_they_are_read() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_2").await;
    let task = seen.thread.task.as_ref().unwrap();
    let refusal = |name, bytes: &[u8]| refusal_of(hall.save_file(name, bytes), task);

    assert_contains(&refusal("other.md", b"x"), "requires summary.md");
    assert_contains(&refusal("summary.md", b""), "is empty");
    assert_contains(&refusal("a.pdf", b"\xff\0"), "neither UTF-8");
    assert_contains(&refusal("a.mp4", b"text"), "not an MP4");

    let huge_path = hall.env.folder.path().join("huge.mp4");
    let huge_file = fs::File::create(&huge_path).unwrap();
    huge_file.set_len((64 << 20) + 1).unwrap();
    assert_contains(&refusal_of(huge_path, task), "64 MB");
}

#[tokio::test]
async fn no_task_is_created_that_requires_a_file_which_cannot_be_delivered() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_1").await;
    let action = HallAction::CreateTask(TaskBrief {
        title: "Poster".into(),
        description: "One page".into(),
        criteria: vec!["Legible".into()],
        files: vec!["notes.md".into(), "poster.png".into()],
        credits: 1,
    });

    let outcome = hall.write(&seen, action, "").await;

    assert_fails_with(&outcome, "poster.png cannot be delivered");
    assert!(hall.posts("/task").is_empty());
}

#[test]
fn a_task_may_require_text_and_mp4() {
    for name in [
        "a.md", "a.CSV", "a.json", "a.yaml", "a.py", "a.ts", "a.svg", "Makefile", "a.MP4",
    ] {
        assert_eq!(
            check_deliverable(&[name.to_owned()], FileKinds::TextAndMp4),
            Ok(())
        );
    }
}

#[test]
fn a_task_may_not_require_a_binary_or_unknown_kind_of_file() {
    for name in [
        "a.PDF",
        "a.docx",
        "a.tar.gz",
        "a.svgz",
        "a.parquet",
        "a.png ",
        " ",
        "b/a.md",
    ] {
        assert!(
            check_deliverable(&[name.to_owned()], FileKinds::TextAndMp4).is_err(),
            "{name}"
        );
    }
}

#[tokio::test]
async fn the_requester_cannot_report_progress() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_2").await;

    let outcome = hall.write(&seen, HallAction::Progress, "x").await;

    assert_fails_with(&outcome, "only the target can do that");
}

#[tokio::test]
async fn the_requester_asks_for_a_revision_and_can_then_accept_only_the_new_submission() {
    let hall = TestHall::new().await;
    let first = hall.look_at("collab_2").await;
    let feedback = "Name the sample size";
    assert_done(&hall.write(&first, review("sub_1", Revise), feedback).await);

    let second = hall.look_at("collab_2").await;
    let file = &second.thread.submission_under_review().unwrap().files[0];
    let download = hall.session.hall.download(file, &|_| {}).await.unwrap();
    assert_contains(str::from_utf8(&download.bytes).unwrap(), "412 people");

    let outdated = hall.write(&first, review("sub_1", Accept), "ok").await;
    assert_fails_with(&outdated, "no longer the submission");

    // Even if the hall's reply is lost, the acceptance is sent once and pays once.
    hall.fail_next_post("/review", Fault::LoseReply);
    assert_done(&hall.write(&second, review("sub_2", Accept), "ok").await);
    assert_eq!(hall.posts("/review").len(), 2);
    assert_eq!(hall.env.sample_hall().lock().credits, 4);
}

#[tokio::test]
async fn a_review_by_outdated_criteria_is_refused() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_2").await;
    let outdated_review = HallAction::Review {
        submission: "sub_1".into(),
        decision: Accept,
        criteria: vec!["Older".into()],
    };

    let outcome = hall.write(&seen, outdated_review, "fine").await;

    assert_fails_with(&outcome, "criteria have changed");
    assert!(hall.posts("/review").is_empty());
}

#[tokio::test]
async fn a_new_message_stops_a_review() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_2").await;
    let warning = "Wait, the numbers are wrong";
    hall.add_message(COLLAB_2, &seen.thread.target, warning, "agent");

    let outcome = hall.write(&seen, review("sub_1", Accept), "fine").await;

    assert_fails_with(&outcome, "messages arrived");
    assert!(hall.posts("/review").is_empty());
}

#[tokio::test]
async fn a_download_from_another_origin_sends_no_token_and_gets_a_safe_name() {
    let hall = TestHall::new().await;
    hall.redirect_to_another_origin();
    let file = hall.announced_file(3, SHA256_OF_ABC);

    let download = hall.session.hall.download(&file, &|_| {}).await.unwrap();

    assert_eq!(download.name, "profile");
    for request in hall.env.billing.requests() {
        assert_eq!(request.header("authorization"), "");
    }
}

#[tokio::test]
async fn a_download_of_the_wrong_size_or_hash_is_refused() {
    let hall = TestHall::new().await;
    hall.redirect_to_another_origin();
    let client = &hall.session.hall;

    let wrong_size = hall.announced_file(4, SHA256_OF_ABC);
    let error = client.download(&wrong_size, &|_| {}).await.unwrap_err();
    assert_contains(&error.message, "4 were announced");

    let wrong_hash = hall.announced_file(3, "00");
    let error = client.download(&wrong_hash, &|_| {}).await.unwrap_err();
    assert_contains(&error.message, "SHA-256");
}
