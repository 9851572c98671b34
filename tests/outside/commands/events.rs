//! The `events` command.

use serde_json::json;

use crate::{exit_code::SUCCESS, fault_proxy::Fault, operator::Operator};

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
async fn a_filter_matches_a_word_in_any_case_or_a_field() {
    let operator = Operator::new().await;

    // Each of the demo's errors is a timeout, which is "таймаут" in its Russian messages.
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
