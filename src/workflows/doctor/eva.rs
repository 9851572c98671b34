//! Examines the connection to Eva, which leads either to a model gateway or to Eva's kernel.

use serde_json::Value;

use super::{connection, examination::Examination, shapes};
use crate::{
    clients::chat::ChatBackend,
    config::Config,
    error::Result,
    json,
    net::{Call, Http},
};

pub async fn examine<'a>(eva: &'a dyn ChatBackend, config: &Config) -> Examination<'a> {
    let mut exam = Examination::new(eva.http());
    let is_gateway = config.eva.as_ref().is_some_and(|eva| eva.model.is_some());

    if is_gateway {
        check_gateway(&mut exam, eva).await;
    } else {
        check_kernel(&mut exam).await;
    }
    exam
}

async fn check_gateway(exam: &mut Examination<'_>, gateway: &dyn ChatBackend) {
    let Some(description) = connection::check_first_reply(exam, gateway.probe().await) else {
        return;
    };
    if gateway.probe_needs_token().await {
        connection::report_token_accepted(exam);
    } else {
        exam.note(
            "token",
            "No token was tested, because the gateway does not ask for one to list its models. \
             The first chat will show whether the right one is set.",
        );
    }

    exam.ok("protocol", format!("This is {description}."));
    exam.cannot_confirm("The model streams its replies, and can call tools.");
}

async fn check_kernel(exam: &mut Examination<'_>) {
    let reply = fetch_if_offered(exam.http, exam.dialect().eva_routes.chats.path()).await;
    let Some(reply) = connection::check_first_reply(exam, reply) else {
        return;
    };
    connection::report_token_accepted(exam);

    exam.cannot_confirm(
        "The dialect is right about a chat turn: its routes, the names that are sent (eva_*_key) \
         and the events that come back.",
    );

    let Some(chats) = listed_records(exam, "chats", reply) else {
        return;
    };
    let chat_fields = exam.check_fields("chats", &chats, shapes::CHAT);

    if let Some(id_pointer) = chat_fields.pointer("eva_chat_id")
        && let Some(id) = chats.last().and_then(|chat| chat.pointer(id_pointer))
    {
        check_messages(exam, &json::plain_text(id)).await;
    }
}

async fn check_messages(exam: &mut Examination<'_>, chat_id: &str) {
    let Ok(path) = exam.dialect().eva_routes.history.with_id(chat_id) else {
        return;
    };

    let reply = fetch_if_offered(exam.http, &path).await;
    let Some(reply) = exam.require("messages", reply) else {
        return;
    };

    if let Some(messages) = listed_records(exam, "messages", reply) {
        exam.check_fields("messages", &messages, shapes::CHAT_MESSAGE);
    }
}

/// Returns `None` if the kernel has no such route.
async fn fetch_if_offered(http: &Http, path: &str) -> Result<Option<Value>> {
    match http.json(&Call::get(path)).await {
        Ok(reply) => Ok(Some(reply)),
        Err(error) if matches!(error.status(), Some(404 | 405)) => Ok(None),
        Err(error) => Err(error),
    }
}

/// The records in a reply from [`fetch_if_offered`]. Adds a note if the route is not offered.
fn listed_records(exam: &mut Examination, topic: &str, reply: Option<Value>) -> Option<Vec<Value>> {
    let Some(reply) = reply else {
        let finding = format!(
            "The kernel does not list {topic}, so the console uses the ones that it has stored. \
             If the kernel lists them at another route, set the dialect's eva_*_route entry."
        );
        exam.note(topic, finding);
        return None;
    };

    exam.records_in(topic, &reply, &shapes::LIST_ITEMS)
}
