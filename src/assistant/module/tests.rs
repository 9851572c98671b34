use std::{os::unix::fs::PermissionsExt, path::PathBuf};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::{gate::Decision, *};
use crate::testing::TestEnv;

const RULES: &str = "
[[module.rules]]
stage = 'tool.call'
match = { name = 'shell', input.argv = { regex = '^rm$' } }
decision = 'cancel'
reason = 'not rm'
[[module.rules]]
stage = 'tool.call'
match = { name = ['shell', 'python'] }
decision = 'ask'
[[module.rules]]
stage = 'message.out'
match = { chat = 7 }
decision = 'continue'
[[module.rules]]
stage = 'message.out'
decision = 'patch'
patch = { options.silent = true }";

struct Kernel(BufReader<UnixStream>);

impl Kernel {
    async fn connect(path: &PathBuf) -> (Self, Value) {
        let mut kernel = Self(BufReader::new(UnixStream::connect(path).await.unwrap()));
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "kernel", "version": "1"}});
        let handshake = kernel.ask("initialize", hello).await;
        kernel
            .0
            .write_all(b"{\"jsonrpc\": \"2.0\", \"method\": \"notifications/initialized\"}\n")
            .await
            .unwrap();
        (kernel, handshake)
    }

    async fn send(&mut self, method: &str, params: Value) {
        let request = json!({"jsonrpc": "2.0", "id": uuid::Uuid::new_v4().to_string(), "method": method, "params": params});
        self.0
            .write_all(format!("{request}\n").as_bytes())
            .await
            .unwrap();
    }

    async fn result(&mut self) -> Value {
        let mut line = String::new();
        tokio::time::timeout(Duration::from_secs(30), self.0.read_line(&mut line))
            .await
            .unwrap()
            .unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).await;
        self.result().await
    }

    async fn handle(&mut self, stage: &str, payload: Value) -> Value {
        self.ask(
            "middleware/handle",
            json!({"stage": stage, "payload": payload}),
        )
        .await
    }
}

async fn serving(rig: &TestEnv, table: &str) -> (Server, Services, PathBuf) {
    let (services, path) = (
        rig.services(&format!("[module]\n{table}")),
        rig.folder.path().join("m.sock"),
    );
    let (server, socket) = (
        Server::new(&services, services.config.module.clone()).unwrap(),
        Socket::bind(&path, None).await.unwrap(),
    );
    let listening = server.clone();
    tokio::spawn(async move { listening.listen(socket).await });
    (server, services, path)
}

#[tokio::test]
async fn the_handshake_declares_the_stages_with_rules_and_the_tools_only_read_what_is_opted_in() {
    let rig = TestEnv::new().await;
    let (_, _, path) = serving(&rig, &format!("agents = ['mail']{RULES}")).await;
    drop(Kernel::connect(&path).await);
    let (mut kernel, handshake) = Kernel::connect(&path).await;
    assert_eq!(
        handshake["_meta"]["dev.eva/middleware"],
        json!({"stages": ["tool.call", "message.out"]})
    );
    assert!(handshake["instructions"].as_str().unwrap().contains("mail"));
    let tools = kernel.ask("tools/list", json!({})).await["tools"].take();
    let names: Vec<_> = tools
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect();
    assert_eq!(
        (names.join(" ").as_str(), &tools[2]["_meta"]["brief"]),
        (
            "agent_status list_cases get_case get_settings recent_events",
            &json!("{id}")
        )
    );
    for (name, input, is_error) in [
        ("get_case", json!({"id": "M-1041"}), false),
        ("get_case", json!({"di": 1}), true),
        ("propose_patch", json!({}), true),
    ] {
        assert_eq!(
            kernel
                .ask("tools/call", json!({"name": name, "arguments": input}))
                .await["isError"],
            is_error
        );
    }

    let rig = TestEnv::new().await;
    let (mut kernel, handshake) = Kernel::connect(
        &serving(&rig, "[eva]\nurl = 'http://e'\nshare_agent_data = true")
            .await
            .2,
    )
    .await;
    assert_eq!(
        (
            &kernel.ask("tools/list", json!({})).await["tools"],
            &handshake["_meta"]["dev.eva/middleware"]
        ),
        (&json!([]), &Value::Null)
    );
}

#[tokio::test]
async fn the_first_rule_that_matches_decides_and_with_no_screen_ask_is_the_default() {
    let rig = TestEnv::new().await;
    let (_, services, path) = serving(&rig, &format!("deadline_seconds = 900{RULES}")).await;
    let mut kernel = Kernel::connect(&path).await.0;
    let removal = json!({"name": "shell", "input": {"argv": ["sudo", "rm"]}});
    assert_eq!(
        kernel.handle("tool.call", removal).await,
        json!({"decision": "cancel", "reason": "not rm"})
    );
    assert_eq!(
        kernel.handle("tool.call", json!({"name": "python"})).await["decision"],
        "cancel"
    );
    for (stage, payload) in [
        ("tool.call", json!({"name": "shellfish"})),
        ("message.out", json!({"chat": 7})),
        ("memory.save", json!({})),
    ] {
        assert_eq!(
            kernel.handle(stage, payload).await,
            json!({"decision": "continue"})
        );
    }
    let patched = kernel
        .handle(
            "message.out",
            json!({"text": "private", "options": {"a": 1}}),
        )
        .await;
    assert_eq!(
        patched,
        json!({"decision": "patch", "payload": {"text": "private", "options": {"a": 1, "silent": true}}})
    );
    let history: Vec<_> = services
        .outbox
        .list(10)
        .await
        .unwrap()
        .iter()
        .map(|listed| {
            format!(
                "{} of {}",
                listed.entry.write.action, listed.entry.write.target
            )
        })
        .collect();
    assert_eq!(
        history,
        [
            "denial of tool.call shell",
            "denial of tool.call python",
            "allowing of message.out",
            "patch of message.out"
        ]
    );
    assert!(!rig.has_stored("private"));
}

