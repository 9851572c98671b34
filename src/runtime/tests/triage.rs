//! Working through the cases of the demo's agents.

use std::fs;

use super::*;

#[tokio::test]
async fn a_conflict_is_shown_in_the_prompt_and_the_write_is_sent_again_under_a_new_key() {
    let env = TestEnv::new().await;
    // With no events, nothing tells the console of the colleague's edit.
    env.mail_agent().lock().manifest["capabilities"] = json!({});

    drive(&env.services(""), (80, 24), async |screen| {
        screen.see("Cases 17").await;
        screen.see("ready no events").await;
        screen.keys("2cj<Enter><Ctrl-U>14<Enter><Ctrl-S>Уточнили по телефону");
        screen.see("Reason: Уточнили по телефону").await;

        env.mail_agent().lock().let_colleague_edit(None);
        screen.keys("<Enter><Enter>");
        screen.see("Version conflict").await;
        screen.snapshot("conflict");

        screen.take_time_to_read().await;
        assert_eq!(env.mail.writes().len(), 1, "the doubled Enter sent a write");

        screen.keys("<Enter>");
        screen.see("M-1042 · version 1").await;
    })
    .await;

    let [refused, accepted] = &env.mail.writes()[..] else {
        panic!("{:?}", env.mail.writes())
    };
    assert_ne!(refused.idempotency_key(), accepted.idempotency_key());
    assert_eq!(
        accepted.json(),
        json!({
            "expected_version": 2,
            "actor": "eva:user/42",
            "reason": "Уточнили по телефону",
            "fields": {"seats": 14},
        })
    );
}

#[tokio::test]
async fn every_action_and_a_batch_clear_the_queue_of_both_agents() {
    let env = TestEnv::new().await;
    let folder = env.folder.path();
    fs::write(folder.join("новый.csv"), "a;b\n1;2\n").unwrap();

    drive(&env.with_both_agents(), (160, 40), async |screen| {
        screen.see("Cases 33 ").await;

        // Select a candidate.
        screen.keys("2js<Enter>fits best<Enter>");
        screen.see("Selected \"").await;

        // Replace the next case's document, with a path that Tab completes.
        screen.keys(&format!("f{}/нов<Tab>", folder.display()));
        screen.see("новый.csv").await;
        screen.keys("<Enter>");
        screen.see("новый.csv · 8 B").await;
        screen.keys("a better copy<Enter>");
        screen.see("Replaced the document of B-308").await;

        // Look at the new document, and resume its case with a recalled reason.
        screen.keys("ko");
        screen.see("1 │ 2").await;
        screen.keys("qu<Up><Enter>");
        screen.see("Resumed B-308").await;

        // Resolve all other cases in one batch.
        screen.keys("*rall checked<Enter>");
        screen.see("Finished: 32 done.").await;
        screen.keys("<Esc>");
        screen.see("The queue is clear").await;
    })
    .await;

    // Each agent got its single writes, and then its share of the batch.
    assert_eq!(env.mail.writes().len(), 1 + 17);
    assert_eq!(env.billing.writes().len(), 2 + 15);
}

/// Not text, so the console has no preview for it.
const BINARY_FILE: [u8; 2] = [0, 255];

fn binary_file_named(name: &str) -> Fault {
    let disposition = format!("attachment; filename=\"{name}\"");
    let headers = vec![("content-disposition", disposition)];
    let stays_open = false;

    Fault::Reply(200, headers, vec![BINARY_FILE.to_vec()], stays_open)
}

#[tokio::test]
async fn a_file_with_no_preview_is_saved_inside_the_downloads_folder_with_a_command_to_fetch_it() {
    let env = TestEnv::new().await;
    env.mail.inject(|request| {
        let is_source_file = request.path.ends_with("source-file");
        is_source_file.then(|| binary_file_named("../../.profile"))
    });

    drive(&env.services(""), (110, 40), async |screen| {
        screen.see("Cases 17").await;

        screen.keys("2o");
        screen.see("downloads/profile ").await;

        screen.keys("qo");
        screen.see("downloads/profile-2").await;
        screen.see("scp ").await;
    })
    .await;

    let saved = fs::read(env.folder.path().join("state/downloads/profile")).unwrap();
    assert_eq!(saved, BINARY_FILE);
}
