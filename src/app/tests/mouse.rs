//! The mouse selects and scrolls, and leaves a prompt alone.

use ratatui::layout::Position;

use super::*;
use crate::app::message::Mouse;

/// Clicks where the screen first shows the text.
#[track_caller]
fn click(app: &mut TestApp, text: &str) {
    let screen = app.screen();
    let (before_text, _) = screen.split_once(text).expect("the text is on the screen");

    let row = before_text.matches('\n').count();
    let column = before_text.rsplit('\n').next().unwrap().chars().count();

    let position = Position::new(column as u16, row as u16);
    app.send(Message::Mouse(Mouse::Click(position)));
}

fn turn_wheel_up(app: &mut TestApp) {
    app.send(Message::Mouse(Mouse::Wheel(-3)));
}

#[test]
fn a_click_selects_a_row() {
    let mut app = TestApp::on_two_cases("");

    click(&mut app, "Title of B");

    app.see("B · version 3");
}

#[test]
fn the_wheel_moves_the_selection() {
    let mut app = TestApp::on_two_cases("");
    app.keys("j");

    turn_wheel_up(&mut app);

    app.see("A · version 3");
}

#[test]
fn a_click_picks_a_tab() {
    let mut app = TestApp::on_two_cases("");

    click(&mut app, "3 Events");

    app.see("following");
}

#[test]
fn a_click_picks_a_section() {
    let mut app = TestApp::on_two_cases("");
    app.keys("7");

    click(&mut app, "Commands");

    app.see("[Commands]");
}

#[test]
fn the_mouse_changes_neither_the_target_nor_the_reason_of_an_open_prompt() {
    let mut app = TestApp::on_two_cases("");
    app.keys("jrtyped");

    click(&mut app, "3 Events");
    turn_wheel_up(&mut app);

    app.see("Resolve B");
    app.see("Reason: typed");
}
