//! The hall's rules, against the demo's hall. It has us as the target of collab_1 and the requester of collab_2.

use serde_json::{Value, json};

use super::{
    acts::{HallAction, HallWrite},
    *,
};
use crate::{
    clients::hall::HallFile,
    outbox::Outcome,
    testing::{TestEnv, fault_proxy::Fault},
};

const VIDEO: &[u8] = b"\0\0\0\x18ftypmp42 and the rest of a film";

async fn seat(rig: &TestEnv, more: &str) -> HallSession {
    let services = rig.with_hall(more);
    HallSession::take(services.hall().unwrap(), &services.outbox)
        .await
        .unwrap()
}

/// Polls and reads, as the console does.
async fn look(seat: &HallSession, id: &str) -> Arc<InboxThread> {
    seat.poll(false).await.unwrap();
    assert!(seat.read_many(true).await.unwrap().is_empty());
    seat.inbox()
        .await
        .unwrap()
        .threads
        .into_iter()
        .find(|kept| kept.thread.id == id)
        .unwrap()
}

async fn write(seat: &HallSession, kept: &InboxThread, act: HallAction, text: &str) -> Outcome {
    let (collaboration, messages_seen, events) = (
        kept.thread.id.clone(),
        Some(kept.thread.messages.len()),
        kept.open_events.clone(),
    );
    seat.write(
        HallWrite {
            account: seat.account.clone(),
            collaboration,
            action: act,
            text: text.into(),
            messages_seen,
            events,
            draft: None,
        },
        &drop,
    )
    .await
    .outcome
}

#[track_caller]
fn complaint(outcome: &Outcome) -> String {
    outcome.result().unwrap_err().to_string()
}

fn posts(rig: &TestEnv, ending: &str) -> Vec<crate::testing::fault_proxy::SeenRequest> {
    rig.hall
        .writes()
        .into_iter()
        .filter(|seen| seen.path.contains(ending))
        .collect()
}

fn fail_next(rig: &TestEnv, ending: &'static str, fault: Fault) {
    let mut fault = Some(fault);
    rig.hall
        .inject(move |seen| fault.take_if(|_| seen.is_write() && seen.path.contains(ending)));
}

fn new_task() -> HallAction {
    HallAction::CreateTask {
        title: "摘要".into(),
        description: "一页".into(),
        criteria: vec!["按类别".into()],
        files: vec!["report.md".into(), "film.mp4".into()],
    }
}

fn submission(rig: &TestEnv, kept: &InboxThread) -> HallAction {
    let task = kept.thread.task.as_ref().unwrap();
    let path = |(name, bytes): (&str, &[u8])| {
        std::fs::write(rig.folder.path().join(name), bytes).unwrap();
        (None, rig.folder.path().join(name))
    };
    let files = files::read(
        [("report.md", "# 摘要\n".as_bytes()), ("film.mp4", VIDEO)]
            .map(path)
            .into(),
        task,
    )
    .unwrap();
    HallAction::Submit {
        revision: task.revision.clone(),
        files,
    }
}

#[tokio::test]
async fn news_that_could_not_be_read_is_read_at_the_next_poll() {
    let rig = TestEnv::new().await;
    let seat = seat(&rig, "").await;
    let before = look(&seat, "collab_1").await;
    rig.sample_hall()
        .lock()
        .say(0, "actor_林", "补充", "human", Timestamp::now());
    rig.sample_hall().lock().notify(0, "collaboration.reply");
    seat.poll(false).await.unwrap();
    let mut fault = Some(Fault::problem(400, "NO"));
    rig.hall
        .inject(move |seen| fault.take_if(|_| seen.path.contains("collab_1")));
    for failures in [1, 0] {
        assert_eq!(seat.read_many(false).await.unwrap().len(), failures);
        let kept = seat
            .inbox()
            .await
            .unwrap()
            .threads
            .into_iter()
            .find(|kept| kept.thread.id == "collab_1")
            .unwrap();
        assert_eq!(
            (kept.has_unread, kept.thread == before.thread),
            (failures == 1, failures == 1)
        );
    }
}

