use super::*;
use crate::{
    app::message::Request,
    cards::{Card, CardBody},
    config::Config,
    workflows::chat::transcript::Part,
};

#[tokio::test]
async fn the_scripted_design_asks_plans_and_writes_a_card_at_a_time_within_the_focus() {
    let env = TestEnv::new().await;
    let path = env.folder.path().join("shop.yaml");
    let config = Config {
        design: Some(path.clone()),
        ..Config::clone(&env.with_eva("share_agent_data = true").config)
    };
    let file = || std::fs::read_to_string(&path).unwrap();
    drive(
        &Services::new(config.clone()).designing().unwrap(),
        (140, 60),
        async |screen| {
            screen.see("shop.yaml (not written yet)").await;
            screen.keys("a shop<Enter>");
            screen.see("A card is waiting").await;
            screen.keys("<Esc>");
            screen.keys("<Enter><Enter>");
            screen.see("It affects GET /products").await;
            screen.see("A card is waiting").await;
            screen.keys("<Esc>a");
            screen.see("schema Product").await;
            screen.keys("inow GET /products<Enter>");
            for text in [
                "Only this may change: GET /products",
                "Limit the list",
                "A card is waiting",
            ] {
                screen.see(text).await;
            }
            let before = file() + "# mine\n";
            std::fs::write(&path, &before).unwrap();
            screen.keys("<Esc>a");
            screen.see("changed by another program").await;
            screen.keys("j<Enter>");
            until(file, || file().contains("name: limit").then_some(())).await;
            screen.see("Applied to the file").await;
            screen.keys("inext<Enter>");
            screen.see("only GET /products is in focus").await;
            screen.keys("<Esc>u");
            screen.see("The last card is undone").await;
            assert_eq!(file(), before);
        },
    )
    .await;
    let other = Services::new(config).designing().unwrap();
    let parts = other.chats().unwrap().history("1").await.unwrap().parts;
    let applied = parts.into_iter().find_map(|part| match part {
        Part::Card(Card {
            id,
            body: CardBody::Patch(patch),
        }) => Some(Request::ApplyToFile {
            card: id,
            patch,
            seen: None,
        }),
        _ => None,
    });
    let refusal = crate::runtime::requests::answer(applied.unwrap(), &other, &drop)
        .await
        .err()
        .unwrap();
    assert!(refusal.message.contains("applied already"), "{refusal}");
    let first = env
        .eva
        .writes()
        .into_iter()
        .find(|seen| seen.path.ends_with("/turns"))
        .unwrap()
        .json();
    let tools: Vec<_> = first["extra_tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect();
    assert!(
        first["text"]
            .as_str()
            .unwrap()
            .contains("first ask one clarifying question")
            && !tools.contains(&"get_settings")
    );
    assert_eq!(
        tools[..5],
        [
            "spec.overview",
            "spec.listOperations",
            "spec.presentOperations",
            "spec.getOperation",
            "spec.getSchema"
        ]
    );
}
