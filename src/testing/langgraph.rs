//! A small stand-in for a LangGraph server, and consoles that reach it through a fault proxy.
//!
//! It is as careless as the real server at its worst: every run passes the stop that its thread is
//! at, whichever question the run was meant for. Only the client's own checks can keep a thread
//! from moving twice.

use std::{
    collections::HashMap,
    fs,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Query, State},
    http::{Method, StatusCode, Uri},
};
use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tempfile::TempDir;
use uuid::Uuid;

use super::fault_proxy::FaultProxy;
use crate::{
    config::{Config, Overrides},
    files::{self, IfExists},
    workflows::Services,
};

pub const ASSISTANT_ID: &str = "8b18c3f0-0000-4000-8000-000000000001";
/// Every question has this id, as the questions of one node have in LangGraph 1.0.
pub const INTERRUPT_ID: &str = "e8ff2b5b7c6f91037b71c996b03a0fe3";
/// A text in every thread's state.
pub const STATE_TEXT: &str = "private state";
/// A secret in the context of every thread's first run.
pub const CONTEXT_SECRET: &str = "hunter-in-context";

/// A point at which a graph stops.
#[derive(Clone)]
pub enum Stop {
    Interrupt {
        value: Value,
        response_schema: Value,
    },
    Breakpoint,
    Failure,
}

impl Stop {
    pub fn question(value: impl Into<Value>) -> Self {
        Self::Interrupt {
            value: value.into(),
            response_schema: Value::Null,
        }
    }
}

/// One thread. A claim is a thread that has no stops and no runs.
#[derive(Default)]
pub struct FakeThread {
    /// The stops that are still ahead. The thread waits at the first.
    stops: Vec<Stop>,
    /// The oldest run comes first.
    pub runs: Vec<Value>,
    metadata: Value,
    created_at: Timestamp,
    updated_at: Timestamp,
    is_dismissed: bool,
}

/// Everything that the server holds.
pub struct FakeServer {
    pub threads: IndexMap<String, FakeThread>,
    /// The versions of the only assistant, oldest first.
    pub versions: Vec<Value>,
    /// Moves by a second at each change.
    clock: Timestamp,
}

/// The server, a fault proxy in front of it, and a folder for the consoles' files.
pub struct LangGraphEnv {
    pub shared_server: Arc<Mutex<FakeServer>>,
    pub proxy: FaultProxy,
    folder: TempDir,
}

impl LangGraphEnv {
    pub async fn new() -> Self {
        let mut server = FakeServer {
            threads: IndexMap::new(),
            versions: Vec::new(),
            clock: Timestamp::now(),
        };
        server
            .save_context(&json!({"tone": "calm", "delay_ms": 5, "api_key": "hunter-in-settings"}));
        let shared_server = Arc::new(Mutex::new(server));

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = Router::new()
            .fallback(respond)
            .with_state(shared_server.clone());
        tokio::spawn(async { axum::serve(listener, router).await });

        Self {
            shared_server,
            proxy: FaultProxy::in_front_of(&url).await,
            folder: tempfile::tempdir().unwrap(),
        }
    }

    pub fn server(&self) -> MutexGuard<'_, FakeServer> {
        self.shared_server.lock().unwrap()
    }

    /// A new run of Ada's console. `extra_config` follows the server's table in the config.
    pub fn console(&self, extra_config: &str) -> Services {
        self.console_of("ada", extra_config)
    }

    /// Each operator has an outbox of their own.
    pub fn console_of(&self, actor: &str, extra_config: &str) -> Services {
        let folder = self.folder.path();
        let path = folder.join("config.toml");
        let table = format!(
            "[agents.graphs]\nkind = 'langgraph'\nurl = '{}'\ntoken_file = 'token'",
            self.proxy.url
        );

        files::save(&folder.join("token"), b"a-token", IfExists::Replace).unwrap();
        fs::write(&path, format!("actor = '{actor}'\n{table}\n{extra_config}")).unwrap();

        Services::new(Config::load_from(path, folder.join(actor), &Overrides::default()).unwrap())
    }

    /// Whether any of Ada's database files holds this text, freed pages included.
    pub fn has_stored(&self, text: &str) -> bool {
        let entries = fs::read_dir(self.folder.path().join("ada")).unwrap();
        let mut contents = entries.filter_map(|entry| fs::read(entry.unwrap().path()).ok());

        contents.any(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
    }
}

