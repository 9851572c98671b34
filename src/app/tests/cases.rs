use super::*;
use crate::{
    model::{
        case::{CaseWrite, ChosenAction},
        write::{StoredWrite, WriteTarget},
    },
    outbox::{OutboxEntry, OutboxRow, EntryState},
};

/// On the Cases tab, with A, B and C at version 3 and A selected.
fn desk() -> TestApp {
    let mut desk = TestApp::new("");
    desk.list(MAIL, Ok(three()));
    desk.keys("2");
    desk
}

fn three() -> Vec<Arc<Case>> {
    ["A", "B", "C"].map(|id| case(id, 3, 1200)).into()
}

fn closed(id: &str) -> Option<TargetState> {
    Some(TargetState::Case(case_from(&json!({"id": id, "version": 4, "status": "resolved"}))))
}

#[track_caller]
fn only_write(desk: &mut TestApp) -> (PendingWrite, CaseWrite) {
    match <[_; 1]>::try_from(desk.writes()) {
        Ok([(flight, WriteRequest::Case(write))]) => (flight, write),
        other => panic!("{other:?}\n{}", desk.screen()),
    }
}

fn unknown_write_to(id: &str) -> Message {
    let text = || "x".to_owned();
    let write =
        StoredWrite { target: WriteTarget::Case(id.into()), action: "resolve".into(), ..StoredWrite::default() };
    let entry = OutboxEntry {
        id: 7,
        key: text(),
        state: EntryState::Unknown,
        connection: text(),
        address: "http://m".into(),
        write,
        note: text(),
        created: Timestamp::UNIX_EPOCH,
    };
    Message::Outbox(vec![OutboxRow { entry, being_sent: false }])
}

#[test]
fn the_prompt_names_the_write_needs_a_reason_and_sends_once() {
    let mut desk = desk();
    desk.keys("jr \n");
    for text in [
        "agent             mail · one",
        "case              B",
        "expected_version  3",
        "actor             me",
        "A reason is required",
    ] {
        desk.see(text);
    }
    desk.keys("Проверено\n\n");
    let (flight, write) = only_write(&mut desk);
    assert_eq!(
        (flight.connection, write.case_id.as_str(), write.version, write.reason.as_str()),
        (MAIL.into(), "B", json!(3), "Проверено")
    );
}

#[test]
fn a_new_row_above_does_not_move_the_selection_and_one_id_on_two_agents_is_two_cases() {
    let mut desk = desk();
    desk.keys("j");
    desk.list(MAIL, Ok([vec![case("Z", 1, 0)], three()].concat()));
    desk.list(BILLING, Ok(vec![case("B", 8, 0)]));
    desk.keys("rok\n\x1b");
    assert!(
        matches!(only_write(&mut desk), (PendingWrite { connection: ConnectionId::Agent(MAIL), .. }, write) if write.case_id == "B")
    );
    desk.keys("/agent:billing\nrok\n");
    assert!(
        matches!(only_write(&mut desk), (PendingWrite { connection: ConnectionId::Agent(BILLING), .. }, write) if write.version == 8)
    );
}

#[test]
fn a_case_that_leaves_while_its_prompt_is_open_is_not_written_and_its_reason_can_be_recalled() {
    let mut desk = desk();
    desk.keys("rlong thought");
    desk.list(MAIL, Ok(three()[1..].to_vec()));
    desk.see("This cannot be sent: A has left the queue");
    assert!(desk.writes().is_empty());
    desk.keys("\x1br");
    desk.press(Key::Up);
    desk.see("Reason: long thought");
    desk.see("A, which you had selected, has left the queue. This is B");
}

#[test]
fn a_change_since_the_case_was_read_is_shown_before_anything_is_sent() {
    let mut desk = desk();
    desk.list(MAIL, Ok(vec![case("A", 4, 98765)]));
    desk.keys("rok\n");
    assert!(desk.writes().is_empty());
    desk.read("fields.amount: 1200 → 98765");
    desk.keys("\n");
    assert_eq!(only_write(&mut desk).1.version, 4);
}

#[test]
fn a_change_under_an_open_prompt_asks_again_however_long_it_has_been_shown() {
    let mut desk = desk();
    desk.keys("rok");
    desk.list(MAIL, Ok(vec![case("A", 4, 98765)]));
    desk.read("98765");
    desk.keys("\n");
    assert!(desk.writes().is_empty());
    desk.read("It has changed. Nothing was written");
    desk.keys("\n");
    assert_eq!(only_write(&mut desk).1.version, 4);
}

#[test]
fn a_conflict_keeps_the_reason_and_the_edits_and_ignores_enter_until_it_has_been_read() {
    let mut desk = desk();
    desk.keys("cj\n\x1500999\n\x13my reason\n");
    let (flight, first) = only_write(&mut desk);
    assert_eq!(first.action, ChosenAction::Correct(json!({"postcode": "00999"}).as_object().unwrap().clone()));
    desk.settle(&flight, conflict(), Some(TargetState::Case(case("A", 4, 98765))));
    desk.wait(5000);
    desk.keys("\n");
    desk.see("fields.amount: 1200 → 98765");
    // A held key repeats.
    for _ in 0..40 {
        desk.wait(30);
        desk.keys("\n");
    }
    assert!(desk.writes().is_empty());
    desk.read("Reason: my reason");
    desk.keys("\n");
    assert_eq!(only_write(&mut desk).1, CaseWrite { version: json!(4), ..first });
}

