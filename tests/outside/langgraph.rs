//! The commands for a LangGraph case, against a stand-in server that has one thread with one
//! question.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::{Method, StatusCode, Uri},
};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::operator::Operator;

const THREAD_ID: &str = "01990000-0000-7000-8000-000083052b06";
const SHORT_NAME: &str = "83052b06";
const INTERRUPT_ID: &str = "e8ff2b5b7c6f91037b71c996b03a0fe3";

/// What the stand-in knows, and how it behaves.
#[derive(Default)]
struct Graph {
    /// The request that started each run after the first.
    answers: Vec<Value>,
    fails_after_answer: bool,
    is_deleted: bool,
    /// Another console's claim on the step: its key, and its id once a request has met it.
    rival_key: Option<&'static str>,
    rival_id: Option<Value>,
}

impl Graph {
    fn reply(&mut self, method: &Method, path: &str, body: Value) -> Option<Value> {
        if self.is_deleted {
            return None;
        }

        let route = path.replace(THREAD_ID, "ID");
        match (method.as_str(), route.as_str()) {
            ("POST", "/threads/search") if body["status"] == self.thread()["status"] => {
                Some(json!([self.thread()]))
            }
            ("POST", "/threads/search") => Some(json!([])),
            ("POST", "/threads") => Some(self.claim(&body)),
            ("GET", "/threads/ID") => Some(self.thread()),
            ("GET", "/threads/ID/state") => Some(self.state()),
            ("GET", "/threads/ID/runs") => Some(json!([self.newest_run()])),
            ("GET", "/threads/ID/runs/r1") => Some(self.newest_run()),
            ("POST", "/threads/ID/state") => Some(json!({})),
            ("POST", "/threads/ID/runs") => {
                self.answers.push(body);
                Some(self.newest_run())
            }
            _ => None,
        }
    }

    fn has_failed(&self) -> bool {
        self.fails_after_answer && !self.answers.is_empty()
    }

    fn thread(&self) -> Value {
        if self.has_failed() {
            return json!({
                "thread_id": THREAD_ID,
                "status": "error",
                "error": {"message": "The ledger is down"},
            });
        }

        let status = if self.answers.is_empty() {
            "interrupted"
        } else {
            "idle"
        };
        json!({"thread_id": THREAD_ID, "status": status})
    }

    fn state(&self) -> Value {
        if !self.answers.is_empty() {
            return json!({"checkpoint": {"checkpoint_id": "c1"}});
        }

        let question = json!({
            "id": INTERRUPT_ID,
            "value": "How much?",
            "response_schema": {"type": "integer"},
        });
        json!({
            "checkpoint": {"checkpoint_id": "c0"},
            "tasks": [{"name": "refund", "interrupts": [question]}],
        })
    }

    fn newest_run(&self) -> Value {
        let status = if self.has_failed() {
            "error"
        } else {
            "success"
        };

        let run_id = format!("r{}", self.answers.len());
        json!({"run_id": run_id, "status": status, "assistant_id": "a1"})
    }

    fn claim(&mut self, request: &Value) -> Value {
        let id = &request["thread_id"];
        let metadata = match self.rival_key {
            Some(key) if self.rival_id.get_or_insert(id.clone()) == id => {
                json!({"key": key, "actor": "bob"})
            }
            _ => request["metadata"].clone(),
        };

        json!({"thread_id": id, "status": "idle", "metadata": metadata})
    }
}

/// An operator who has read the stand-in's one case.
struct Scene {
    me: Operator,
    graph: Arc<Mutex<Graph>>,
    /// The flags that name the server.
    connection: String,
    case: Value,
}

impl Scene {
    async fn new(graph: Graph) -> Self {
        let graph = Arc::new(Mutex::new(graph));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let connection = format!(
            "--agent-url http://{} --agent-kind langgraph",
            listener.local_addr().unwrap()
        );
        let router = Router::new().fallback(serve).with_state(graph.clone());
        tokio::spawn(axum::serve(listener, router).into_future());

        let me = Operator::new().await;
        let case = me
            .records(&format!("{connection} cases list"))
            .await
            .remove(0);
        Self {
            me,
            graph,
            connection,
            case,
        }
    }

    fn answer(&self, options: &str) -> String {
        let id = self.case["id"].as_str().unwrap();

        self.write(&format!("answer {id} {options}"))
    }

    /// The command line for a write to the case, at the version that was read.
    fn write(&self, subcommand: &str) -> String {
        let version = self.case["version"].as_str().unwrap();

        format!(
            "{} cases {subcommand} --expected-version {version} --reason ok",
            self.connection
        )
    }

    fn answers_received(&self) -> Vec<Value> {
        let graph = self.graph.lock().unwrap();

        graph
            .answers
            .iter()
            .map(|request| request["command"]["resume"][INTERRUPT_ID].clone())
            .collect()
    }
}