impl FakeServer {
    /// Starts a thread that waits at the first of these stops, and returns its id.
    pub fn start(&mut self, stops: impl IntoIterator<Item = Stop>) -> String {
        let id = Uuid::new_v4().to_string();
        self.start_with_id(&id, stops);

        id
    }

    /// Starts a thread with this id, which waits at the first of these stops.
    pub fn start_with_id(&mut self, id: &str, stops: impl IntoIterator<Item = Stop>) {
        self.create_thread(
            id,
            json!({"graph_id": "chat", "assistant_id": ASSISTANT_ID}),
        );

        let request = json!({
            "context": {"api_key": CONTEXT_SECRET},
            "interrupt_before": ["pay"],
            "interrupt_after": null,
        });
        self.run(id, &request);
        self.threads[id].stops = stops.into_iter().collect();
    }

    /// Leaves an existing thread as it is.
    pub fn create_thread(&mut self, id: &str, metadata: Value) -> Value {
        let now = self.tick();
        let new = FakeThread {
            metadata,
            created_at: now,
            updated_at: now,
            ..FakeThread::default()
        };

        self.threads.entry(id.to_owned()).or_insert(new).row(id)
    }

    /// Moves the thread past its stop.
    pub fn run(&mut self, thread_id: &str, request: &Value) -> Value {
        let now = self.tick();
        let thread = &mut self.threads[thread_id];
        thread.updated_at = now;
        if !thread.stops.is_empty() {
            thread.stops.remove(0);
        }

        let status = match thread.stops.first() {
            Some(Stop::Failure) => "error",
            _ => "success",
        };
        let run = json!({
            "run_id": Uuid::new_v4().to_string(),
            "assistant_id": ASSISTANT_ID,
            "status": status,
            "metadata": request["metadata"],
            "kwargs": request,
        });
        thread.runs.push(run.clone());
        run
    }

    /// How many runs the thread has had since the one that started it.
    pub fn steps_passed(&self, thread_id: &str) -> usize {
        self.threads[thread_id].runs.len() - 1
    }

    pub fn newest_run(&mut self, thread_id: &str) -> &mut Value {
        self.threads[thread_id].runs.last_mut().unwrap()
    }

    pub fn claim_count(&self) -> usize {
        self.threads
            .values()
            .filter(|thread| thread.runs.is_empty())
            .count()
    }

    pub fn assistant(&self) -> Value {
        self.versions.last().cloned().unwrap_or_default()
    }

    /// Saves a new version, as another client would.
    pub fn save_context(&mut self, context: &Value) {
        self.patch_assistant(&json!({"context": context}));
    }

    fn patch_assistant(&mut self, request: &Value) -> Value {
        self.versions.push(json!({
            "assistant_id": ASSISTANT_ID,
            "graph_id": "chat",
            "name": "chat",
            "created_at": "2026-12-26T09:00:00+00:00",
            "version": self.versions.len() + 1,
            "context": request["context"],
            "metadata": request.get("metadata").unwrap_or(&self.assistant()["metadata"]),
        }));
        self.assistant()
    }

    fn tick(&mut self) -> Timestamp {
        self.clock += SignedDuration::from_secs(1);
        self.clock
    }

    fn matching(&self, query: &Value) -> Vec<Value> {
        let mut rows: Vec<Value> = self
            .threads
            .iter()
            .map(|(id, thread)| thread.row(id))
            .collect();

        if let Some(status) = query.get("status") {
            rows.retain(|row| row["status"] == *status);
        }
        for (name, value) in query["metadata"].as_object().into_iter().flatten() {
            rows.retain(|row| row["metadata"][name] == *value);
        }

        if let Some(field) = query["sort_by"].as_str() {
            rows.sort_by_key(|row| row[field].to_string());
        }
        if query["sort_order"] == "desc" {
            rows.reverse();
        }
        rows
    }

    /// `None` is a 404.
    fn route(&mut self, method: &str, path: &[&str], request: &Value) -> Option<Value> {
        let reply = match (method, path) {
            ("GET", ["ok"]) => json!({"ok": true}),
            ("GET", ["info"]) => json!({"version": "0.16.7", "langgraph_py_version": "1.3.6"}),

            ("POST", ["threads"]) => {
                self.create_thread(request["thread_id"].as_str()?, request["metadata"].clone())
            }
            ("POST", ["threads", "search"]) => page(self.matching(request), request),
            ("POST", ["threads", "count"]) => self.matching(request).len().into(),
            (_, ["threads", id, rest @ ..]) => self.route_thread(method, id, rest, request)?,

            ("POST", ["assistants", "search"]) => json!([self.assistant()]),
            ("GET", ["assistants", ASSISTANT_ID]) => self.assistant(),
            ("PATCH", ["assistants", ASSISTANT_ID]) => self.patch_assistant(request),
            ("POST", ["assistants", ASSISTANT_ID, "versions"]) => {
                page(self.versions.iter().rev().cloned(), request)
            }
            ("GET", ["assistants", ASSISTANT_ID, "schemas"]) => {
                json!({"context_schema": context_schema()})
            }
            _ => return None,
        };
        Some(reply)
    }

