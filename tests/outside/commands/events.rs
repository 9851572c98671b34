//! The `events` command.

use serde_json::json;

use crate::{
    exit_code::{FAILURE, SUCCESS},
    fault_proxy::Fault,
    operator::Operator,
};

/// The two characters that can start a command to the terminal: ESC and CSI.
const ESCAPE_CHARACTERS: [char; 2] = ['\x1b', '\u{9b}'];

/// The sequence numbers of the events that `events` prints with these options.
async fn sequence_numbers(operator: &Operator, options: &str) -> Vec<u64> {
    let events = operator.records(&format!("events {options}")).await;

    events
        .iter()
        .map(|event| event["sequence"].as_u64().unwrap())
        .collect()
}

#[tokio::test]
async fn events_are_printed_in_order_from_the_requested_position() {
    let operator = Operator::new().await;

    let all = sequence_numbers(&operator, "--after 0").await;
    assert!(all.len() > 100);
    let without_gaps: Vec<u64> = (1..).take(all.len()).collect();
    assert_eq!(all, without_gaps);

    let last_three = sequence_numbers(&operator, "--last 3").await;
    assert_eq!(last_three, all[all.len() - 3..]);

    let followed = sequence_numbers(&operator, "--follow --after 7 --count 2").await;
    assert_eq!(followed, [8, 9]);
}

#[tokio::test]
async fn a_request_that_is_refused_as_too_many_is_repeated() {
    let operator = Operator::new().await;

    for options in ["--after 0 --count 3", "--last 3"] {
        let mut refusal = Some(Fault::problem(429, "SLOW_DOWN"));
        operator.mail.inject(move |request| {
            if request.path.starts_with("/events") {
                refusal.take()
            } else {
                None
            }
        });

        assert_eq!(sequence_numbers(&operator, options).await.len(), 3);
    }
}

#[tokio::test]
async fn a_filter_matches_a_word_in_any_case_or_a_field() {
    let operator = Operator::new().await;

    // Each of the demo's errors is a timeout, which its Russian message calls "таймаут".
    let by_word = sequence_numbers(&operator, "--after 0 --filter ТАЙМАУТ").await;
    let by_field = sequence_numbers(&operator, "--after 0 --filter severity:error").await;

    assert_eq!(by_word, by_field);
}

#[tokio::test]
async fn unmasked_events_and_escape_sequences_are_never_printed() {
    let operator = Operator::new().await;
    let page = json!({
        "items": [
            {"seq": 1, "message": "passport"},
            {"seq": 2, "masked": true, "message": "a\u{1b}[2J\u{9b}b"},
        ],
        "next": null,
    });
    operator.mail.inject(move |request| {
        let is_for_events = request.path.starts_with("/events");
        is_for_events.then(|| Fault::json(200, &page))
    });

    for command in ["events", "events --json"] {
        let output = operator.expect(command, SUCCESS, "1 withheld").await;

        assert!(output.stderr.contains("event_masked"), "{output:?}");
        assert!(!output.stdout.contains("passport"), "{output:?}");
        assert!(!output.stdout.contains(ESCAPE_CHARACTERS), "{output:?}");
    }
}

#[tokio::test]
async fn following_ends_without_an_error_when_the_pipe_closes_even_if_no_event_comes() {
    let operator = Operator::new().await;
    let mut follower = operator.start("events --follow --last 0");

    let pipe = follower.stdout.take();
    drop(pipe);

    let output = follower.wait_with_output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(output.stderr.is_empty(), "{output:?}");
}

/// Makes the mail agent's history four events, a minute apart from 09:00. The third is withheld.
fn serve_four_events(operator: &Operator) {
    let event = |number: u64, level: &str| {
        let time = format!("2026-12-25T09:0{}:00Z", number - 1);
        json!({"sequence": number, "time": time, "level": level, "masked": number != 3})
    };
    let page = json!({
        "items": [event(1, "info"), event(2, "error"), event(3, "secret"), event(4, "error")],
        "has_more": false,
    });

    operator.mail.inject(move |request| {
        let is_for_events = request.path.starts_with("/events");
        is_for_events.then(|| Fault::json(200, &page))
    });
}

/// Configures the mail agent as `a`, and the agent at this URL as `b`.
fn configure_two_agents(operator: &Operator, second_url: &str) {
    let first_url = &operator.mail.url;

    operator.write_config(&format!(
        "[agents.a]\nurl = '{first_url}'\ntoken_env = 'TOKEN'\n\
         [agents.b]\nurl = '{second_url}'\ntoken_env = 'TOKEN'"
    ));
}

#[tokio::test]
async fn a_span_includes_its_start_and_leaves_out_its_end() {
    let operator = Operator::new().await;
    serve_four_events(&operator);

    let span = "--since 2026-12-25T09:01:00Z --until 2026-12-25T09:03:00Z";

    assert_eq!(sequence_numbers(&operator, span).await, [2]);
}

#[tokio::test]
async fn values_are_counted_without_the_withheld_events() {
    let operator = Operator::new().await;
    serve_four_events(&operator);

    let rows = operator.records("events --count-by severity").await;

    assert_eq!(
        json!(rows),
        json!([{"value": "error", "count": 2}, {"value": "info", "count": 1}])
    );
}

#[tokio::test]
async fn a_histogram_counts_what_the_filter_matches() {
    let operator = Operator::new().await;
    serve_four_events(&operator);

    let rows = operator
        .records("events --filter error --histogram 1h")
        .await;

    assert_eq!(
        rows,
        [json!({"start": "2026-12-25T09:00:00Z", "count": 2, "errors": 2})]
    );
}

#[tokio::test]
async fn a_query_prints_one_object_for_each_row() {
    let operator = Operator::new().await;
    serve_four_events(&operator);

    // The arguments are split at spaces, so tabs stand between the query's words.
    let command = "events --sql select\tcount(*)\tas\tn\tfrom\tevents";

    assert_eq!(operator.records(command).await, [json!({"n": 3})]);
}

#[tokio::test]
async fn several_agents_are_merged_by_time() {
    let operator = Operator::new().await;
    serve_four_events(&operator);
    configure_two_agents(&operator, &operator.mail.url);

    for command in ["events", "events --follow --count 6"] {
        let events = operator.records(command).await;

        let agents: Vec<_> = events.iter().map(|event| &event["_connection"]).collect();
        assert_eq!(agents, ["a", "b", "a", "b", "a", "b"], "{command}");
    }
}

#[tokio::test]
async fn an_agent_that_fails_is_named_and_the_others_are_still_counted() {
    let operator = Operator::new().await;
    serve_four_events(&operator);
    operator
        .hall
        .inject(|_| Some(Fault::problem(500, "BROKEN")));
    configure_two_agents(&operator, &operator.hall.url);

    let command = "events --count-by agent --json";
    let output = operator.expect(command, FAILURE, "error: b").await;

    assert_eq!(output.stdout.trim(), r#"{"value":"a","count":3}"#);
}