#[test]
fn after_a_conflict_nothing_is_sent_if_the_case_candidate_or_action_is_gone() {
    let presents = [
        (json!({"status": "resolved"}), "A is now resolved"),
        (json!({"candidates": {"program": [{"id": "p-1"}]}}), "2 is no longer a candidate"),
        (json!({"allowed_actions": ["resolve"]}), "does not allow select-program"),
    ];
    for (mut present, why) in presents {
        let mut desk = desk();
        desk.keys("sj\nok\n");
        let (flight, write) = only_write(&mut desk);
        assert_eq!(write.action, ChosenAction::Select { kind: "program".into(), candidate: json!(2) });
        (present["id"], present["version"]) = (json!("A"), json!(4));
        desk.settle(&flight, conflict(), Some(TargetState::Case(case_from(&present))));
        desk.read(why);
        desk.keys("\n");
        assert!(desk.writes().is_empty());
    }
}

#[test]
fn enter_on_an_unknown_outcome_retries_the_entry_and_never_makes_a_new_one() {
    let mut desk = desk();
    desk.keys("rok\n");
    let (flight, _) = only_write(&mut desk);
    desk.settle(
        &flight,
        Outcome::Unknown { id: 7, retry_refused: true, error: Error::failed("409") },
        Some(TargetState::Case(case("A", 4, 5))),
    );
    desk.see("fields.amount: 1200 → 5");
    desk.read("the first attempt may have landed");
    desk.keys("\n");
    assert!(desk.writes().is_empty());
    assert!(matches!(desk.effects.last(), Some(Effect::Task(Task::Retry(_, 7)))));
}

#[test]
fn an_unknown_write_is_shown_is_not_retried_by_itself_and_warns_before_another() {
    let mut desk = desk();
    desk.send(unknown_write_to("A"));
    desk.see("1 write with an unknown outcome");
    desk.keys("uok\n");
    desk.read("that earlier write may have landed");
    assert!(!desk.effects.iter().any(|effect| matches!(effect, Effect::Task(Task::Write(..) | Task::Retry(..)))));
    desk.keys("\n");
    assert_eq!(only_write(&mut desk).1.action, ChosenAction::Resume);
}

#[test]
fn escape_leaves_a_write_on_its_way_and_its_outcome_goes_to_the_status_line() {
    let mut desk = desk();
    desk.keys("rok\n\x1br\n");
    let (flight, _) = only_write(&mut desk);
    desk.see("still on its way");
    desk.keys("\x1b");
    desk.settle(&flight, Outcome::Refused(Error::failed("no such luck")), None);
    desk.see("resolve of case A on mail: no such luck");
    desk.keys("r");
    desk.see("Reason: ok");
}

#[test]
fn a_success_selects_the_next_case_and_clearing_the_queue_leaves_nothing_to_act_on() {
    let mut desk = desk();
    desk.keys("j");
    for id in ["B", "C", "A"] {
        desk.keys("rok\n");
        let (flight, write) = only_write(&mut desk);
        assert_eq!((write.case_id.as_str(), write.reason.as_str()), (id, "ok"));
        desk.settle(&flight, done(), closed(id));
    }
    // A reading that began before those writes.
    let listing = Ok(Listing { cases: three(), incomplete: None });
    desk.send(Message::Watch(MAIL, watch::AgentUpdate::Cases { asked: Timestamp::UNIX_EPOCH, listing }));
    desk.keys("r");
    desk.see("The queue is clear");
    assert!(desk.app.dialogs.is_empty());
}

#[test]
fn a_draft_belongs_to_its_case_and_action_and_is_stored_as_it_is_typed() {
    let mut desk = desk();
    desk.keys("rhalf\x1bc\n0\x1b\x1bu");
    assert!(!desk.screen().contains("half"));
    let stored = desk.effects.drain(..).filter_map(|effect| {
        if let Effect::Task(Task::SaveDraft(change)) = effect { Some((change.place, change.new)) } else { None }
    });
    let mut next_run = self::desk();
    next_run.send(Message::Restored(Ok((stored.collect(), vec!["earlier".into()]))));
    next_run.keys("r");
    next_run.press(Key::Up);
    next_run.see("Reason: earlier");
    next_run.press(Key::Down);
    next_run.see("Reason: half");
    next_run.keys("\x1bc");
    next_run.see("12000");
}