    fn route_thread(
        &mut self,
        method: &str,
        id: &str,
        path: &[&str],
        request: &Value,
    ) -> Option<Value> {
        let thread = self.threads.get_mut(id)?;

        let reply = match (method, path) {
            ("GET", []) => thread.row(id),
            ("DELETE", []) => self.threads.shift_remove(id)?.row(id),
            ("GET", ["state"]) => thread.state(),
            ("POST", ["state"]) => {
                thread.stops.clear();
                thread.is_dismissed = true;
                json!({})
            }
            ("GET", ["runs"]) => page(thread.runs.iter().rev().cloned(), request),
            ("GET", ["runs", run_id]) => thread
                .runs
                .iter()
                .find(|run| run["run_id"] == *run_id)?
                .clone(),
            ("POST", ["runs"]) => self.run(id, request),
            _ => return None,
        };
        Some(reply)
    }
}

impl FakeThread {
    fn interrupts(&self) -> Value {
        match self.stops.first() {
            Some(Stop::Interrupt {
                value,
                response_schema,
            }) => {
                json!([{"id": INTERRUPT_ID, "value": value, "response_schema": response_schema}])
            }
            _ => json!([]),
        }
    }

    fn row(&self, id: &str) -> Value {
        let mut row = json!({
            "thread_id": id,
            "status": "idle",
            "created_at": self.created_at.to_string(),
            "updated_at": self.updated_at.to_string(),
            "state_updated_at": self.created_at.to_string(),
            "metadata": self.metadata,
            "values": {"subject": STATE_TEXT},
            "interrupts": {"task": self.interrupts()},
        });

        match self.stops.first() {
            Some(Stop::Failure) => {
                row["status"] = "error".into();
                row["error"] = json!({"error": "ValueError", "message": "no such invoice"});
            }
            Some(_) => row["status"] = "interrupted".into(),
            None => {}
        }
        row
    }

    /// The checkpoint does not move between stops, as it does not inside one node.
    fn state(&self) -> Value {
        let mut state =
            json!({"values": {"subject": STATE_TEXT}, "checkpoint": {"checkpoint_id": "first"}});

        if !self.stops.is_empty() {
            state["next"] = json!(["pay"]);
            state["tasks"] = json!([{"name": "pay", "interrupts": self.interrupts()}]);
        }
        if self.is_dismissed {
            state["parent_checkpoint"] = state["checkpoint"].take();
            state["checkpoint"] = json!({"checkpoint_id": "second"});
            state["metadata"] = json!({"source": "update"});
        }
        state
    }
}

fn context_schema() -> Value {
    let properties = json!({
        "tone": {"enum": ["calm", "loud"]},
        "delay_ms": {"type": "integer", "maximum": 5000},
        "api_key": {"type": "string"},
    });

    json!({"type": "object", "properties": properties})
}

fn page(rows: impl IntoIterator<Item = Value>, request: &Value) -> Value {
    let offset = request["offset"].as_u64().unwrap_or(0) as usize;
    let limit = request["limit"].as_u64().unwrap_or(10) as usize;

    rows.into_iter().skip(offset).take(limit).collect()
}

async fn respond(
    State(server): State<Arc<Mutex<FakeServer>>>,
    Query(query): Query<HashMap<String, u64>>,
    method: Method,
    uri: Uri,
    body: Bytes,
) -> (StatusCode, Json<Value>) {
    let path: Vec<&str> = uri.path().split('/').skip(1).collect();
    let request = serde_json::from_slice(&body).unwrap_or_else(|_| json!(query));

    match server
        .lock()
        .unwrap()
        .route(method.as_str(), &path, &request)
    {
        Some(reply) => (StatusCode::OK, Json(reply)),
        None => (StatusCode::NOT_FOUND, Json(json!({"detail": "Not found"}))),
    }
}