#[tokio::test]
async fn ask_waits_for_the_operator_the_deadline_the_console_s_end_or_the_kernel_s() {
    let rig = TestEnv::new().await;
    let (server, _, path) = serving(&rig, &format!("deadline_seconds = 900{RULES}")).await;
    let (mut kernel, mut waiting) = (Kernel::connect(&path).await.0, server.gate.watch());
    let request = json!({"stage": "tool.call", "payload": {"name": "shell"}});
    kernel.send("middleware/handle", request.clone()).await;
    let id = waiting
        .wait_for(|waiting| waiting.len() == 1)
        .await
        .unwrap()[0]
        .id;
    assert_eq!(
        kernel.handle("message.out", json!({"chat": 7})).await["decision"],
        "continue"
    );
    assert!(
        server.gate.decide(id, Decision::Continue)
            && !server.gate.decide(
                id,
                Decision::Cancel {
                    reason: "late".into()
                }
            )
    );
    assert_eq!(kernel.result().await, json!({"decision": "continue"}));

    kernel.send("middleware/handle", request.clone()).await;
    waiting
        .wait_for(|waiting| waiting.len() == 1)
        .await
        .unwrap();
    let mut kernel = {
        drop(kernel);
        Kernel::connect(&path).await.0
    };
    waiting.wait_for(Vec::is_empty).await.unwrap();
    kernel.send("middleware/handle", request).await;
    waiting
        .wait_for(|waiting| waiting.len() == 1)
        .await
        .unwrap();
    drop(waiting);
    assert!(
        kernel.result().await["reason"]
            .as_str()
            .unwrap()
            .contains("the console ended")
    );

    for (default, decision) in [("", "cancel"), ("unanswered = 'continue'", "continue")] {
        let rig = TestEnv::new().await;
        let (server, _, path) =
            serving(&rig, &format!("deadline_seconds = 0.05\n{default}{RULES}")).await;
        let waiting = server.gate.watch();
        assert_eq!(
            Kernel::connect(&path)
                .await
                .0
                .handle("tool.call", json!({"name": "shell"}))
                .await["decision"],
            decision
        );
        assert!(waiting.has_changed().unwrap() && waiting.borrow().is_empty());
    }
}

#[tokio::test]
async fn the_socket_is_private_and_replaces_only_a_stale_one() {
    let folder = tempfile::tempdir().unwrap();
    let (path, file) = (folder.path().join("m.sock"), folder.path().join("file"));
    drop(std::os::unix::net::UnixListener::bind(&path).unwrap());
    let socket = Socket::bind(&path, None).await.unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(
        Socket::bind(&path, None)
            .await
            .err()
            .unwrap()
            .message
            .contains("another process")
            && UnixStream::connect(&path).await.is_ok()
    );
    drop(socket);
    assert!(
        !path.exists()
            && Socket::bind(&path, Some("no such group")).await.is_err()
            && !path.exists()
    );
    let _socket = Socket::bind(&path, Some(&rustix::process::getgid().as_raw().to_string()))
        .await
        .unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o660);
    std::fs::write(&file, "mine").unwrap();
    assert!(Socket::bind(&file, None).await.is_err() && file.is_file());
}

#[tokio::test]
async fn a_request_that_cannot_be_read_gets_the_default_and_not_silence() {
    let rig = TestEnv::new().await;
    let mut kernel = Kernel::connect(&serving(&rig, RULES).await.2).await.0;
    for bad in [
        r#""\ud83d""#.to_owned(),
        "NaN".to_owned(),
        "[".repeat(200) + &"]".repeat(200),
        format!("\"{}\"", "x".repeat(17 << 20)),
    ] {
        let rest = format!(
            r#""method": "middleware/handle", "params": {{"stage": "tool.call", "payload": {{"id": 1, "a": {bad}}}}}"#
        );
        for line in [
            format!("junk\n{{\"jsonrpc\": \"2.0\", \"id\": 7, {rest}}}\n"),
            format!("{{{rest}, \"id\": \"a-8\", \"jsonrpc\": \"2.0\"}}\n"),
        ] {
            kernel.0.write_all(line.as_bytes()).await.unwrap();
            assert!(
                kernel.result().await["reason"]
                    .as_str()
                    .unwrap()
                    .contains("could not be read")
            );
        }
    }
    for (pattern, fault) in [
        ("{ a = [] }", "empty list"),
        ("{ a = { regex = 'x', flags = 'i' } }", "stands alone"),
        ("{ a = { regexp = 'x' } }", "stands alone"),
    ] {
        let rule = toml::from_str::<crate::config::module::Rule>(&format!(
            "stage = 'tool.call'\ndecision = 'ask'\nmatch = {pattern}"
        ));
        assert!(rule.unwrap_err().message().contains(fault));
    }
}
