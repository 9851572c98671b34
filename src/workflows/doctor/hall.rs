//! Examines the hall: the account, and the messages and tasks of a few threads.

use std::sync::Arc;

use super::{connection, examination::Examination, samples::nested_records, shapes};
use crate::{
    clients::hall::{self, Hall},
    net::Call,
    outbox::Outbox,
    workflows::hall::HallSession,
};

const MAX_THREADS_READ: usize = 3;

pub async fn examine<'a>(hall: &'a Arc<Hall>, outbox: &Outbox) -> Examination<'a> {
    let mut exam = Examination::new(&hall.http);

    let reply = hall.http.json(&Call::get(hall::STATE_PATH)).await;
    let Some(state) = connection::check_first_reply(&mut exam, reply) else {
        return exam;
    };
    connection::report_token_accepted(&mut exam);

    exam.check_fields("account", &[state], shapes::ACCOUNT);
    check_threads(&mut exam, hall, outbox).await;

    exam.cannot_confirm("Polls and acknowledgements work.");
    exam.cannot_confirm(
        "The dialect is right about posts and uploads (posted_message_id, upload_*), and about \
         the words for a task's states.",
    );
    exam
}

async fn check_threads(exam: &mut Examination<'_>, hall: &Arc<Hall>, outbox: &Outbox) {
    let mut messages = Vec::new();
    let mut tasks = Vec::new();

    for id in sample_thread_ids(hall, outbox).await.unwrap_or_default() {
        let Ok(thread) = hall.thread(&id, None).await else {
            continue;
        };

        messages.extend(thread.raw.messages);
        if thread.raw.task.is_object() {
            tasks.push(thread.raw.task);
        }
    }

    exam.check_fields("messages", &messages, shapes::HALL_MESSAGE);
    let task_fields = exam.check_fields("tasks", &tasks, shapes::TASK);

    let submissions = nested_records(&tasks, task_fields.pointer("task_submissions"));
    let submission_fields = exam.check_fields("submissions", &submissions, shapes::SUBMISSION);

    let files = nested_records(&submissions, submission_fields.pointer("submission_files"));
    exam.check_fields("files", &files, shapes::FILE);
}

/// The hall names its threads only in a poll, which the doctor does not send. So the samples are
/// threads that an earlier poll has stored. Threads with a task come first.
async fn sample_thread_ids(hall: &Arc<Hall>, outbox: &Outbox) -> Option<Vec<String>> {
    let session = HallSession::from_store(hall, outbox).await.ok().flatten()?;
    let mut stored_threads = session.inbox().await.ok()?.threads;

    stored_threads.sort_by_key(|stored| stored.thread.task.is_none());
    stored_threads.truncate(MAX_THREADS_READ);

    Some(
        stored_threads
            .iter()
            .map(|stored| stored.thread.id.clone())
            .collect(),
    )
}
