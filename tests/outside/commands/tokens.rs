//! Where a token comes from: `login`, a command, or a file.

use std::{
    fs::{self, Permissions},
    os::unix::{fs::PermissionsExt, net::UnixListener},
};

use crate::{
    exit_code::{SUCCESS, UNAUTHORIZED, USAGE_ERROR},
    fault_proxy::FaultProxy,
    operator::Operator,
};

const LOGIN: &str = "login mail --store file";

// File modes.
const OWNER_ONLY: u32 = 0o600;
const READABLE_BY_ALL: u32 = 0o644;
const PERMISSION_BITS: u32 = 0o777;

fn stored_token_mode(operator: &Operator) -> u32 {
    let folder = operator.path(".local/state/eva-console/tokens");
    let token_file = fs::read_dir(folder).unwrap().next().unwrap().unwrap();

    token_file.metadata().unwrap().permissions().mode() & PERMISSION_BITS
}

/// An operator whose config names no source for the token, and who has stored it with `login`.
async fn logged_in_operator() -> Operator {
    let operator = Operator::new().await;
    operator.configure("");

    let login = operator.run_with_input(LOGIN, &operator.token).await;
    assert_eq!(login.code, SUCCESS, "{login:?}");

    operator
}

fn assert_every_request_accepts_json(agent: &FaultProxy) {
    for request in agent.requests() {
        assert_eq!(request.header("accept"), "application/json");
    }
}

#[tokio::test]
async fn login_tests_the_token_and_stores_it_privately_even_when_the_session_bus_hangs() {
    let operator = Operator::new().await;
    operator.configure("");
    let _bus_that_never_answers = UnixListener::bind(operator.path("bus")).unwrap();

    let refused = operator.run_with_input(LOGIN, "wrong\n").await;
    assert_eq!(refused.code, UNAUTHORIZED, "{refused:?}");

    let token_line = format!("{}\n", operator.token);
    let login = operator.run_with_input(LOGIN, &token_line).await;
    assert_eq!(login.code, SUCCESS, "{login:?}");
    assert!(login.stdout.contains("It lasts until"), "{login:?}");
    assert!(!login.stdout.contains(&operator.token), "{login:?}");
    assert_eq!(stored_token_mode(&operator), OWNER_ONLY);

    fs::remove_file(operator.path("bus")).unwrap();
    let agent_title = "Mail processing";
    operator.expect("status", SUCCESS, agent_title).await;
}

#[tokio::test]
async fn a_stored_token_is_not_used_for_another_address() {
    let operator = logged_in_operator().await;

    let other_server = &operator.hall.url;
    let status = format!("status --agent mail --agent-url {other_server}");
    operator.expect(&status, USAGE_ERROR, "no token").await;
}

#[tokio::test]
async fn logout_removes_the_stored_token() {
    let operator = logged_in_operator().await;

    operator.expect("logout mail", SUCCESS, "Removed").await;

    let advice = "eva-console login mail";
    operator.expect("status", USAGE_ERROR, advice).await;
}

#[tokio::test]
async fn the_first_line_that_a_token_command_prints_is_the_token() {
    let operator = Operator::new().await;
    operator.configure(r#"token_command = 'printf "%s\nuser: me\n" "$TOKEN"'"#);

    let agents = operator.records("status").await;

    assert_eq!(agents[0]["status"]["state"], "running");
    assert_every_request_accepts_json(&operator.mail);
}

#[tokio::test]
async fn a_token_file_is_used_only_if_it_is_private() {
    let operator = Operator::new().await;
    operator.configure("token_file = '~/token'");
    let token_file = operator.path("token");
    fs::write(&token_file, &operator.token).unwrap();

    fs::set_permissions(&token_file, Permissions::from_mode(READABLE_BY_ALL)).unwrap();
    operator.expect("status", USAGE_ERROR, "chmod 600").await;

    fs::set_permissions(&token_file, Permissions::from_mode(OWNER_ONLY)).unwrap();
    operator.expect("status", SUCCESS, "ready").await;

    assert_every_request_accepts_json(&operator.mail);
}
