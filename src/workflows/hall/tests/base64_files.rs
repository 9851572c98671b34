//! Delivering files that are neither text nor MP4, where the dialect allows it.

use serde_json::{Value, json};

use super::*;
use crate::{
    error::Result,
    workflows::hall::{
        actions::TaskBrief,
        files::{FileToSubmit, read_deliverables},
    },
};

const BASE64_ON: &str = "[hall.dialect]\nfile_base64 = true";

/// Creates a task that requires this file, submits the file, and returns its artifact as sent.
async fn deliver(hall_config: &str, name: &str, bytes: &[u8]) -> Result<Value> {
    let hall = TestHall::with_config(hall_config).await;
    let brief = TaskBrief {
        title: "Poster".into(),
        description: "One page".into(),
        criteria: vec!["Legible".into()],
        files: vec![name.into()],
        credits: 1,
    };
    let seen = hall.look_at("collab_1").await;
    assert_done(&hall.write(&seen, HallAction::CreateTask(brief), "").await);

    let path = hall.env.folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();

    let seen = hall.look_at("collab_1").await;
    let task = seen.thread.task.as_ref().unwrap();
    let files = vec![FileToSubmit::under_its_own_name(path)];
    let submission = HallAction::Submit {
        revision: task.revision.clone(),
        files: read_deliverables(files, task, hall.session.file_kinds())?,
    };
    assert_done(&hall.write(&seen, submission, "here").await);

    Ok(hall.posts("/submissions")[0].json()["artifacts"][0].clone())
}

#[tokio::test]
async fn a_binary_file_is_sent_as_base64() {
    let artifact = deliver(BASE64_ON, "a.png", b"\x89PNG\xff").await.unwrap();

    let expected =
        json!({"filename": "a.png", "media_type": "image/png", "content_base64": "iVBOR/8="});
    assert_eq!(artifact, expected);
}

#[tokio::test]
async fn the_dialect_gives_the_key_and_the_constants() {
    let config = format!(
        "{BASE64_ON}\nfile_base64_key = 'content'\nfile_base64_constants = {{ encoding = 'base64' }}"
    );

    let artifact = deliver(&config, "a.qqq", b"\0").await.unwrap();

    let expected = json!({
        "filename": "a.qqq",
        "media_type": "application/octet-stream",
        "encoding": "base64",
        "content": "AA==",
    });
    assert_eq!(artifact, expected);
}

#[tokio::test]
async fn text_is_still_sent_as_text() {
    let artifact = deliver(BASE64_ON, "a.md", b"# Plan").await.unwrap();

    assert_eq!(artifact["content"], "# Plan");
}

#[tokio::test]
async fn a_text_file_in_another_encoding_is_still_refused() {
    let error = deliver(BASE64_ON, "a.md", b"\xcf\xeb").await.unwrap_err();

    assert_contains(&error.message, "is not UTF-8 text");
}