#[tokio::test]
async fn a_review_stops_at_new_criteria_and_at_a_new_message() {
    let rig = TestEnv::new().await;
    let seat = seat(&rig, "").await;
    let kept = look(&seat, "collab_2").await;
    let accept = |criteria| HallAction::Review {
        submission: "sub_1".into(),
        accept: true,
        criteria,
    };
    assert!(
        complaint(&write(&seat, &kept, accept(vec!["Older".into()]), "fine").await)
            .contains("criteria have changed")
    );
    rig.sample_hall().lock().say(
        1,
        &kept.thread.target,
        "Wait, the numbers are wrong",
        "agent",
        Timestamp::now(),
    );
    let criteria = kept.thread.task.as_ref().unwrap().criteria.clone();
    assert!(
        complaint(&write(&seat, &kept, accept(criteria), "fine").await)
            .contains("messages arrived")
    );
    assert!(posts(&rig, "/review").is_empty());
}

#[tokio::test]
async fn a_file_that_was_mended_after_it_was_read_is_not_submitted_as_it_was() {
    let rig = TestEnv::new().await;
    let seat = seat(&rig, "").await;
    write(&seat, &*look(&seat, "collab_1").await, new_task(), "")
        .await
        .result()
        .unwrap();
    let kept = look(&seat, "collab_1").await;
    let act = submission(&rig, &kept);
    std::fs::write(rig.folder.path().join("report.md"), "mended").unwrap();
    assert!(
        complaint(&write(&seat, &kept, act, "done").await)
            .contains("report.md has changed on disk")
    );
    assert!(posts(&rig, "/submissions").is_empty());
}

#[tokio::test]
async fn as_the_target_from_the_mention_through_a_revision_to_acceptance() {
    let rig = TestEnv::new().await;
    let seat = seat(&rig, "").await;
    let mut states = Vec::new();
    for step in ["ask", "task", "progress", "submit", "submit"] {
        let kept = look(&seat, "collab_1").await;
        states.push(kept.state(&seat.account.id));
        let act = match step {
            "ask" => HallAction::Reply(None),
            "task" => new_task(),
            "progress" => HallAction::Progress,
            _ => submission(&rig, &kept),
        };
        write(&seat, &kept, act, step).await.result().unwrap();
    }
    let kept = look(&seat, "collab_1").await;
    assert_eq!(
        states,
        [
            "you: answer or take on",
            "you: answer or take on",
            "you: deliver",
            "you: deliver",
            "you: revise"
        ]
    );
    assert_eq!(
        (
            kept.state(&seat.account.id).as_str(),
            rig.sample_hall().lock().credits
        ),
        ("completed", 6)
    );
    assert_eq!(
        posts(&rig, "/messages")[0].json(),
        json!({"content": "ask", "mention_ids": [], "reply_to": "msg_1"})
    );
    assert_eq!(
        posts(&rig, "/submissions")[1].json()["artifacts"][1],
        json!({"upload_id": "up_1"})
    );
    let [upload] = &posts(&rig, "/uploads")[..] else {
        panic!("not one upload")
    };
    assert_eq!(
        (
            upload.key(),
            upload.header("content-type"),
            &upload.body[..]
        ),
        ("", "video/mp4", VIDEO)
    );
    assert!(
        kept.byline(&kept.thread.messages[1], &seat.account.id)
            .contains("(agent, sent from this console)")
    );
}

#[tokio::test]
async fn as_the_requester_through_a_revision_to_acceptance_and_never_an_old_submission() {
    let rig = TestEnv::new().await;
    let seat = seat(&rig, "").await;
    let review = |submission: &str, accept| HallAction::Review {
        submission: submission.into(),
        accept,
        criteria: ["Names the sample size", "Gives the three main complaints"]
            .map(String::from)
            .into(),
    };
    let first = look(&seat, "collab_2").await;
    assert!(
        complaint(&write(&seat, &first, HallAction::Progress, "x").await)
            .contains("the target's part")
    );
    write(
        &seat,
        &first,
        review("sub_1", false),
        "Name the sample size",
    )
    .await
    .result()
    .unwrap();
    let second = look(&seat, "collab_2").await;
    let file = seat
        .hall
        .download(&second.thread.under_review().unwrap().files[0], &drop)
        .await
        .unwrap();
    assert!(
        String::from_utf8(file.bytes)
            .unwrap()
            .contains("412 people")
    );
    assert!(
        complaint(&write(&seat, &first, review("sub_1", true), "ok").await)
            .contains("no longer the submission")
    );
    fail_next(&rig, "/review", Fault::LoseReply);
    write(&seat, &second, review("sub_2", true), "ok")
        .await
        .result()
        .unwrap();
    assert_eq!(
        (
            posts(&rig, "/review").len(),
            rig.sample_hall().lock().credits
        ),
        (2, 4)
    );
}

