//! Designing an OpenAPI file with the demo's Eva.

use std::{fs, path::Path};

use super::*;
use crate::{
    cards::{Card, CardBody},
    config::Config,
    workflows::{chat::transcript::Part, design::ApplyCardToFile, query::Query},
};

const SCREEN_SIZE: (u16, u16) = (140, 60);

/// The services of a console that designs the file at `path`.
fn design_services(env: &TestEnv, path: &Path) -> Services {
    let config = Config {
        design: Some(path.to_owned()),
        ..Config::clone(&env.with_eva("share_agent_data = true").config)
    };

    Services::new(config).with_design_file().unwrap()
}

async fn ask_for_a_shop(screen: &Emulator) {
    screen.see("shop.yaml (not written yet)").await;
    screen.keys("a shop<Enter>");
    screen.see("A card is waiting").await;
}

/// Asks for a shop, answers Eva's question, and applies the card that she then proposes.
async fn apply_first_card(screen: &Emulator) {
    ask_for_a_shop(screen).await;

    screen.keys("<Esc>");
    screen.keys("<Enter><Enter>");
    screen.see("It affects GET /products").await;
    screen.see("Resources: Product").await;
    screen.see("A card is waiting").await;

    screen.keys("<Esc>a");
    screen.see("schema Product").await;
}

/// The query that would apply the first change that Eva proposed in chat 1.
async fn first_change(services: &Services) -> ApplyCardToFile {
    let history = services.chats().unwrap().history("1").await.unwrap();

    for part in history.parts {
        if let Part::Card(Card { id, body }) = part
            && let CardBody::Patch(patch) = body
        {
            return ApplyCardToFile {
                card_id: id,
                patch,
                confirmed_digest: None,
            };
        }
    }
    panic!("Eva proposed no change");
}

#[tokio::test]
async fn the_first_turn_tells_the_model_to_ask_first_and_offers_the_tools_for_the_file() {
    let env = TestEnv::new().await;
    let path = env.folder.path().join("shop.yaml");

    drive(&design_services(&env, &path), SCREEN_SIZE, ask_for_a_shop).await;

    let writes = env.eva.writes();
    let first_turn = writes.iter().find(|write| write.path.ends_with("/turns"));
    let body = first_turn.unwrap().json();
    let text = body["text"].as_str().unwrap();
    assert!(text.contains("first ask one clarifying question"), "{text}");

    let tools = body["extra_tools"].as_array().unwrap();
    let tool_names: Vec<&str> = tools
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect();
    let reading_tools = [
        "spec.overview",
        "spec.listOperations",
        "spec.presentOperations",
        "spec.getOperation",
        "spec.getSchema",
    ];
    assert_eq!(tool_names[..reading_tools.len()], reading_tools);
    assert!(!tool_names.contains(&"get_settings"));
}

#[tokio::test]
async fn a_design_changes_one_card_at_a_time_within_the_focus_and_can_be_undone() {
    let env = TestEnv::new().await;
    let path = env.folder.path().join("shop.yaml");
    let read_file = || fs::read_to_string(&path).unwrap();

    drive(&design_services(&env, &path), SCREEN_SIZE, async |screen| {
        apply_first_card(screen).await;

        // Naming an operation limits Eva to it.
        screen.keys("inow GET /products<Enter>");
        screen.see("Only this may change: GET /products").await;
        screen.see("Limit the list").await;
        screen.see("A card is waiting").await;

        // The file is edited elsewhere, so the card is applied only after a confirmation.
        let edited_elsewhere = read_file() + "# mine\n";
        fs::write(&path, &edited_elsewhere).unwrap();
        screen.keys("<Esc>a");
        screen.see("changed by another program").await;

        screen.keys("j<Enter>");
        let has_limit = || read_file().contains("name: limit").then_some(());
        wait_for(read_file, has_limit).await;
        screen.see("Applied to the file").await;

        // Eva's next change is outside the focus, and is refused.
        screen.keys("inext<Enter>");
        screen.see("only GET /products is in focus").await;

        screen.keys("<Esc>u");
        screen.see("The last card is undone").await;
        assert_eq!(read_file(), edited_elsewhere);
    })
    .await;
}

#[tokio::test]
async fn another_console_cannot_apply_a_card_a_second_time() {
    let env = TestEnv::new().await;
    let path = env.folder.path().join("shop.yaml");
    drive(&design_services(&env, &path), SCREEN_SIZE, async |screen| {
        apply_first_card(screen).await;
        screen.see("Applied to the file").await;
    })
    .await;

    let other_console = design_services(&env, &path);
    let apply_again = first_change(&other_console).await;
    let ignore_progress = |_| {};
    let result = apply_again.run(&other_console, &ignore_progress).await;

    let refusal = result.unwrap_err();
    assert!(refusal.message.contains("applied already"), "{refusal}");
}

/// The shop once its products are finished. Eva's next card would add `POST /orders`.
const SHOP_WITHOUT_ORDERS: &str = "openapi: 3.1.0
info: {title: Shop, version: '1'}
paths:
  /products:
    get:
      parameters: [{name: limit, in: query, schema: {$ref: '#/nowhere'}}]
";

#[tokio::test]
async fn on_a_small_screen_a_refusal_shows_how_to_clear_the_focus() {
    let env = TestEnv::new().await;
    let path = env.folder.path().join("shop.yaml");
    fs::write(&path, SHOP_WITHOUT_ORDERS).unwrap();

    drive(&design_services(&env, &path), (80, 24), async |screen| {
        screen.see("No focus").await;
        screen.keys("GET /products<Enter>");
        screen.see("To clear the focus, press Esc and F").await;

        screen.keys("<Esc>");
        screen.see("GET /products · F clears the focus").await;
        screen.keys("F");
        screen.see("No focus").await;
    })
    .await;
}

#[tokio::test]
async fn a_finished_design_shows_the_checks_of_the_console_and_a_step_to_take() {
    let env = TestEnv::new().await;
    let path = env.folder.path().join("shop.yaml");
    let orders = "  /orders: {post: {operationId: placeOrder}}\n";
    fs::write(&path, format!("{SHOP_WITHOUT_ORDERS}{orders}")).unwrap();

    drive(&design_services(&env, &path), SCREEN_SIZE, async |screen| {
        screen.see("/orders").await;
        screen.keys("next<Enter>");
        screen.see("By the console").await;
        screen.see("$ref #/nowhere: leads nowhere").await;
        screen.see("A card is waiting").await;

        screen.keys("<Esc>");
        screen.see("Enter open").await;
        screen.keys("<Enter>");
        screen.see("operationId: placeOrder").await;
    })
    .await;
}
