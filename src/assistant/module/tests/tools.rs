//! The tools that the module offers.

use serde_json::json;

use super::TestModule;

#[tokio::test]
async fn the_module_offers_the_tools_that_read_its_agents() {
    let module = TestModule::serve("agents = ['mail']").await;
    let mut kernel = module.connect().await;

    let instructions = kernel.handshake["instructions"].as_str().unwrap();
    assert!(instructions.contains("mail"), "{instructions}");

    let listing = kernel.request("tools/list", json!({})).await;
    let tools = listing["tools"].as_array().unwrap();
    let names: Vec<_> = tools.iter().map(|tool| &tool["name"]).collect();
    assert_eq!(
        names,
        [
            "agent_status",
            "list_cases",
            "get_case",
            "get_settings",
            "recent_events"
        ]
    );

    let get_case = &tools[2];
    assert_eq!(get_case["_meta"]["brief"], "{id}");
}

#[tokio::test]
async fn a_call_fails_if_its_input_is_invalid_or_its_tool_is_not_offered() {
    let module = TestModule::serve("agents = ['mail']").await;
    let mut kernel = module.connect().await;

    for (name, input, is_error) in [
        ("get_case", json!({"id": "M-1041"}), false),
        ("get_case", json!({"di": 1}), true),
        ("propose_patch", json!({}), true),
    ] {
        let params = json!({"name": name, "arguments": input});
        let result = kernel.request("tools/call", params).await;

        assert_eq!(result["isError"], is_error, "{name} with {input}");
    }
}

#[tokio::test]
async fn sharing_agents_with_the_chat_does_not_share_them_with_the_module() {
    let module = TestModule::serve("[eva]\nurl = 'http://e'\nshare_agent_data = true").await;
    let mut kernel = module.connect().await;

    let listing = kernel.request("tools/list", json!({})).await;

    assert_eq!(listing["tools"], json!([]));
}
