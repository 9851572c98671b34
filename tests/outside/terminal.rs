use std::fs;

use rustix::process::Signal;

use crate::{
    fault_proxy::until,
    operator::Operator,
    session::{Session, set_size},
};

async fn in_a_prompt(me: &Operator, variables: &[(&str, &str)]) -> Session {
    let mut session = Session::open(me, &[], variables);
    session.see("Cases 17").await;
    session.keys("2r");
    session.see("Reason:").await;
    session
}

#[tokio::test]
async fn the_demo_needs_nothing_and_leaves_nothing() {
    let me = Operator::new().await;
    let entries = || fs::read_dir(me.home.path()).unwrap().count();
    let before = entries();
    let mut session = Session::open(&me, &["demo", "--theme", "dark"], &[("NO_COLOR", "1")]);
    session.see("Cases 33").await;
    session.keys("q");
    assert!(session.end().await.success() && session.is_restored());
    assert_eq!(entries(), before);
    assert!(!String::from_utf8_lossy(&session.raw).contains("[38;"));
}

#[tokio::test]
async fn a_hang_up_and_a_sigterm_both_keep_the_draft() {
    let me = Operator::new().await;
    let mut session = in_a_prompt(&me, &[]).await;
    session.keys("черновик");
    session.see("черновик").await;
    session.terminal = None;
    session.end().await;

    let mut session = in_a_prompt(&me, &[]).await;
    session.keys(" и ещё");
    session.see("черновик и ещё").await;
    session.signal(Signal::TERM);
    assert!(session.end().await.success() && session.is_restored());
    in_a_prompt(&me, &[]).await.see("черновик и ещё").await;
}

#[tokio::test]
async fn the_real_cursor_follows_wide_text_and_any_size_is_survived() {
    let me = Operator::new().await;
    let mut session = in_a_prompt(&me, &[]).await;
    session.keys("你好a");
    session.see("你好a").await;
    for (columns, rows) in [(10, 3), (1, 1), (100, 30)] {
        let drawn = session.raw.len();
        set_size(session.terminal.as_ref().unwrap(), columns, rows);
        session.signal(Signal::WINCH);
        let look = || {
            session.read();
            session.raw[drawn..]
                .windows(4)
                .any(|bytes| bytes == b"\x1b[2J")
                .then_some(())
        };
        until(|| "a frame at the new size".into(), look).await;
    }
    let follows = || {
        let screen = session.read();
        let (row, column) = screen.cursor_position();
        (!screen.hide_cursor() && screen.cell(row, column.checked_sub(5)?)?.contents() == "你")
            .then_some(())
    };
    until(|| "the cursor after the text".into(), follows).await;
}

#[tokio::test]
async fn the_editor_gets_the_terminal_and_its_text_comes_back() {
    let me = Operator::new().await;
    let mut session = in_a_prompt(
        &me,
        &[(
            "EDITOR",
            r#"printf 'Your line: '; read line; echo "$line" >> "$1""#,
        )],
    )
    .await;
    session.keys("first\x07");
    session.see("Your line:").await;
    assert!(session.is_restored());
    session.keys("second\r");
    session.see("Reason: first").await;
    session.keys("\r");
    assert_eq!(
        until(|| "the write".into(), || me.tap.writes().pop())
            .await
            .json()["reason"],
        "first\nsecond"
    );
}

#[tokio::test]
async fn a_token_command_can_prompt_before_the_screen_is_taken() {
    let me = Operator::new().await;
    me.configure(r#"token_command = 'printf Passphrase: >&2; read word; [ "$word" = open ] && echo "$TOKEN"'"#);
    let mut session = Session::open(&me, &[], &[]);
    session.see("Passphrase:").await;
    session.keys("open\r");
    session.see("Cases 17").await;
    session.keys("y");
    session.see("sent to the terminal").await;
    assert!(String::from_utf8_lossy(&session.raw).contains("\x1b]52;c;TS0xMDQx"));
}

#[tokio::test]
async fn with_no_config_a_form_adds_the_first_connection() {
    let me = Operator::new().await;
    let config = me.path(".config/eva-console/config.toml");
    fs::remove_file(&config).unwrap();
    let mut session = Session::open(&me, &[], &[]);
    session.see("Connect to your first agent").await;
    session.keys(&format!(
        "{}\r\x15mail\r\x15eva:user/7\rwrong\r\r",
        me.tap.url
    ));
    session.see("UNAUTHORIZED").await;
    assert!(!config.exists());
    session.keys(&format!("\x1b[A\x15{}\r\r", me.token));
    session.see("Cases 17").await;
    assert_eq!(
        fs::read_to_string(config).unwrap(),
        format!(
            "actor = \"eva:user/7\"\n\n[agents.mail]\nurl = \"{}\"\n",
            me.tap.url
        )
    );
    assert!(!String::from_utf8_lossy(&session.raw).contains(&me.token));
    me.expect("status", 0, "ready").await;
}

#[tokio::test]
async fn ctrl_z_gives_back_every_mode_and_the_mouse_is_taken_only_when_asked() {
    let me = Operator::new().await;
    assert_eq!(
        in_a_prompt(&me, &[]).await.read().mouse_protocol_mode(),
        vt100::MouseProtocolMode::None
    );
    let mut session = Session::open(&me, &["--mouse"], &[]);
    session.see("Cases 17").await;
    session.keys("\x1b[<0;12;1M\x1b[<0;12;1m\x1b[<65;9;9Mrtyped");
    session.see("Resolve M-1044").await;
    session.keys("\x1a");
    let pid = rustix::process::Pid::from_child(&session.process);
    let options = rustix::process::WaitOptions::UNTRACED | rustix::process::WaitOptions::NOHANG;
    until(
        || "the stop".into(),
        || {
            session.read();
            rustix::process::waitpid(Some(pid), options).unwrap()
        },
    )
    .await;
    assert!(session.is_restored());
    session.signal(Signal::CONT);
    session.see("Reason: typed").await;
    assert_ne!(
        session.read().mouse_protocol_mode(),
        vt100::MouseProtocolMode::None
    );
}

#[tokio::test]
async fn ascii_mode_leaves_only_letters_beyond_ascii_on_every_tab() {
    let me = Operator::new().await;
    let mut session = Session::open(&me, &["demo", "--still", "--ascii"], &[]);
    for (keys, text) in [
        ("", "Cases 33"),
        ("2r", "Reason"),
        ("\x1b3", "following"),
        ("4", "Poll"),
        ("5", "you are"),
        ("6why\r", "waiting"),
        ("\x1b7", "job-"),
        ("8", "trusted"),
    ] {
        session.keys(keys);
        session.see(text).await;
    }
    let is_the_samples_own = |c: char| c.is_alphanumeric() || "«»，。：、？—№".contains(c);
    assert_eq!(
        String::from_utf8_lossy(&session.raw)
            .chars()
            .find(|c| !c.is_ascii() && !is_the_samples_own(*c)),
        None
    );
}

#[tokio::test]
async fn a_clash_of_keys_stops_the_console_before_it_takes_the_screen() {
    let me = Operator::new().await;
    me.configure("[keys]\ncases.resolve = 'q'");
    let mut session = Session::open(&me, &[], &[]);
    assert_eq!(session.end().await.code(), Some(2));
    assert!(
        String::from_utf8_lossy(&session.raw)
            .contains("line 5, key keys.cases.resolve: q clashes with console.quit")
    );
}