#[test]
fn a_batch_lists_hidden_marks_skips_changed_cases_and_reports_each() {
    let mut desk = desk();
    desk.keys("   /id:C\n");
    desk.list(MAIL, Ok(vec![case("A", 3, 1200), case("B", 4, 7), case("C", 3, 1200)]));
    desk.keys("rall checked");
    desk.see("A · version 3  hidden by the filter");
    desk.read("B · version 3  skipped: it changed after it was marked");
    desk.keys("\n\n");
    let writes = desk.writes();
    assert_eq!(writes.iter().map(|(flight, _)| flight.target.to_string()).collect::<Vec<_>>(), ["case A", "case C"]);
    desk.settle(&writes[0].0, done(), closed("A"));
    desk.settle(&writes[1].0, Outcome::Refused(Error::failed("locked")), None);
    desk.keys("\n");
    for text in ["A · version 3  done", "C · version 3  locked", "2 marked"] {
        desk.see(text);
    }
}

#[test]
fn the_count_says_when_it_is_incomplete_and_a_new_case_rings_the_bell() {
    let mut desk = TestApp::new("bell = true");
    desk.list(MAIL, Ok(three()));
    desk.effects.clear();
    desk.list(MAIL, Ok(three()[1..].to_vec()));
    desk.list(BILLING, Err(Error::failed("cannot connect")));
    assert!(desk.effects.is_empty());
    desk.list(MAIL, Ok(three()));
    assert!(matches!(desk.effects[..], [Effect::Bell]));
    desk.keys("2");
    for text in ["2 Cases 3+", "3, incomplete", "billing: cannot connect"] {
        desk.see(text);
    }
}

#[test]
fn a_case_with_no_version_is_not_acted_on_and_a_summary_is_read_in_full() {
    let mut desk = TestApp::new("");
    desk.list(MAIL, Ok(vec![case_from(&json!({"id": "A"}))]));
    desk.keys("2r");
    desk.see("Set case_version under [agents.mail.dialect]");
    desk.answer(Ok(Reply::Case(case("A", 5, 1))));
    desk.keys("rok\n");
    assert_eq!(only_write(&mut desk).1.version, 5);
}

#[test]
fn a_late_list_of_another_status_is_dropped() {
    let mut desk = desk();
    desk.keys("tj\n");
    let (late, _) = desk.request();
    desk.keys("tj\n");
    desk.answer(Ok(Reply::Cases(Listing { cases: vec![case("wanted", 1, 0)], incomplete: None })));
    desk.send(Message::Reply(late, Ok(Reply::Cases(Listing { cases: vec![case("late", 1, 0)], incomplete: None }))));
    let screen = desk.screen();
    assert!(screen.contains("Resolved cases") && screen.contains("wanted") && !screen.contains("late"));
}

#[test]
fn a_path_is_completed_and_one_that_cannot_be_read_is_asked_for_again() {
    let mut desk = desk();
    desk.keys("fск\t");
    desk.answer(Ok(Reply::Completions(vec!["скан-1.pdf".into(), "скан-2.pdf".into()])));
    desk.keys("\nwhy");
    desk.answer(Err(Error::failed("no such file")));
    desk.see("no such file");
    desk.keys("2.pdf\n");
    let (ticket, request) = desk.request();
    assert!(matches!(request, Request::Document(path) if path.as_os_str() == "скан-2.pdf"));
    desk.send(Message::Reply(
        ticket,
        Ok(Reply::Document(ChosenAction::Replace { name: "скан-2.pdf".into(), bytes: "x".into() })),
    ));
    desk.keys("\n");
    assert_eq!(only_write(&mut desk).1.reason, "why");
}

#[test]
fn a_batch_leaves_a_few_at_a_time_and_escape_stops_the_rest() {
    let mut desk = desk();
    desk.list(MAIL, Ok((0..10).map(|id| case(&id.to_string(), 1, 0)).collect()));
    desk.keys("*rall\n");
    let first = desk.writes();
    desk.settle(&first[0].0, done(), closed("0"));
    assert_eq!((first.len(), desk.writes().len()), (4, 1));
    desk.keys("\x1b");
    desk.see("Stopped: 5 cases not sent");
    desk.settle(&first[1].0, conflict(), None);
    desk.settle(&first[2].0, done(), closed("2"));
    desk.see("resolve of case 1 on mail: version conflict");
    assert!(desk.writes().is_empty());
}

#[test]
fn a_reason_comes_back_only_with_its_own_marks_and_its_own_candidate() {
    let mut desk = desk();
    desk.keys("sj\nfits\x1bs\n\n");
    assert!(matches!(only_write(&mut desk).1.action, ChosenAction::Select { candidate, .. } if candidate == 2));
    desk.keys("\x1bj rduplicates\x1br");
    desk.see("Reason: duplicates");
    desk.keys("\x1b\x1b r");
    assert!(!desk.screen().contains("duplicates"));
}

#[test]
fn the_same_id_on_a_new_instance_is_another_case() {
    let mut desk = desk();
    desk.keys("rok");
    let reborn = Case { instance_id: "two".into(), ..(*case("A", 3, 1200)).clone() };
    desk.list(MAIL, Ok(vec![Arc::new(reborn)]));
    desk.keys("\n");
    desk.see("another instance");
    desk.keys("\x1brok");
    desk.read("mail · two");
    desk.keys("\n");
    assert_eq!(only_write(&mut desk).1.instance_id, "two");
}
