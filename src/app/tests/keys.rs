use super::*;
use crate::app::message::Mouse;

fn app() -> TestApp {
    let mut app = TestApp::new("");
    app.list(MAIL, Ok(vec![case("A", 3, 0), case("B", 3, 0)]));
    app.keys("2");
    app
}

fn has_quit(app: &TestApp) -> bool {
    app.effects
        .iter()
        .any(|effect| matches!(effect, Effect::Exit(Exit::Quit)))
}

#[test]
fn the_russian_layout_is_shortcuts_in_a_list_and_text_in_a_field() {
    let mut app = app();
    app.keys("оолоколй");
    app.see("Resolve B");
    app.see("Reason: олй");
    app.keys("<Esc>й");
    assert!(has_quit(&app));
}

#[test]
fn a_paste_is_text_in_a_field_and_nothing_in_a_list() {
    let mut app = app();
    app.send(Message::Paste("rq\rq".into()));
    assert!(app.effects.is_empty() && app.console.dialogs.is_empty());
    app.keys("r");
    app.send(Message::Paste("раз\r二\r\nthree".into()));
    assert!(app.writes().is_empty());
    app.keys("<Enter>");
    assert!(
        matches!(&app.writes()[..], [(_, WriteRequest::Case(write))] if write.reason == "раз\n二\nthree")
    );
}

#[test]
fn escape_with_a_key_behind_it_is_both_and_alt_digit_leaves_a_field_with_its_draft() {
    let mut app = app();
    app.keys("rkept");
    app.press(Key::Alt('j'));
    app.see("B · version 3");
    app.keys("kr");
    app.press(Key::Alt('3'));
    app.see("following");
    app.keys("2r");
    app.see("Reason: kept");
}

#[test]
fn ctrl_c_leaves_a_field_and_only_twice_in_a_row_quits() {
    let mut app = app();
    app.keys("rx<Ctrl-C>j<Ctrl-C>");
    assert!(!has_quit(&app) && app.console.dialogs.is_empty());
    app.keys("<Ctrl-C>");
    assert!(has_quit(&app));
}

#[test]
fn hints_help_and_the_palette_offer_only_what_is_possible() {
    let mut app = app();
    app.list(
        MAIL,
        Ok(vec![case_from(
            &json!({"id": "A", "version": 3, "fields": {}, "allowed_actions": ["resume"]}),
        )]),
    );
    for (keys, offered, withheld) in [
        ("", "u resume", "r resolve"),
        ("?", "Resume or retry", "Resolve or dismiss"),
        ("<Esc>:re", "Resume or retry", "Resolve or dismiss"),
    ] {
        app.keys(keys);
        let screen = app.screen();
        assert!(
            screen.contains(offered) && !screen.contains(withheld),
            "{screen}"
        );
    }
    app.keys("sume<Enter>");
    app.see("Resume A");
}

#[test]
fn other_peoples_text_stays_text_and_a_dialog_over_wide_text_keeps_its_border() {
    let mut app = app();
    let title = format!("[RED] **x** \x1b[2J\u{202e}{}", "汉".repeat(80));
    app.list(
        MAIL,
        Ok((0..40)
            .map(|id| case_from(&json!({"id": id, "version": 1, "title": title, "fields": {}})))
            .collect()),
    );
    for width in [130, 131] {
        app.size.0 = width;
        app.keys("r");
        let screen = app.screen();
        assert!(
            screen.contains("[RED] **x** �[2J�")
                && screen.contains("┃ Reason:")
                && !screen.contains("汉┃ Reason")
        );
        app.keys("<Esc>");
    }
}

#[test]
fn a_remapped_key_works_on_both_layouts_and_is_the_one_that_is_shown() {
    let mut app = TestApp::new(
        "[keys]\ncases.resolve = 'R'\nprompt.send = ['F2']\nanywhere.tab_3 = 'F3'\nconsole.unframed = 'F4'",
    );
    app.list(MAIL, Ok(vec![case("A", 3, 0)]));
    app.keys("2r");
    app.see("R resolve");
    app.see("F3 Events");
    app.keys("y");
    app.see("F4 shows the text");
    app.keys("Кok<Enter>");
    app.see("F2 sends");
    assert!(app.writes().is_empty());
    app.press(Key::F(2));
    assert_eq!(app.writes().len(), 1);
}

#[test]
fn advice_names_the_remapped_key_and_that_key_does_it() {
    let mut app =
        TestApp::new("[keys]\nlist.filter = 'F2'\nlist.back = 'F3'\npath.complete = 'F4'");
    app.list(MAIL, Ok(vec![case("A", 3, 0), case("B", 3, 0)]));
    app.keys("2");
    app.press(Key::F(2));
    app.keys("nowhere<Enter>");
    app.see("F2 nowhere  F3 clears");
    app.press(Key::F(3));
    app.see("Title of A");
    app.keys("f");
    app.see("F4 completes it");
}

#[test]
fn the_mouse_selects_and_scrolls_and_leaves_a_prompt_alone() {
    let mut app = app();
    let click = |app: &mut TestApp, text: &str| {
        let screen = app.screen();
        let (y, row) = screen
            .lines()
            .enumerate()
            .find(|(_, row)| row.contains(text))
            .unwrap();
        let x = row[..row.find(text).unwrap()].chars().count();
        app.send(Message::Mouse(Mouse::Click((x as u16, y as u16).into())));
    };
    click(&mut app, "Title of B");
    app.keys("rkept");
    click(&mut app, "3 Events");
    app.send(Message::Mouse(Mouse::Wheel(-3)));
    app.see("Resolve B");
    app.see("Reason: kept");
    app.keys("<Esc>");
    app.send(Message::Mouse(Mouse::Wheel(-3)));
    app.see("A · version 3");
    click(&mut app, "3 Events");
    app.see("following");
    app.keys("7");
    click(&mut app, "Commands");
    app.see("[Commands]");
}

#[test]
fn the_manual_s_own_keys_work_and_alt_on_the_russian_layout_stays_in_its_field() {
    let example = include_str!("../../../docs/keys.md")
        .split("```")
        .nth(1)
        .unwrap()
        .trim_start_matches("toml");
    let mut app = TestApp::new(example);
    app.list(MAIL, Ok(vec![case("A", 3, 0), case("B", 3, 0)]));
    app.keys("2<Ctrl-N>Rдва");
    app.press(Key::Alt('и'));
    app.keys("раз <Ctrl-S>");
    assert!(
        matches!(&app.writes()[..], [(_, WriteRequest::Case(write))] if write.case_id == "B" && write.reason == "раз два")
    );
}
