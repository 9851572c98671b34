use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
};

use super::*;

#[tokio::test]
async fn an_approval_takes_no_keys_and_is_allowed_edited_denied_or_cancelled_at_the_end() {
    let env = TestEnv::new().await;
    let services = env.with_eva(
        "[module]\nsocket = 'm.sock'\ndeadline_seconds = 900\n[[module.rules]]\nstage = 'tool.call'\ndecision = 'ask'",
    );
    let (path, mut kernel) = (env.folder.path().join("m.sock"), None);
    drive(&services, (100, 30), async |screen| {
        screen.keys("6y");
        until(|| "the socket".into(), || path.exists().then_some(())).await;
        let kernel = kernel.insert(UnixStream::connect(&path).await.unwrap());
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "kernel", "version": "1"}});
        let mut send = async |message: Value| kernel.write_all(format!("{message}\n").as_bytes()).await.unwrap();
        send(json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})).await;
        send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        for id in 1..=4 {
            send(json!({"jsonrpc": "2.0", "id": id, "method": "middleware/handle", "params": {"stage": "tool.call", "payload": {"name": "sh"}}})).await;
            screen.see(&format!("Eva !{id}")).await;
        }
        screen.keys("es Aa");
        screen.see("yes Aa").await;
        screen.see("4 approvals waiting · in 8").await;
        for (keys, then) in [("<Esc>Aaa", "Eva !3"), ("je<Enter>ell<Enter><Ctrl-S>", "Eva !2"), ("jxnot now<Enter>", "Eva !1"), ("qO", "not now")] {
            screen.keys(keys);
            screen.see(then).await;
        }
    }).await;
    let (mut lines, mut results) = (BufReader::new(kernel.unwrap()).lines(), Vec::new());
    while results.len() < 5 {
        results
            .push(serde_json::from_str::<Value>(&lines.next_line().await.unwrap().unwrap()).unwrap()["result"].take());
    }
    let decided = [
        json!({"decision": "continue"}),
        json!({"decision": "patch", "payload": {"name": "shell"}}),
        json!({"decision": "cancel", "reason": "not now"}),
    ];
    assert!(
        results[1..4] == decided && results[4]["decision"] == "cancel" && !path.exists(),
        "{results:?}"
    );
}
