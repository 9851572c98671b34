//! Trying each connection, and each assumption about it, with reads only: no poll of the hall, and no chat turn.

mod agent;
mod examination;
mod langgraph;
mod lists;
mod shapes;
#[cfg(test)]
mod tests;

use std::{slice, sync::Arc};

use futures_util::future::join_all;
use secrecy::ExposeSecret;
use serde_json::Value;

use self::examination::inside;
pub use self::examination::{Examination, Grade};
use super::{Services, hall::HallSession};
use crate::{
    clients::{
        AgentBackend,
        chat::ChatBackend,
        hall::{self, Hall},
    },
    config::{AgentKind, EVA, HALL, TokenSource},
    error::{ErrorKind, Result},
    model::agent::Feature,
    net::Call,
};

pub async fn examine(services: &Services) -> Vec<Examination<'_>> {
    let agents = services
        .agents
        .iter()
        .map(|agent| examine_agent(&**agent, services));
    let are_others_wanted = !services.config.is_one_agent_chosen;
    let hall = services
        .hall
        .iter()
        .filter(|_| are_others_wanted)
        .map(|hall| examine_hall(hall, services));
    let eva = services
        .eva
        .iter()
        .filter(|_| are_others_wanted)
        .map(|eva| examine_eva(&**eva, services));
    let (agents, hall, eva) = tokio::join!(join_all(agents), join_all(hall), join_all(eva));
    agents.into_iter().chain(hall).chain(eva).collect()
}

async fn examine_agent<'a>(agent: &'a dyn AgentBackend, services: &Services) -> Examination<'a> {
    let mut exam = Examination::new(
        agent.http(),
        format!("agents.{}", toml_edit::Key::new(agent.name())),
    );

    match &agent.http().connection.kind {
        AgentKind::LangGraph(options) => langgraph::examine(&mut exam, agent, options).await,
        AgentKind::Eacp => {
            if let Some(client) = exam.read("protocol", agent.eacp(Feature::Commands)) {
                agent::examine(&mut exam, client, &services.outbox.store).await;
            }
        }
    }
    exam
}

fn token_source(exam: &Examination) -> String {
    match exam.http.token.source() {
        TokenSource::Variable(name) => format!("from ${name}"),
        TokenSource::Command(_) => "from token_command".to_owned(),
        TokenSource::File(_) => "from token_file".to_owned(),
        TokenSource::Stored | TokenSource::Given(_) => "from where `login` keeps it".to_owned(),
    }
}

/// What the first request says of the address, TLS and the token.
fn first_contact<T>(exam: &mut Examination, reply: Result<T>) -> Option<T> {
    let (connection, kind) = (
        &exam.http.connection,
        reply.as_ref().err().map(|error| &error.kind),
    );
    match kind {
        Some(ErrorKind::NoToken) => return exam.read("token", reply),
        Some(ErrorKind::NotConnected | ErrorKind::Interrupted | ErrorKind::Usage) => {
            return exam.read("connection", reply);
        }
        _ => exam.add(
            Grade::Ok,
            "address",
            if connection.proxy.is_some() {
                "it answers, through the proxy"
            } else {
                "it answers"
            },
        ),
    }
    let authority = if connection.ca_file.is_some() {
        "ca_file"
    } else {
        "the system's authorities"
    };
    match (
        connection.address.is_https(),
        connection.address.is_loopback(),
    ) {
        (true, _) => exam.add(
            Grade::Ok,
            "TLS",
            format!("its certificate is trusted by {authority}"),
        ),
        (false, true) => exam.add(Grade::Ok, "TLS", "none, on loopback"),
        (false, false) => exam.add(
            Grade::Note,
            "TLS",
            "none, so the token crosses the network in the clear",
        ),
    }
    let topic = if reply.as_ref().is_err_and(|error| error.needs_token()) {
        format!("token {}", token_source(exam))
    } else {
        "protocol".to_owned()
    };
    exam.read(&topic, reply)
}

fn token_accepted(exam: &mut Examination) {
    let is_empty = exam
        .http
        .token
        .held()
        .is_none_or(|token| token.expose_secret().is_empty());
    exam.add(
        Grade::Ok,
        "token",
        if is_empty {
            "none is set, and none is asked for".to_owned()
        } else {
            format!("{}, and accepted", token_source(exam))
        },
    );
}

