//! Eva's cards for many cases and for a reply, and what all cards have in common.

use super::{
    chat::{app_with_finished_turn, field_text, send_parts, started_turns},
    hall::{US, request, set_inbox},
    *,
};
use crate::{
    cards::{
        Card, CardAgent, CardBody, CaseActions, DraftedReply, ProposedAction, ProposedCase,
        SuggestedAction, Suggestion,
    },
    clients::chat::{Chat, TurnEnding},
    model::case::{CaseWrite, ChosenAction},
    store::chats::CardStatus,
    workflows::chat::{ChatHistory, LoadChatHistory, export, transcript::Part},
};

/// An app whose mail agent has the cases A, B and C at version 3, with the amounts 1, 2 and 2.
fn app() -> TestApp {
    let mut app = TestApp::new("[eva]\nurl = 'http://e'\n[hall]\nurl = 'http://h'");
    let cases = vec![case("A", 3, 1), case("B", 3, 2), case("C", 3, 2)];
    app.set_queue(MAIL, Ok(cases));
    set_inbox(&mut app, [request("T", 1)]);

    app
}

/// Sends a message, which Eva answers with these parts.
fn run_turn(app: &mut TestApp, parts: Vec<Part>) {
    app.keys("<Alt-6>go<Enter>");

    let turn = *started_turns(app).last().unwrap();
    send_parts(app, turn, parts);
    send_parts(app, turn, [Part::Ended(TurnEnding::Done)]);
}

/// Has Eva make the card, and selects it.
fn show_card(app: &mut TestApp, body: CardBody) {
    run_turn(app, vec![Part::Card(Card::new(body))]);
    app.keys("<Esc>");
}

fn mail() -> CardAgent {
    CardAgent {
        name: "mail".into(),
        address: "http://m".into(),
        instance_id: "one".into(),
    }
}

fn for_all_cases(action: ProposedAction) -> CardBody {
    let cases = ["A", "B", "C"].map(|id| ProposedCase {
        id: id.into(),
        label: id.into(),
        title: String::new(),
        version: json!(3),
        effect: String::new(),
    });

    CardBody::CaseActions(Box::new(CaseActions {
        agent: mail(),
        action,
        cases: cases.into(),
        reason: "it is back".into(),
        cautions: Vec::new(),
    }))
}

fn app_on_batch_card() -> TestApp {
    let mut app = app();
    show_card(&mut app, for_all_cases(ProposedAction::Resume));

    app
}

fn suggestion() -> CardBody {
    CardBody::Action(Suggestion {
        agent: mail(),
        action: SuggestedAction::ResumeCase,
        subject: "B".into(),
        why: "it can go on".into(),
    })
}

fn drafted_reply() -> CardBody {
    CardBody::Reply(DraftedReply {
        address: "http://h".into(),
        account_id: US.into(),
        thread_id: "T".into(),
        text: "Eva's words".into(),
    })
}

fn case_writes(app: &mut TestApp) -> Vec<CaseWrite> {
    let requests = app.take_writes().into_iter().map(|(_, request)| request);

    requests
        .map(|request| match request {
            WriteRequest::Case(write) => write,
            other => panic!("not a write to a case: {other:?}"),
        })
        .collect()
}

fn written_ids(app: &mut TestApp) -> Vec<String> {
    let writes = case_writes(app).into_iter();

    writes.map(|write| write.case_id).collect()
}

#[test]
fn the_cards_reason_is_not_sent_unless_it_is_recalled() {
    let mut app = app_on_batch_card();

    app.keys("a<Enter>");

    app.see("A reason is required");
    assert!(written_ids(&mut app).is_empty());
}

#[test]
fn up_recalls_the_cards_reason_before_the_operators_own() {
    let mut app = app_on_batch_card();
    app.keys("amine<Esc>a");

    app.keys("<Up>");

    assert_eq!(field_text(&mut app), "it is back");
}

#[test]
fn up_recalls_the_reason_of_a_suggested_step() {
    let mut app = app();
    show_card(&mut app, suggestion());

    app.keys("a<Up>");

    assert_eq!(field_text(&mut app), "it can go on");
}

#[test]
fn a_case_that_has_changed_or_gone_is_skipped_by_name() {
    let mut app = app_on_batch_card();
    app.set_queue(MAIL, Ok(vec![case("A", 3, 1), case("B", 4, 2)]));

    app.keys("a");
    app.see("B · version 4  skipped: it has changed since the card's version, 3");
    app.see("C · version 3  skipped: it has left the queue");
    app.keys("<Up><Enter>");

    assert_eq!(written_ids(&mut app), ["A"]);
}

