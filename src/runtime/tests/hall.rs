use super::*;

#[tokio::test]
async fn both_roles_at_the_hall() {
    let env = TestEnv::new().await;
    std::fs::write(env.folder.path().join("r.md"), "# 摘要").unwrap();
    drive(&env.with_hall(""), (80, 24), async |screen| {
        screen.see("Hall 3").await;
        screen.keys("5r好的");
        screen.see("Reply: 好的").await;
        env.sample_hall()
            .lock()
            .say(0, "actor_林", "补充：只要一页", "human", Timestamp::now());
        screen.keys("<Ctrl-S><Ctrl-S>");
        screen.see("Stopped: messages arrived").await;
        screen.see("补充：只要一页").await;
        screen.take_time_to_read().await;
        screen.keys("<Ctrl-S>");
        screen.see("Done: reply").await;
        // The counterpart answers at a poll, which must not fall inside the next prompt.
        screen.keys("<Ctrl-R>");
        screen.see("Thanks. Yes").await;
        screen.keys("n<Enter>摘要<Enter>jjj<Enter>按类别<Enter>jj<Enter>r.md<Ctrl-S>");
        screen.see("This locks 1 credit of 林's").await;
        screen.take_time_to_read().await;
        screen.keys("<Enter>");
        screen.see("Done: task").await;
        screen.keys(&format!(
            "s<Enter>{}/r.md<Ctrl-S>first try",
            env.folder.path().display()
        ));
        screen.see("r.md · text/markdown").await;
        screen.take_time_to_read().await;
        screen.keys("<Ctrl-S>");
        screen.see("Done: submission").await;

        screen.keys("icollab_2<Enter>");
        screen.see("collab_2 · you are the requester").await;
        screen.keys("o<Enter>");
        screen.see("size and SHA-256 verified").await;
        screen.keys("qv<Enter><Ctrl-S>too thin");
        screen
            .see("[ ] Not met: Gives the three main complaints")
            .await;
        screen.keys("<Ctrl-C>vj<Enter><Ctrl-S>");
        screen.see("Accepting sub_1 pays 1 credit").await;
        screen.take_time_to_read().await;
        screen.keys("<Ctrl-S>");
        screen.see("Done: review").await;
    })
    .await;
    let sent: Vec<_> = env
        .hall
        .writes()
        .into_iter()
        .filter(|seen| !seen.path.contains("/agent/"))
        .map(|seen| seen.json())
        .collect();
    assert_eq!(
        (sent.len(), &sent[0]["reply_to"]),
        (4, &env.sample_hall().lock().threads[0].messages[1]["id"])
    );
    assert_eq!(
        sent[3]["feedback"],
        "[x] Met: Names the sample size\n[x] Met: Gives the three main complaints\ntoo thin"
    );
}

#[tokio::test]
async fn a_reply_of_unknown_outcome_that_is_sent_again_in_the_next_run_is_posted_once() {
    let env = TestEnv::new().await;
    let (is_down, mut has_posted) = (Arc::new(std::sync::atomic::AtomicBool::new(true)), false);
    let outage = is_down.clone();
    env.hall.inject(
        move |seen| match seen.is_write() && seen.path.ends_with("/messages") {
            _ if !outage.load(std::sync::atomic::Ordering::Relaxed) => None,
            true => {
                has_posted = true;
                Some(Fault::LoseReply)
            }
            false => has_posted.then(|| Fault::problem(400, "DOWN")),
        },
    );
    drive(&env.with_hall(""), (120, 36), async |screen| {
        screen.see("Hall 3").await;
        screen.keys("5r好的<Ctrl-S>");
        screen.see("Ctrl-S retry with the same key").await;
    })
    .await;
    is_down.store(false, std::sync::atomic::Ordering::Relaxed);
    drive(&env.with_hall(""), (120, 36), async |screen| {
        screen.see("Hall ").await;
        screen.keys("5icollab_1<Enter>");
        screen.see("collab_1 · you are the target").await;
        screen.keys("r<Ctrl-S>");
        screen.see("Nothing was sent: write 1 has").await;
        screen.take_time_to_read().await;
        screen.keys("<Ctrl-S>");
        screen.see("Done: reply").await;
    })
    .await;
    assert_eq!(
        env.sample_hall().lock().threads[0]
            .messages
            .iter()
            .filter(|message| message["content"] == "好的")
            .count(),
        1
    );
}

#[tokio::test]
async fn stored_threads_and_a_draft_outlast_a_refused_token_which_stops_writes() {
    let env = TestEnv::new().await;
    drive(&env.with_hall(""), (120, 36), async |screen| {
        screen.see("Hall 3").await;
        screen.keys("5rчерновик");
        screen.see("черновик").await;
    })
    .await;
    files::save(&env.folder.path().join("hall"), b"revoked-token", true).unwrap();
    drive(&env.with_hall(""), (120, 36), async |screen| {
        screen.see("hall ✕ token refused").await;
        screen.keys("5r<Ctrl-S>");
        for text in [
            "请把上周",
            "Reply: черновик",
            "Nothing was sent: the hall refused the token",
        ] {
            screen.see(text).await;
        }
    })
    .await;
    assert!(
        env.hall
            .writes()
            .iter()
            .all(|seen| seen.path.ends_with("/poll"))
    );
}
