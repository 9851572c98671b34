//! `module --stdio`, as an MCP client uses it.

use serde_json::{Value, json};

use crate::{exit_code::SUCCESS, operator::Operator};

#[tokio::test]
async fn the_module_prints_only_its_replies_and_ends_with_its_input() {
    let operator = Operator::new().await;
    operator.configure("token_env = 'TOKEN'\n[module]\nagents = ['mail']");

    let greeting = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "client", "version": "1"},
    });
    let call = json!({"name": "list_cases", "arguments": {}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": greeting}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ];
    let input = messages.map(|message| message.to_string()).join("\n");

    let output = operator.run_with_input("module --stdio", &input).await;

    let ids: Vec<Value> = output
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["id"].clone())
        .collect();
    assert_eq!(ids, [1, 2]);
    assert!(output.stdout.contains("M-1041"), "{}", output.stdout);
    assert_eq!(output.code, SUCCESS);
}

#[tokio::test]
async fn a_module_with_no_agents_says_so_on_standard_error() {
    let operator = Operator::new().await;

    let output = operator.run_with_input("module --stdio", "").await;

    assert!(output.stderr.contains("set agents"), "{}", output.stderr);
    assert_eq!(output.stdout, "");
    assert_eq!(output.code, SUCCESS);
}