#[test]
fn an_unticked_case_is_not_written_even_from_a_later_prompt() {
    let mut app = app_on_batch_card();

    app.keys("<Enter>j<Space><Enter><Esc>a");
    app.see("B · version 3  skipped: you unticked it");
    app.keys("<Up><Enter>");

    assert_eq!(written_ids(&mut app), ["A", "C"]);
}

#[test]
fn a_field_that_the_first_case_has_right_is_still_corrected_in_the_others() {
    let mut app = app();
    let fields = json!({"amount": 1, "postcode": "9"});
    let fields = fields.as_object().unwrap().clone();
    let correction = ProposedAction::Correct {
        fields: fields.clone(),
    };
    show_card(&mut app, for_all_cases(correction));

    app.keys("a<Up><Enter>");

    assert_eq!(
        case_writes(&mut app)[1].action,
        ChosenAction::Correct(fields)
    );
}

#[test]
fn a_card_goes_on_waiting_after_a_further_turn() {
    let mut app = app();
    run_turn(&mut app, vec![Part::Card(Card::new(suggestion()))]);

    run_turn(&mut app, Vec::new());

    app.see("waiting for you");
    assert_eq!(app.console.cx.state.chat.waiting_cards, 1);
}

#[test]
fn a_drafted_reply_fills_the_field_and_sends_nothing() {
    let mut app = app();
    show_card(&mut app, drafted_reply());

    app.keys("a");

    assert_eq!(field_text(&mut app), "Eva's words");
    assert!(app.take_writes().is_empty());
}

#[test]
fn a_drafted_reply_goes_below_what_the_operator_is_typing() {
    let mut app = app();
    app.keys("5rmy words");
    show_card(&mut app, drafted_reply());

    app.keys("a");

    assert_eq!(field_text(&mut app), "my words\n\nEva's words");
}

#[test]
fn a_question_about_a_thread_holds_only_its_id() {
    let mut app = app();

    app.keys("5a");

    assert_eq!(field_text(&mut app), "About thread T of the hall: ");
}

#[test]
fn unticking_a_case_moves_to_the_next() {
    let mut app = app_on_batch_card();

    app.keys("<Enter><Space><Space><Enter><Up><Enter>");

    assert_eq!(written_ids(&mut app), ["C"]);
}

#[test]
fn an_unticked_case_is_not_counted_as_a_failure() {
    let mut app = app_on_batch_card();
    app.keys("<Enter><Space><Enter><Up><Enter>");

    let writes = app.take_writes();
    app.finish_write(&writes[0].0, done(), None);
    app.finish_write(&writes[1].0, conflict(), None);

    app.see("Finished: 1 done. 1 left out, as you chose. 1 not done.");
}

#[test]
fn a_card_that_an_earlier_run_applied_in_part_says_to_how_many_cases() {
    let card = Card::new(for_all_cases(ProposedAction::Resume));
    let targets = ["case A".to_owned(), "case C".to_owned()];
    let history = ChatHistory {
        card_statuses: [(card.id.clone(), CardStatus::Applied)].into(),
        written_targets: [(card.id.clone(), targets.into())].into(),
        parts: vec![Part::Card(card)],
        warning: None,
    };
    let mut app = app_with_finished_turn();

    app.keys("<Esc><Ctrl-R>");
    app.reply::<LoadChatHistory>(Ok(Arc::new(history)));

    app.see("✓ applied to 2 of 3 cases");
}

#[test]
fn several_waiting_cards_are_counted() {
    let mut app = app();
    let cards = [suggestion(), drafted_reply()].map(|body| Part::Card(Card::new(body)));

    run_turn(&mut app, cards.into());

    app.see("2 cards are waiting");
}

#[test]
fn an_export_has_a_card_in_words() {
    let chat = Chat {
        id: "1".into(),
        title: "Queue".into(),
    };
    let history = ChatHistory {
        parts: vec![Part::Card(Card::new(for_all_cases(ProposedAction::Resume)))],
        ..ChatHistory::default()
    };

    let markdown = export::markdown(&chat, &history, card_lines::plain_text);

    let expected = "> Card\n\n    Resume 3 cases on mail\n    it is back\n    A, B, C";
    assert!(markdown.contains(expected), "{markdown}");
}
