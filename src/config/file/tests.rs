//! Tests of reading the config file, of the messages about mistakes in it, and of editing it.

use std::{fs, path::Path};

use super::{ConfigFile, add_agent};
use crate::{
    config::{Connection, TokenSource},
    error::Result,
};

/// Three valid lines. Whatever a test adds starts on line 4, in the table of the agent `mail`.
const VALID_START: &str = "actor = \"me\"\n[agents.mail]\nurl = \"http://h\"\n";
/// Stands for a token that was written in the wrong place. No message may repeat it.
const SECRET: &str = "hunter";

fn read_agents(text: &str) -> Result<Vec<Connection>> {
    let file = ConfigFile {
        path: Path::new("/etc/config.toml"),
        text: text.to_owned(),
    };
    file.agents(&file.parse()?)
}

#[track_caller]
fn assert_refused(added_lines: &str, expected: &str) {
    let error = read_agents(&format!("{VALID_START}{added_lines}\n")).unwrap_err();

    assert!(error.message.contains(expected), "{error}");
    assert!(!error.message.contains(SECRET), "{error}");
    assert_eq!(error.exit_code(), 2);
}

#[test]
fn a_syntax_error_names_its_line_and_key() {
    assert_refused("token_env = hunter", "line 4, key token_env:");
    assert_refused("[agents.mail]", "line 4, key agents.mail: duplicate");
}

#[test]
fn an_unknown_key_is_refused_with_the_known_ones() {
    assert_refused(
        "token = 'hunter'",
        "line 4, key agents.mail.token: there is no such key; use one of `url`, `token_env`",
    );
}

#[test]
fn effort_and_tools_belong_to_eva() {
    assert_refused("effort = 'low'", "only [eva] has this key");
    assert_refused("tools = false", "only [eva] has this key");
}

#[test]
fn an_unknown_effort_is_refused_with_the_known_ones() {
    assert_refused(
        "[eva]\nurl = 'http://e'\neffort = 'hunter'",
        "`off`, `low`, `mid`, `high`",
    );
}

#[test]
fn a_missing_key_is_named() {
    assert_refused("[hall]", "line 4, key hall: `url` is required");
}

#[test]
fn a_value_of_the_wrong_type_is_explained_without_rust_names() {
    assert_refused(
        "read_only = 'hunter'",
        "line 4, key agents.mail.read_only: `read_only` must be true or false",
    );
    assert_refused("proxy = 1", "`proxy` must be text in quotes");
    assert_refused("dialect = 1", "`dialect` must be a table");
    assert_refused("[agents]\nother = 1", "`other` must be a table");
    assert_refused("[agents]\nother = []", "`other` must be a table");
    assert_refused("[module]\nsocket = 1", "`socket` must be text in quotes");
    assert_refused("[module]\nagents = 'mail'", "`agents` must be a list");
    assert_refused(
        "[module]\nagents = [1]",
        "each item of `agents` must be text in quotes",
    );
}

#[test]
fn a_wrong_number_is_explained() {
    assert_refused(
        "[events]\nscrollback = 'many'",
        "line 5, key events.scrollback: `scrollback` must be a number",
    );
    assert_refused("[events]\nscrollback = 1.5", "must be a whole number");
    assert_refused("[events]\nsilence_seconds = -1", "must be 0 or more");
    assert_refused("[module]\ndeadline_seconds = 'x'", "must be a number");
}

#[test]
fn a_key_that_takes_fixed_words_lists_them() {
    assert_refused(
        "ack = 'hunter'",
        "`ack` must be one of `done`, `saved`, `never`",
    );
    assert_refused("ack = true", "`ack` must be text in quotes");
}

#[test]
fn a_token_in_the_wrong_key_is_refused_without_being_repeated() {
    assert_refused(
        "token_env = 'hunter-2'",
        "line 4, key agents.mail.token_env: this takes the name",
    );
    assert_refused(
        "token_header = 'Key: hunter'",
        "line 4, key agents.mail.token_header: this takes the name",
    );
    assert_refused(
        "[agents.other]\nurl = 'http://u:hunter@h'",
        "line 5, key agents.other.url: the address must",
    );
}

#[test]
fn two_token_sources_are_refused() {
    assert_refused(
        "token_env = 'A'\ntoken_file = 'b'",
        "line 2, key agents.mail: keep one",
    );
}

#[test]
fn an_unknown_kind_of_agent_is_refused() {
    assert_refused(
        "kind = 'openai'",
        "line 4, key agents.mail.kind: write eacp or langgraph",
    );
}

#[test]
fn a_langgraph_key_is_refused_for_another_kind_of_agent() {
    assert_refused(
        "claim = false",
        "line 4, key agents.mail.claim: only an agent with kind = \"langgraph\"",
    );
}

#[test]
fn a_proxy_without_a_scheme_is_refused() {
    assert_refused(
        "proxy = 'localhost:1080'",
        "line 4, key agents.mail.proxy: write it as",
    );
}

#[test]
fn a_mistake_in_a_dialect_names_its_entry() {
    assert_refused(
        "[agents.mail.dialect]\nlist_item = []",
        "line 5, key agents.mail.dialect.list_item: no such",
    );
    assert_refused(
        "[agents.mail.dialect]\n\ncase_id = ['a.b']",
        "line 6, key agents.mail.dialect.case_id: \"a.b\" is not",
    );
}

#[test]
fn a_dialect_entry_of_the_wrong_type_is_explained_without_rust_names() {
    assert_refused("dialect.case_id = '/id'", "`case_id` must be a list");
    assert_refused("dialect.ready_words = 'up'", "`ready_words` must be a list");
    assert_refused("dialect.case_id = [1]", "each item of `case_id` must be");
    assert_refused("dialect.limit_param = 1", "`limit_param` must be text");
    assert_refused(
        "dialect.settings_patch = 1",
        "`settings_patch` must be text",
    );
}

#[test]
fn agents_keep_the_order_of_the_file() {
    let text = "[agents.z]\nurl = 'http://z/'\n[agents.a]\nurl = 'http://a'";

    let agents = read_agents(text).unwrap();

    assert_eq!([&agents[0].name, &agents[1].name], ["z", "a"]);
}

#[test]
fn a_relative_path_starts_at_the_folder_of_the_file() {
    let agents = read_agents(&format!("{VALID_START}ca_file = 'ca.pem'")).unwrap();

    assert_eq!(agents[0].ca_file.as_deref(), Some(Path::new("/etc/ca.pem")));
}

#[test]
fn adding_an_agent_keeps_comments() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config.toml");
    let original = "# mine\ntheme = \"dark\"\n";
    fs::write(&path, original).unwrap();
    let address = "http://h/".to_owned().try_into().unwrap();
    let agent = Connection::with_defaults("почта 1", address, TokenSource::Stored).unwrap();

    add_agent(&path, &agent, Some("a\"b")).unwrap();

    let text = fs::read_to_string(&path).unwrap();
    assert!(text.starts_with(original));
    assert_eq!(read_agents(&text).unwrap()[0].name, "почта 1");
}
