//! How the console treats its terminal: modes, signals, resizing, and programs that it starts.

use std::fs;

use rustix::process::Signal;

use crate::{
    exit_code::{SUCCESS, USAGE_ERROR},
    fault_proxy::wait_for,
    operator::Operator,
    session::{Session, Size},
};

/// The tab bar shows this once the mail agent's cases have loaded.
const MAIL_CASES_LOADED: &str = "Cases 17";
/// The tab bar shows this once the cases of both of the demo's agents have loaded.
const DEMO_CASES_LOADED: &str = "Cases 135";

// What the console sends to a terminal.
const CLEAR_SCREEN: &str = "\x1b[2J";
const SET_TEXT_COLOUR: &str = "[38;";
const SET_CLIPBOARD: &str = "\x1b]52;c;";

// What a terminal sends for the mouse. The numbers are the button, the column and the row.
const CLICK_ON_CASES_TAB: &[u8] = b"\x1b[<0;12;1M\x1b[<0;12;1m";
const WHEEL_DOWN_OVER_LIST: &[u8] = b"\x1b[<65;9;9M";

/// Starts a console, and opens the prompt that resolves the first case.
async fn open_resolve_prompt(operator: &Operator, variables: &[(&str, &str)]) -> Session {
    let mut session = Session::open(operator, &[], variables);
    session.see(MAIL_CASES_LOADED).await;

    session.keys("2r");
    session.see("Reason:").await;

    session
}

/// Resizes the terminal, and waits until the console clears the screen to draw at the new size.
async fn resize_and_wait_for_frame(session: &mut Session, size: Size) {
    let already_read = session.raw_output.len();
    session.resize(size);

    let find_new_frame = || {
        session.read();
        let new_output = String::from_utf8_lossy(&session.raw_output[already_read..]);

        new_output.contains(CLEAR_SCREEN).then_some(())
    };

    wait_for(|| "a frame at the new size".into(), find_new_frame).await;
}

/// The character this many columns to the left of the cursor, if the cursor is shown.
fn character_left_of_cursor(screen: &vt100::Screen, distance: u16) -> Option<&str> {
    if screen.hide_cursor() {
        return None;
    }

    let (row, cursor_column) = screen.cursor_position();
    let column = cursor_column.checked_sub(distance)?;

    Some(screen.cell(row, column)?.contents())
}

#[tokio::test]
async fn the_demo_honours_no_color_and_leaves_no_file_or_terminal_mode_behind() {
    let operator = Operator::new().await;
    let count_files = || fs::read_dir(operator.home.path()).unwrap().count();
    let files_before = count_files();

    let arguments = ["demo", "--theme", "dark"];
    let mut session = Session::open(&operator, &arguments, &[("NO_COLOR", "1")]);
    session.see(DEMO_CASES_LOADED).await;
    session.keys("q");

    assert!(session.wait_for_exit().await.success());
    assert!(session.is_restored());
    assert_eq!(count_files(), files_before);
    assert!(!session.raw_text().contains(SET_TEXT_COLOUR));
}

#[tokio::test]
async fn the_title_is_saved_before_it_is_set_and_restored_at_the_end() {
    let operator = Operator::new().await;
    let mut session = Session::open(&operator, &[], &[]);
    session.see(MAIL_CASES_LOADED).await;

    session.keys("q");
    session.wait_for_exit().await;
    session.read();

    let output = session.raw_text();
    let saved_at = output.find("\x1b[22;2t").unwrap();
    let set_at = output.find("\x1b]2;eva-console").unwrap();
    let restored_at = output.find("\x1b[23;2t").unwrap();
    assert!([saved_at, set_at, restored_at].is_sorted());
}

#[tokio::test]
async fn a_draft_survives_a_closed_terminal_and_a_sigterm() {
    let operator = Operator::new().await;

    let mut first = open_resolve_prompt(&operator, &[]).await;
    first.keys("черновик");
    first.see("черновик").await;
    first.close_terminal();
    first.wait_for_exit().await;

    let mut second = open_resolve_prompt(&operator, &[]).await;
    second.keys(" и ещё");
    second.see("черновик и ещё").await;
    second.signal(Signal::TERM);
    assert!(second.wait_for_exit().await.success());
    assert!(second.is_restored());

    let mut third = open_resolve_prompt(&operator, &[]).await;
    third.see("черновик и ещё").await;
}

#[tokio::test]
async fn the_cursor_is_right_after_wide_text_even_when_the_terminal_has_been_tiny() {
    let operator = Operator::new().await;
    let mut session = open_resolve_prompt(&operator, &[]).await;
    session.keys("你好a");
    session.see("你好a").await;

    for size in [Size::new(10, 3), Size::new(1, 1), Size::DEFAULT] {
        resize_and_wait_for_frame(&mut session, size).await;
    }

    // Each Chinese character is two columns wide.
    let text_width = 5;
    let find_cursor = || {
        let first_character = character_left_of_cursor(session.read(), text_width)?;

        (first_character == "你").then_some(())
    };
    wait_for(|| "the cursor after the text".into(), find_cursor).await;
}

#[tokio::test]
async fn the_editor_gets_the_terminal_and_its_text_comes_back() {
    let operator = Operator::new().await;
    let appends_a_line = r#"printf 'Your line: '; read line; echo "$line" >> "$1""#;
    let mut session = open_resolve_prompt(&operator, &[("EDITOR", appends_a_line)]).await;

    session.keys("first<Ctrl-G>");
    session.see("Your line:").await;
    assert!(session.is_restored());

    session.keys("second<Enter>");
    session.see("Reason: first").await;

    session.keys("<Enter>");
    let write = wait_for(|| "the write".into(), || operator.mail.writes().pop()).await;
    assert_eq!(write.json()["reason"], "first\nsecond");
}