async fn serve(
    State(graph): State<Arc<Mutex<Graph>>>,
    method: Method,
    uri: Uri,
    body: Bytes,
) -> Result<Json<Value>, StatusCode> {
    let body = serde_json::from_slice(&body).unwrap_or_default();

    graph
        .lock()
        .unwrap()
        .reply(&method, uri.path(), body)
        .map(Json)
        .ok_or(StatusCode::NOT_FOUND)
}

#[tokio::test]
async fn a_second_answer_is_a_conflict_and_is_not_sent() {
    let scene = Scene::new(Graph::default()).await;
    scene
        .me
        .expect(&scene.answer("--value -5"), 0, "has finished")
        .await;

    scene
        .me
        .expect(&scene.answer("--value 6"), 3, "no longer waiting")
        .await;

    assert_eq!(scene.answers_received(), [json!(-5)]);
}

#[tokio::test]
async fn an_answer_to_a_deleted_thread_is_a_conflict() {
    let scene = Scene::new(Graph::default()).await;

    scene.graph.lock().unwrap().is_deleted = true;

    scene
        .me
        .expect(&scene.answer("--value 5"), 3, "version conflict")
        .await;
}

#[tokio::test]
async fn an_answer_that_does_not_fit_is_not_sent() {
    let scene = Scene::new(Graph::default()).await;

    scene
        .me
        .expect(&scene.answer("--text five"), 1, "does not fit")
        .await;

    assert!(scene.answers_received().is_empty());
}

#[tokio::test]
async fn a_case_is_shown_by_its_short_name() {
    let scene = Scene::new(Graph::default()).await;

    let show = format!("{} cases show {SHORT_NAME}", scene.connection);

    scene.me.expect(&show, 0, THREAD_ID).await;
}

#[tokio::test]
async fn a_write_needs_the_full_id() {
    let scene = Scene::new(Graph::default()).await;

    let answer = scene.write(&format!("answer {SHORT_NAME} --value 5"));
    let hint = "Use the full id, which `eva-console cases list` shows";
    scene.me.expect(&answer, 1, hint).await;

    assert!(scene.answers_received().is_empty());
}

#[tokio::test]
async fn a_dismissal_is_reported_with_the_verb_of_the_case() {
    let scene = Scene::new(Graph::default()).await;

    let dismiss = scene.write(&format!("resolve {THREAD_ID}"));

    scene.me.expect(&dismiss, 0, "Dismissed 83052b06 on").await;
}

#[tokio::test]
async fn a_selection_is_reported_in_plain_words() {
    let me = Operator::new().await;

    let select = "cases select M-1041 --kind program --candidate p-12 \
                  --expected-version 1 --reason ok";

    me.expect(select, 0, "Selected \"").await;
}

#[tokio::test]
async fn a_run_that_fails_says_that_the_answer_was_delivered() {
    let scene = Scene::new(Graph {
        fails_after_answer: true,
        ..Graph::default()
    })
    .await;

    let message = "the answer was delivered, \
                   but the run on thread 83052b06 then failed: The ledger is down";
    scene
        .me
        .expect(&scene.answer("--value 5"), 1, message)
        .await;
}

#[tokio::test]
async fn a_claim_stops_the_answer_until_it_is_overruled_by_its_key() {
    let scene = Scene::new(Graph {
        rival_key: Some("k7"),
        ..Graph::default()
    })
    .await;

    scene
        .me
        .expect(&scene.answer("--value 1"), 3, "--overrule-claim k7")
        .await;
    scene
        .me
        .expect(
            &scene.answer("--value 2 --overrule-claim other"),
            3,
            "bob claimed",
        )
        .await;
    scene
        .me
        .expect(
            &scene.answer("--value 3 --overrule-claim k7"),
            0,
            "only for a console that has died",
        )
        .await;

    assert_eq!(scene.answers_received(), [json!(3)]);
}

#[tokio::test]
async fn a_langgraph_server_says_what_it_does_not_offer() {
    let scene = Scene::new(Graph::default()).await;

    for command in ["views list", "command", "operation", "llm-binding get"] {
        scene
            .me
            .expect(
                &format!("{} {command}", scene.connection),
                1,
                "a LangGraph server does not offer",
            )
            .await;
    }
}

#[tokio::test]
async fn what_is_for_langgraph_is_refused_on_an_eacp_agent() {
    let me = Operator::new().await;

    me.expect(
        "cases approve M-1041 --expected-version 1 --reason ok",
        1,
        "Use resolve",
    )
    .await;
    me.expect("settings --assistant chat get", 2, "no assistants")
        .await;
    me.expect("status --agent-kind langgraph", 2, "needs --agent-url")
        .await;

    assert!(me.mail.writes().is_empty());
}
