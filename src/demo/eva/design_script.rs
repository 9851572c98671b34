//! The script in which Eva designs a shop's API: a question, a plan, and then one change a turn.
//!
//! The script remembers nothing between turns. It reads the OpenAPI file to see what comes next.

use serde_json::{Value, json};

use super::scripted_turn::{ScriptResult, ScriptedTurn};

/// The answers that Eva offers to her opening question. Both lead to the same plan.
const SCOPE_OPTIONS: [&str; 2] = [
    "A catalogue that is only read",
    "A catalogue, and orders placed by agents",
];

pub async fn answer(turn: &ScriptedTurn, message: &str) -> ScriptResult {
    turn.call("spec.overview", json!({})).await?;

    let list = turn.call("spec.listOperations", json!({})).await?;
    let operations = list["operations"].to_string();
    let has_products = operations.contains("GET /products");
    let has_orders = operations.contains("POST /orders");

    if SCOPE_OPTIONS.contains(&message) {
        show_plan(turn).await?;
    } else if !has_products {
        return ask_for_scope(turn).await;
    }

    let patch = if !has_products {
        products_patch()
    } else if !products_have_parameters(turn).await? {
        limit_patch()
    } else if !has_orders {
        orders_patch()
    } else {
        return show_finished_design(turn).await;
    };

    turn.say("\n\nApply or reject this, and write anything for the next.")
        .await;
    turn.call("propose_patch", patch).await?;

    Ok(())
}

async fn ask_for_scope(turn: &ScriptedTurn) -> ScriptResult {
    let introduction = "*I follow a script in this demo, and there is no model.* \
        Whatever you ask for, we design a shop.";
    turn.say(introduction).await;

    let question = json!({"question": "What should the API cover?", "options": SCOPE_OPTIONS});
    turn.call("ask_question", question).await?;

    Ok(())
}

async fn show_plan(turn: &ScriptedTurn) -> ScriptResult {
    turn.say("*(Scripted.)* Here is the plan, and its first card.")
        .await;

    let plan = json!({
        "title": "A shop",
        "steps": ["GET /products, and the Product schema", "A limit on that list", "POST /orders"],
    });
    turn.call("show_plan", plan).await?;

    Ok(())
}

async fn show_finished_design(turn: &ScriptedTurn) -> ScriptResult {
    turn.say("*(Scripted.)* That was the whole plan.").await;
    turn.call("spec.presentOperations", json!({})).await?;
    turn.call("show_validation", json!({"title": "The shop"}))
        .await?;

    let step = json!({
        "action": "open_operation",
        "subject": "POST /orders",
        "why": "It is the newest operation.",
    });
    turn.call("suggest_action", step).await?;

    Ok(())
}

async fn products_have_parameters(turn: &ScriptedTurn) -> ScriptResult<bool> {
    let input = json!({"method": "GET", "path": "/products"});
    let output = turn.call("spec.getOperation", input).await?;

    Ok(output["operation"].get("parameters").is_some())
}

fn products_patch() -> Value {
    let product_schema = json!({
        "type": "object",
        "required": ["id"],
        "properties": {"id": {"type": "string"}, "price": {"type": "number"}},
    });
    let list_schema = json!({"type": "array", "items": {"$ref": "#/components/schemas/Product"}});
    let operation = json!({
        "summary": "List the products",
        "responses": {
            "200": {
                "description": "The products",
                "content": {"application/json": {"schema": list_schema}},
            },
        },
    });

    let ops = [
        add_op(&["components", "schemas", "Product"], product_schema),
        add_op(&["paths", "/products"], json!({"get": operation})),
    ];
    spec_patch("Add GET /products", &ops)
}

fn limit_patch() -> Value {
    let parameter = json!({
        "name": "limit",
        "in": "query",
        "schema": {"type": "integer", "maximum": 100},
    });

    // As in JSON Patch, "-" stands for the end of a list.
    let path = ["paths", "/products", "get", "parameters", "-"];
    spec_patch("Limit the list of products", &[add_op(&path, parameter)])
}

fn orders_patch() -> Value {
    let operation = json!({
        "summary": "Place an order",
        "x-protocol": "a2a",
        "responses": {"202": {"description": "Accepted"}},
    });

    let path = ["paths", "/orders", "post"];
    spec_patch("Add POST /orders", &[add_op(&path, operation)])
}

/// The input for the `propose_patch` tool that changes the OpenAPI file.
fn spec_patch(summary: &str, ops: &[Value]) -> Value {
    json!({"target": "spec", "summary": summary, "ops": ops})
}

/// The step of a patch that adds `value` at `path`.
fn add_op(path: &[&str], value: Value) -> Value {
    json!({"op": "add", "path": path, "value": value})
}