#[tokio::test]
async fn a_token_command_can_prompt_before_the_console_takes_the_screen() {
    let operator = Operator::new().await;
    let command = r#"printf Passphrase: >&2; read word; [ "$word" = open ] && echo "$TOKEN""#;
    operator.configure(&format!("token_command = '{command}'"));

    let mut session = Session::open(&operator, &[], &[]);
    session.see("Passphrase:").await;
    session.keys("open<Enter>");

    session.see(MAIL_CASES_LOADED).await;
}

#[tokio::test]
async fn a_copied_id_is_sent_to_the_terminals_clipboard() {
    let operator = Operator::new().await;
    let mut session = Session::open(&operator, &[], &[]);
    session.see(MAIL_CASES_LOADED).await;

    session.keys("y");
    session.see("sent to the terminal").await;

    // This is "M-1041" in Base64.
    let copy_case_id = format!("{SET_CLIPBOARD}TS0xMDQx");
    assert!(session.raw_text().contains(&copy_case_id));
}

#[tokio::test]
async fn with_no_config_a_form_adds_the_first_connection() {
    let operator = Operator::new().await;
    let url = &operator.mail.url;
    let token = &operator.token;
    fs::remove_file(operator.config_path()).unwrap();

    let mut session = Session::open(&operator, &[], &[]);
    session.see("Connect to your first agent").await;

    // The fields are the URL, the name, the actor and the token. Ctrl-U clears a field.
    session.keys(&format!("{url}<Enter>"));
    session.keys("<Ctrl-U>mail<Enter>");
    session.keys("<Ctrl-U>eva:user/7<Enter>");
    session.keys("wrong<Enter><Enter>");
    session.see("UNAUTHORIZED").await;
    assert!(!operator.config_path().exists());

    session.keys(&format!("<Up><Ctrl-U>{token}<Enter><Enter>"));
    session.see(MAIL_CASES_LOADED).await;

    let config = fs::read_to_string(operator.config_path()).unwrap();
    let expected = format!("actor = \"eva:user/7\"\n\n[agents.mail]\nurl = \"{url}\"\n");
    assert_eq!(config, expected);
    assert!(!session.raw_text().contains(token));
    operator.expect("status", SUCCESS, "ready").await;
}

#[tokio::test]
async fn the_mouse_is_not_captured_by_default() {
    let operator = Operator::new().await;

    let mut session = open_resolve_prompt(&operator, &[]).await;

    assert!(!session.captures_mouse());
}

#[tokio::test]
async fn ctrl_z_restores_the_terminal_and_resuming_captures_the_mouse_again() {
    let operator = Operator::new().await;
    let mut session = Session::open(&operator, &["--mouse"], &[]);
    session.see(MAIL_CASES_LOADED).await;

    session.send_bytes(CLICK_ON_CASES_TAB);
    session.send_bytes(WHEEL_DOWN_OVER_LIST);
    session.keys("rtyped");
    session.see("Resolve M-1044").await;

    session.keys("<Ctrl-Z>");
    session.wait_for_suspension().await;
    assert!(session.is_restored());

    session.signal(Signal::CONT);
    session.see("Reason: typed").await;
    assert!(session.captures_mouse());
}

/// Whether the character could come from the demo's Russian and Chinese texts.
fn is_sample_text(character: char) -> bool {
    character.is_alphanumeric() || "«»，。：、？—№".contains(character)
}

#[tokio::test]
async fn ascii_mode_draws_no_symbol_beyond_ascii_on_any_tab() {
    let operator = Operator::new().await;
    let mut session = Session::open(&operator, &["demo", "--still", "--ascii"], &[]);
    session.see(DEMO_CASES_LOADED).await;

    // While a text field has the keys, a tab's number needs Alt.
    let tour_of_tabs = [
        ("2r", "Reason"),
        ("<Alt-3>", "following"),
        ("4", "Poll"),
        ("5", "you are"),
        ("6why<Enter>", "waiting"),
        ("<Alt-7>", "job-"),
        ("8", "trusted"),
    ];
    for (keys, text) in tour_of_tabs {
        session.keys(keys);
        session.see(text).await;
    }

    let output = session.raw_text();
    let symbol = output
        .chars()
        .find(|&character| !character.is_ascii() && !is_sample_text(character));
    assert_eq!(symbol, None);
}

#[tokio::test]
async fn a_clash_of_keys_stops_the_console_before_it_takes_the_screen() {
    let operator = Operator::new().await;
    operator.configure("[keys]\ncases.resolve = 'q'");

    let mut session = Session::open(&operator, &[], &[]);

    assert_eq!(session.wait_for_exit().await.code(), Some(USAGE_ERROR));
    let output = session.raw_text();
    let message = "line 5, key keys.cases.resolve: q clashes with console.quit";
    assert!(output.contains(message), "{output}");
}

#[tokio::test]
async fn raw_mode_returns_after_a_stop_from_outside() {
    let operator = Operator::new().await;
    let mut session = open_resolve_prompt(&operator, &[]).await;
    session.signal(Signal::STOP);
    session.wait_for_suspension().await;
    session.leave_raw_mode();

    session.signal(Signal::CONT);

    wait_for(
        || "raw mode".into(),
        || session.is_in_raw_mode().then_some(()),
    )
    .await;
    session.keys("still here");
    session.see("Reason: still here").await;
}
