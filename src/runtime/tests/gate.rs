//! Approvals: a kernel asks through the MCP module's socket, and the operator decides.

use std::path::PathBuf;

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
};

use super::*;
use crate::form::secrets::MASK;

const ASK_BEFORE_TOOL_CALLS: &str = "
[module]
socket = 'm.sock'
deadline_seconds = 900

[[module.rules]]
stage = 'tool.call'
decision = 'ask'
";

/// The kernel's end of the module's socket.
struct FakeKernel {
    stream: BufReader<UnixStream>,
}

impl FakeKernel {
    /// Waits for the console's socket, and opens an MCP session on it.
    async fn connect(env: &TestEnv) -> Self {
        let path = socket_path(env);
        wait_for(|| "the socket".into(), || path.exists().then_some(())).await;
        let stream = BufReader::new(UnixStream::connect(&path).await.unwrap());
        let mut kernel = Self { stream };

        let greeting = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "kernel", "version": "1"},
        });
        kernel.request(0, "initialize", greeting).await;
        kernel.next_result().await;

        let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        kernel.send(initialized).await;

        kernel
    }

    /// Asks whether the tool `sh` may be called, `count` times. Each approval is on the screen
    /// before the next is asked for.
    async fn ask_for_approvals(&mut self, count: u64, screen: &Emulator) {
        for id in 1..=count {
            let params = json!({"stage": "tool.call", "payload": {"name": "sh"}});
            self.request(id, "middleware/handle", params).await;

            screen.see(&format!("Eva !{id}")).await;
        }
    }

    async fn request(&mut self, id: u64, method: &str, params: Value) {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});

        self.send(request).await;
    }

    async fn send(&mut self, message: Value) {
        let line = format!("{message}\n");

        self.stream.write_all(line.as_bytes()).await.unwrap();
    }

    async fn next_result(&mut self) -> Value {
        let mut line = String::new();
        self.stream.read_line(&mut line).await.unwrap();

        let response: Value = serde_json::from_str(&line).unwrap();
        response["result"].clone()
    }
}

fn socket_path(env: &TestEnv) -> PathBuf {
    env.folder.path().join("m.sock")
}

/// Runs a console on the Eva tab, with a kernel connected to it. Returns that kernel once the
/// console has ended.
async fn drive_with_kernel(
    env: &TestEnv,
    script: impl AsyncFnOnce(&Emulator, &mut FakeKernel),
) -> FakeKernel {
    let services = env.with_eva(ASK_BEFORE_TOOL_CALLS);
    let mut connected = None;

    drive(&services, (100, 30), async |screen| {
        screen.keys("6");
        let mut kernel = FakeKernel::connect(env).await;

        script(screen, &mut kernel).await;
        connected = Some(kernel);
    })
    .await;

    connected.unwrap()
}

#[tokio::test]
async fn approvals_that_arrive_leave_the_keys_to_the_field() {
    let env = TestEnv::new().await;

    drive_with_kernel(&env, async |screen, kernel| {
        screen.keys("y");
        kernel.ask_for_approvals(4, screen).await;

        // Outside the field, "A" would open the approvals and "a" would allow the first.
        screen.keys("es Aa");
        screen.see("yes Aa").await;
        screen.see("4 approvals waiting · in 8").await;
    })
    .await;
}

#[tokio::test]
async fn each_approval_is_allowed_edited_or_denied_on_its_own() {
    let env = TestEnv::new().await;

    drive_with_kernel(&env, async |screen, kernel| {
        kernel.ask_for_approvals(4, screen).await;

        // Pressing "a" twice must not allow the second approval too.
        screen.keys("<Esc>Aaa");
        screen.see("Eva !3").await;
        assert_eq!(kernel.next_result().await, json!({"decision": "continue"}));

        // Change the tool's name from "sh" to "shell".
        screen.keys("je<Enter>ell<Enter><Ctrl-S>");
        screen.see("Eva !2").await;
        assert_eq!(
            kernel.next_result().await,
            json!({"decision": "patch", "payload": {"name": "shell"}})
        );

        screen.keys("jxnot now<Enter>");
        screen.see("Eva !1").await;
        assert_eq!(
            kernel.next_result().await,
            json!({"decision": "cancel", "reason": "not now"})
        );

        // The outbox has a record of the denial.
        screen.keys("qO");
        screen.see("not now").await;
    })
    .await;
}

#[tokio::test]
async fn a_closing_console_denies_the_waiting_approval_and_removes_its_socket() {
    let env = TestEnv::new().await;

    let mut kernel = drive_with_kernel(&env, async |screen, kernel| {
        kernel.ask_for_approvals(1, screen).await;
    })
    .await;

    assert_eq!(kernel.next_result().await["decision"], "cancel");
    assert!(!socket_path(&env).exists());
}

#[tokio::test]
async fn an_approval_shows_its_tool_and_each_argument_with_secrets_masked() {
    let env = TestEnv::new().await;

    drive_with_kernel(&env, async |screen, kernel| {
        let input = json!({"command": "ls", "password": "hunter2"});
        let payload = json!({"name": "sh", "input": input, "chat": 7});
        let params = json!({"stage": "tool.call", "payload": payload});
        kernel.request(1, "middleware/handle", params).await;
        screen.see("sh  command: ls").await;

        screen.keys("<Esc>A");
        screen.see("Eva wants to call sh, with:").await;
        screen.see("command   ls").await;
        screen.see(&format!("password  {MASK}")).await;
        screen.see("chat  7").await;
    })
    .await;
}

#[tokio::test]
async fn a_tool_is_allowed_for_the_run_after_a_confirmation_and_can_be_revoked() {
    let env = TestEnv::new().await;

    drive_with_kernel(&env, async |screen, kernel| {
        kernel.ask_for_approvals(1, screen).await;

        screen.keys("<Esc>A*");
        screen.see("Every call of sh will go ahead").await;
        screen.keys("<Enter>");
        screen.see("Allowed until you quit: sh").await;
        assert_eq!(kernel.next_result().await, json!({"decision": "continue"}));

        screen.keys("u");
        screen.see("Calls of sh need approval again").await;
        screen.keys("qO");
        screen.see("revocation").await;
        kernel.ask_for_approvals(1, screen).await;
    })
    .await;
}
