//! The sample kernel's short design of a shop's API: a question, a plan, and then one card at a time.

use serde_json::{Value, json};

use super::eva::Stage;

const OPTIONS: [&str; 2] = [
    "A catalogue that is only read",
    "A catalogue, and orders placed by agents",
];

pub async fn play(stage: &Stage, text: &str) -> Result<(), String> {
    stage.call("spec.overview", json!({})).await?;
    let listed = stage.call("spec.listOperations", json!({})).await?["operations"].to_string();
    if OPTIONS.contains(&text) {
        stage
            .say("*(Scripted.)* Here is the plan, and its first card.")
            .await;
        stage.call("show_plan", json!({"title": "A shop", "steps": ["GET /products, and the Product schema", "A limit on that list", "POST /orders"]})).await?;
    } else if !listed.contains("GET /products") {
        stage
            .say("*I follow a script in this demo, and there is no model.* Whatever you ask for, we design a shop.")
            .await;
        return stage
            .call(
                "ask_question",
                json!({"question": "What should the API cover?", "options": OPTIONS}),
            )
            .await
            .map(drop);
    }
    let products = stage.call(
        "spec.getOperation",
        json!({"method": "GET", "path": "/products"}),
    );
    let (summary, ops) = if !listed.contains("GET /products") {
        ("Add GET /products", catalogue())
    } else if products.await?["operation"].get("parameters").is_none() {
        let limit =
            json!({"name": "limit", "in": "query", "schema": {"type": "integer", "maximum": 100}});
        (
            "Limit the list of products",
            json!([{"op": "add", "path": ["paths", "/products", "get", "parameters", "-"], "value": limit}]),
        )
    } else if !listed.contains("POST /orders") {
        let order = json!({"summary": "Place an order", "x-protocol": "a2a", "responses": {"202": {"description": "Accepted"}}});
        (
            "Add POST /orders",
            json!([{"op": "add", "path": ["paths", "/orders", "post"], "value": order}]),
        )
    } else {
        stage.say("*(Scripted.)* That was the whole plan.").await;
        return stage
            .call("spec.presentOperations", json!({}))
            .await
            .map(drop);
    };
    stage
        .say("\n\nApply or reject this, and write anything for the next.")
        .await;
    stage
        .call(
            "propose_patch",
            json!({"target": "spec", "summary": summary, "ops": ops}),
        )
        .await
        .map(drop)
}

fn catalogue() -> Value {
    let product = json!({"type": "object", "required": ["id"], "properties": {"id": {"type": "string"}, "price": {"type": "number"}}});
    let content = json!({"application/json": {"schema": {"type": "array", "items": {"$ref": "#/components/schemas/Product"}}}});
    let list = json!({"summary": "List the products", "responses": {"200": {"description": "The products", "content": content}}});
    json!([
        {"op": "add", "path": ["components", "schemas", "Product"], "value": product},
        {"op": "add", "path": ["paths", "/products"], "value": {"get": list}},
    ])
}
