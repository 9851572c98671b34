use super::*;
use crate::app::message::Mouse;

fn desk() -> TestApp {
    let mut desk = TestApp::new("");
    desk.list(MAIL, Ok(vec![case("A", 3, 0), case("B", 3, 0)]));
    desk.keys("2");
    desk
}

fn has_quit(desk: &TestApp) -> bool {
    desk.effects.iter().any(|effect| matches!(effect, Effect::Exit(Exit::Quit)))
}

#[test]
fn the_russian_layout_is_shortcuts_in_a_list_and_text_in_a_field() {
    let mut desk = desk();
    desk.keys("оолоколй");
    desk.see("Resolve B");
    desk.see("Reason: олй");
    desk.keys("\x1bй");
    assert!(has_quit(&desk));
}

#[test]
fn a_paste_is_text_in_a_field_and_nothing_in_a_list() {
    let mut desk = desk();
    desk.send(Message::Paste("rq\rq".into()));
    assert!(desk.effects.is_empty() && desk.app.dialogs.is_empty());
    desk.keys("r");
    desk.send(Message::Paste("раз\r二\r\nthree".into()));
    assert!(desk.writes().is_empty());
    desk.keys("\n");
    assert!(matches!(&desk.writes()[..], [(_, WriteRequest::Case(write))] if write.reason == "раз\n二\nthree"));
}

#[test]
fn escape_with_a_key_behind_it_is_both_and_alt_digit_leaves_a_field_with_its_draft() {
    let mut desk = desk();
    desk.keys("rkept");
    desk.press(Key::Alt('j'));
    desk.see("B · version 3");
    desk.keys("kr");
    desk.press(Key::Alt('3'));
    desk.see("following");
    desk.keys("2r");
    desk.see("Reason: kept");
}

#[test]
fn ctrl_c_leaves_a_field_and_only_twice_in_a_row_quits() {
    let mut desk = desk();
    desk.keys("rx\x03j\x03");
    assert!(!has_quit(&desk) && desk.app.dialogs.is_empty());
    desk.keys("\x03");
    assert!(has_quit(&desk));
}

#[test]
fn hints_help_and_the_palette_offer_only_what_is_possible() {
    let mut desk = desk();
    desk.list(
        MAIL,
        Ok(vec![case_from(&json!({"id": "A", "version": 3, "fields": {}, "allowed_actions": ["resume"]}))]),
    );
    for (keys, offered, withheld) in [
        ("", "u resume", "r resolve"),
        ("?", "Resume or retry", "Resolve or dismiss"),
        ("\x1b:re", "Resume or retry", "Resolve or dismiss"),
    ] {
        desk.keys(keys);
        let screen = desk.screen();
        assert!(screen.contains(offered) && !screen.contains(withheld), "{screen}");
    }
    desk.keys("sume\n");
    desk.see("Resume A");
}

#[test]
fn other_peoples_text_stays_text_and_a_dialog_over_wide_text_keeps_its_border() {
    let mut desk = desk();
    let title = format!("[RED] **x** \x1b[2J\u{202e}{}", "汉".repeat(80));
    desk.list(
        MAIL,
        Ok((0..40).map(|id| case_from(&json!({"id": id, "version": 1, "title": title, "fields": {}}))).collect()),
    );
    for width in [130, 131] {
        desk.size.0 = width;
        desk.keys("r");
        let screen = desk.screen();
        assert!(screen.contains("[RED] **x** �[2J�") && screen.contains("┃ Reason:") && !screen.contains("汉┃ Reason"));
        desk.keys("\x1b");
    }
}

#[test]
fn a_remapped_key_works_on_both_layouts_and_is_the_one_that_is_shown() {
    let mut desk =
        TestApp::new("[keys]\ncases.resolve = 'R'\nprompt.send = ['F2']\nanywhere.tab_3 = 'F3'\nconsole.unframed = 'F4'");
    desk.list(MAIL, Ok(vec![case("A", 3, 0)]));
    desk.keys("2r");
    desk.see("R resolve");
    desk.see("F3 Events");
    desk.keys("y");
    desk.see("F4 shows the text");
    desk.keys("Кok\n");
    desk.see("F2 sends");
    assert!(desk.writes().is_empty());
    desk.press(Key::F(2));
    assert_eq!(desk.writes().len(), 1);
}

#[test]
fn advice_names_the_remapped_key_and_that_key_does_it() {
    let mut desk = TestApp::new("[keys]\nlist.filter = 'F2'\nlist.back = 'F3'\npath.complete = 'F4'");
    desk.list(MAIL, Ok(vec![case("A", 3, 0), case("B", 3, 0)]));
    desk.keys("2");
    desk.press(Key::F(2));
    desk.keys("nowhere\n");
    desk.see("F2 nowhere  F3 clears");
    desk.press(Key::F(3));
    desk.see("Title of A");
    desk.keys("f");
    desk.see("F4 completes it");
}

#[test]
fn the_mouse_selects_and_scrolls_and_leaves_a_prompt_alone() {
    let mut desk = desk();
    let click = |desk: &mut TestApp, text: &str| {
        let screen = desk.screen();
        let (y, row) = screen.lines().enumerate().find(|(_, row)| row.contains(text)).unwrap();
        let x = row[..row.find(text).unwrap()].chars().count();
        desk.send(Message::Mouse(Mouse::Click((x as u16, y as u16).into())));
    };
    click(&mut desk, "Title of B");
    desk.keys("rkept");
    click(&mut desk, "3 Events");
    desk.send(Message::Mouse(Mouse::Wheel(-3)));
    desk.see("Resolve B");
    desk.see("Reason: kept");
    desk.keys("\x1b");
    desk.send(Message::Mouse(Mouse::Wheel(-3)));
    desk.see("A · version 3");
    click(&mut desk, "3 Events");
    desk.see("following");
    desk.keys("7");
    click(&mut desk, "Commands");
    desk.see("[Commands]");
}

#[test]
fn the_manual_s_own_keys_work_and_alt_on_the_russian_layout_stays_in_its_field() {
    let example = include_str!("../../../docs/keys.md").split("```").nth(1).unwrap().trim_start_matches("toml");
    let mut desk = TestApp::new(example);
    desk.list(MAIL, Ok(vec![case("A", 3, 0), case("B", 3, 0)]));
    desk.keys("2\x0eRдва");
    desk.press(Key::Alt('и'));
    desk.keys("раз \x13");
    assert!(
        matches!(&desk.writes()[..], [(_, WriteRequest::Case(write))] if write.case_id == "B" && write.reason == "раз два")
    );
}
