//! A design chat: the action cards that offer to change the focus.

use super::*;
use crate::{
    cards::{
        Card, CardBody,
        design_step::{DesignAction, DesignStep},
        openapi::ApiOperation,
    },
    clients::chat::TurnEnding,
    workflows::chat::transcript::{Part, TranscriptUpdate},
};

/// A design chat in which a card that offers to move the focus to `GET /pets` has been opened.
fn app_with_opened_card() -> TestApp {
    let plain = TestApp::new("[eva]\nurl = 'http://e'");
    let state = &plain.console.cx.state;
    let config = Config {
        design: Some("api.yaml".into()),
        ..Config::clone(&state.config)
    };
    let mut app = TestApp::started_at(plain.now, Arc::new(config), state.keymap);
    app.keys("<Alt-6>go<Enter>");

    let turn = app.effects.iter().find_map(|effect| match effect {
        Effect::Task(Task::Turn(id, _)) => Some(*id),
        _ => None,
    });
    let step = DesignStep {
        action: DesignAction::FocusOperation(ApiOperation {
            method: "get".to_owned(),
            path: "/pets".to_owned(),
        }),
        why: String::new(),
    };
    let card = Card::new(CardBody::DesignAction(step));
    let parts = [Part::Card(card), Part::Ended(TurnEnding::Done)];
    app.send(Message::Turn(
        turn.unwrap(),
        parts.map(TranscriptUpdate::Part).into(),
    ));

    app.keys("<Esc><Enter>");
    app
}

#[test]
fn opening_an_action_card_does_not_move_the_focus() {
    let mut app = app_with_opened_card();

    app.see("Cards may then change only GET /pets");
    app.keys("<Esc>");

    app.see("No focus");
}

#[test]
fn the_focus_moves_once_the_operator_agrees() {
    let mut app = app_with_opened_card();

    app.keys("<Enter>");

    app.see("Only this may change: GET /pets");
}