async fn examine_hall<'a>(hall: &'a Arc<Hall>, services: &Services) -> Examination<'a> {
    let mut exam = Examination::new(&hall.http, HALL.to_owned());
    let Some(state) = first_contact(&mut exam, hall.http.json(&Call::get(hall::STATE)).await)
    else {
        return exam;
    };
    token_accepted(&mut exam);
    exam.shape("account", slice::from_ref(&state), shapes::ACCOUNT);
    // Only a poll names collaborations, so the threads looked at are those that an earlier one has stored.
    let inbox = async {
        HallSession::remembered(hall, &services.outbox)
            .await
            .ok()??
            .inbox()
            .await
            .ok()
    }
    .await;
    let mut stored = inbox.map(|inbox| inbox.threads).unwrap_or_default();
    stored.sort_by_key(|kept| kept.thread.task.is_none());
    let (mut messages, mut tasks) = (Vec::new(), Vec::new());
    for kept in stored.iter().take(3) {
        if let Ok(thread) = hall.thread(&kept.thread.id, None).await {
            messages.extend(thread.raw.messages);
            tasks.extend(Some(thread.raw.task).filter(Value::is_object));
        }
    }
    exam.shape("messages", &messages, shapes::MESSAGE);
    let submissions = inside(
        &tasks,
        exam.shape("tasks", &tasks, shapes::TASK)
            .get("task_submissions"),
    );
    let files = inside(
        &submissions,
        exam.shape("submissions", &submissions, shapes::SUBMISSION)
            .get("submission_files"),
    );
    exam.shape("files", &files, shapes::FILE);
    exam.unconfirmed
        .push("the poll and acknowledgements, posted_message_id, upload_*, and the words for a task's states");
    exam
}

async fn examine_eva<'a>(eva: &'a dyn ChatBackend, services: &Services) -> Examination<'a> {
    let (http, mut exam) = (eva.http(), Examination::new(eva.http(), EVA.to_owned()));
    if services
        .config
        .eva
        .as_ref()
        .is_some_and(|eva| eva.model.is_some())
    {
        if let Some(found) = first_contact(&mut exam, eva.probe().await) {
            token_accepted(&mut exam);
            exam.add(Grade::Ok, "protocol", found);
            exam.unconfirmed
                .push("that the model streams, and can call tools");
        }
        return exam;
    }
    let dialect = exam.dialect();
    let list = async |path: &str| match http.json(&Call::get(path)).await {
        Err(error) if matches!(error.status(), Some(404 | 405)) => Ok(None),
        other => other.map(Some),
    };
    let items = |exam: &mut Examination, topic: &str, reply: Option<Value>| {
        let Some(reply) = reply else {
            exam.add(
                Grade::Note,
                topic,
                "the kernel lists none, so the console's own record is used; or see eva_*_route",
            );
            return None;
        };
        let place = if reply.is_array() {
            Some(String::new())
        } else {
            exam.locate(topic, slice::from_ref(&reply), &shapes::ITEMS, &[])
        };
        Some(inside(&[reply], Some(&place?)))
    };
    let Some(listed) = first_contact(&mut exam, list(dialect.eva_routes.chats.path()).await) else {
        return exam;
    };
    token_accepted(&mut exam);
    exam.unconfirmed.push(
        "a turn: the other routes, all that is sent (eva_*_key), and the events that come back",
    );
    let Some(chats) = items(&mut exam, "chats", listed) else {
        return exam;
    };
    let id = exam
        .shape("chats", &chats, shapes::CHAT)
        .get("eva_chat_id")
        .and_then(|place| chats.last()?.pointer(place))
        .map(crate::json::plain);
    if let Some(Ok(path)) = id.map(|id| dialect.eva_routes.history.with(&id))
        && let Some(reply) = exam.read("messages", list(&path).await)
        && let Some(messages) = items(&mut exam, "messages", reply)
    {
        exam.shape("messages", &messages, shapes::SAID);
    }
    exam
}