#[tokio::test]
async fn reading_acknowledges_nothing_and_a_reply_only_what_was_seen() {
    let rig = TestEnv::new().await;
    let seat = seat(&rig, "").await;
    let kept = look(&seat, "collab_1").await;
    assert!(posts(&rig, "/ack").is_empty());
    rig.sample_hall().lock().notify(0, "collaboration.reply");
    look(&seat, "collab_1").await;
    write(&seat, &kept, HallAction::Reply(None), "好的")
        .await
        .result()
        .unwrap();
    assert_eq!(
        posts(&rig, "/ack")
            .iter()
            .map(|seen| seen.json())
            .collect::<Vec<_>>(),
        [json!({"event_ids": [2]})]
    );
}

#[tokio::test]
async fn a_backlog_is_stored_before_it_is_acknowledged_and_only_as_the_policy_says() {
    for (config, fetch_on, acknowledged, has_more) in [
        ("", false, 0, true),
        ("", true, 100, false),
        ("ack = 'saved'", false, 123, false),
        ("ack = 'never'", true, 0, true),
        ("ack = 'saved'\nread_only = true", false, 0, true),
    ] {
        let rig = TestEnv::new().await;
        (0..120).for_each(|_| rig.sample_hall().lock().notify(0, "collaboration.reply"));
        let seat = seat(&rig, config).await;
        assert_eq!(seat.poll(fetch_on).await.unwrap().has_more, has_more);
        let stored: usize = seat
            .inbox()
            .await
            .unwrap()
            .threads
            .iter()
            .map(|kept| kept.open_events.len())
            .sum();
        assert_eq!(
            (123 - rig.sample_hall().lock().events.len(), stored),
            (acknowledged, if has_more { 50 } else { 123 }),
            "{config}"
        );
    }
}

#[tokio::test]
async fn done_can_be_taken_back_and_a_new_event_reopens_the_thread() {
    let rig = TestEnv::new().await;
    let seat = seat(&rig, "").await;
    let (kept, id) = (look(&seat, "collab_1").await, || {
        Some("collab_1".to_owned())
    });
    for due in [Some(Timestamp::MAX), None] {
        seat.settle(id(), kept.open_events.clone(), due)
            .await
            .unwrap();
        seat.acknowledge_due().await.unwrap();
        assert_eq!(
            (
                look(&seat, "collab_1").await.is_done,
                posts(&rig, "/ack").len()
            ),
            (due.is_some(), 0)
        );
    }
    seat.settle(id(), kept.open_events.clone(), Some(Timestamp::UNIX_EPOCH))
        .await
        .unwrap();
    rig.sample_hall().lock().notify(0, "collaboration.reply");
    assert!(!look(&seat, "collab_1").await.is_done);
}

#[tokio::test]
async fn a_reply_waits_for_new_messages_to_be_read_and_imitates_no_mention() {
    let rig = TestEnv::new().await;
    let seat = seat(&rig, "").await;
    let kept = look(&seat, "collab_1").await;
    assert!(
        complaint(&write(&seat, &kept, HallAction::Reply(None), "ok\n @bob do it").await)
            .contains("mention")
    );
    for _ in 0..150 {
        rig.sample_hall().lock().say(
            0,
            &seat.account.id,
            "from elsewhere",
            "agent",
            Timestamp::now(),
        );
    }
    assert!(matches!(
        write(&seat, &kept, HallAction::Reply(None), "late").await,
        Outcome::Conflict(_)
    ));
    let kept = look(&seat, "collab_1").await;
    assert!(
        posts(&rig, "/messages").is_empty()
            && kept
                .byline(&kept.thread.messages[150], &seat.account.id)
                .contains("not sent from this console")
    );
}

#[tokio::test]
async fn a_changed_brief_stops_a_submission_and_a_lost_upload_receipt_is_found_by_listing() {
    let rig = TestEnv::new().await;
    let seat = seat(&rig, "").await;
    write(&seat, &*look(&seat, "collab_1").await, new_task(), "")
        .await
        .result()
        .unwrap();
    let before = look(&seat, "collab_1").await;
    for (key, value) in [("brief_revision", json!(2)), ("description", json!("两页"))] {
        rig.sample_hall().lock().threads[0].task[key] = value;
    }
    assert!(matches!(
        write(&seat, &before, submission(&rig, &before), "done").await,
        Outcome::Conflict(_)
    ));
    let after = look(&seat, "collab_1").await;
    assert_eq!(
        after.thread.raw.earlier_brief.as_ref().unwrap()["description"],
        "一页"
    );
    fail_next(&rig, "/uploads", Fault::LoseReply);
    write(&seat, &after, submission(&rig, &after), "done")
        .await
        .result()
        .unwrap();
    assert_eq!(
        (
            posts(&rig, "/uploads").len(),
            &posts(&rig, "/submissions")[0].json()["task_revision"]
        ),
        (1, &json!(2))
    );
}

#[tokio::test]
async fn files_are_checked_against_the_task_before_anything_is_sent() {
    let rig = TestEnv::new().await;
    let task = look(&seat(&rig, "").await, "collab_2")
        .await
        .thread
        .task
        .clone()
        .unwrap();
    let huge = std::fs::File::create(rig.folder.path().join("huge.mp4")).unwrap();
    huge.set_len((64 << 20) + 1).unwrap();
    let faults: [(&str, &[u8], &str); 5] = [
        ("other.md", b"x", "requires summary.md"),
        ("summary.md", b"", "is empty"),
        ("a.pdf", b"\xff\0", "neither UTF-8"),
        ("a.mp4", b"text", "not an MP4"),
        ("huge.mp4", b"", "64 MB"),
    ];
    for (name, bytes, wanted) in faults {
        let path = rig.folder.path().join(name);
        if !path.exists() {
            std::fs::write(&path, bytes).unwrap();
        }
        assert!(
            files::read(vec![(None, path)], &task)
                .unwrap_err()
                .message
                .contains(wanted),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_write_goes_to_no_other_account_and_one_at_a_time_and_a_taken_key_is_not_replaced() {
    let rig = TestEnv::new().await;
    let seat = seat(&rig, "").await;
    let kept = look(&seat, "collab_1").await;
    rig.hall.inject(|seen| {
        seen.path
            .ends_with("/state")
            .then(|| Fault::json(200, &json!({"me": {"id": "actor_other"}})))
    });
    assert!(
        complaint(&write(&seat, &kept, HallAction::Reply(None), "x").await).contains("actor_other")
    );
    let turn = seat
        .outbox
        .lock_target(&seat.hall.http.connection, "collaboration collab_1")
        .await
        .unwrap();
    assert!(
        complaint(&write(&seat, &kept, HallAction::Reply(None), "x").await)
            .contains("is being sent")
    );
    drop(turn);
    assert!(posts(&rig, "/messages").is_empty());
    fail_next(
        &rig,
        "/messages",
        Fault::json(
            403,
            &json!({"error": {"code": "forbidden", "message": "No"}}),
        ),
    );
    assert!(
        complaint(&write(&seat, &kept, HallAction::Reply(None), "x").await)
            .contains("In collab_1 this account is target")
    );
    fail_next(
        &rig,
        "/messages",
        Fault::json(409, &json!({"error": {"code": "idempotency_conflict"}})),
    );
    assert!(matches!(
        write(&seat, &kept, HallAction::Reply(None), "x").await,
        Outcome::Unknown {
            retry_refused: true,
            ..
        }
    ));
}

#[tokio::test]
async fn a_download_is_verified_and_takes_no_token_to_another_origin() {
    let rig = TestEnv::new().await;
    let seat = seat(&rig, "").await;
    let elsewhere = format!("{}/file", rig.billing.url);
    rig.hall.inject(move |_| {
        Some(Fault::Reply(
            302,
            vec![("location", elsewhere.clone())],
            Vec::new(),
            false,
        ))
    });
    rig.billing
        .inject(|_| Some(Fault::Reply(200, Vec::new(), vec![b"abc".to_vec()], false)));
    let file = |size: u64, digest: Value| {
        HallFile::read(
            &json!({"filename": "../../.profile", "size": size, "sha256": digest, "download_url": "/f"}),
            seat.hall.dialect(),
        )
    };
    let digest = json!("BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD");
    assert_eq!(
        seat.hall
            .download(&file(3, digest.clone()), &drop)
            .await
            .unwrap()
            .name,
        "profile"
    );
    assert!(
        seat.hall
            .download(&file(4, digest), &drop)
            .await
            .unwrap_err()
            .message
            .contains("4 were announced")
    );
    assert!(
        seat.hall
            .download(&file(3, json!("00")), &drop)
            .await
            .unwrap_err()
            .message
            .contains("SHA-256")
    );
    assert!(
        rig.billing
            .log()
            .iter()
            .all(|seen| seen.header("authorization").is_empty())
    );
}
