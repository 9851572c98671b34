use super::*;
use crate::{
    model::{
        case::{CaseWrite, ChosenAction},
        write::{StoredWrite, WriteTarget},
    },
    outbox::{EntryState, OutboxEntry, OutboxRow},
};

/// On the Cases tab, with A, B and C at version 3 and A selected.
fn app() -> TestApp {
    let mut app = TestApp::new("");
    app.list(MAIL, Ok(three()));
    app.keys("2");
    app
}

fn three() -> Vec<Arc<Case>> {
    ["A", "B", "C"].map(|id| case(id, 3, 1200)).into()
}

fn closed(id: &str) -> Option<TargetState> {
    Some(TargetState::Case(case_from(
        &json!({"id": id, "version": 4, "status": "resolved"}),
    )))
}

#[track_caller]
fn only_write(app: &mut TestApp) -> (PendingWrite, CaseWrite) {
    match <[_; 1]>::try_from(app.writes()) {
        Ok([(flight, WriteRequest::Case(write))]) => (flight, write),
        other => panic!("{other:?}\n{}", app.screen()),
    }
}

fn unknown_write_to(id: &str) -> Message {
    let text = || "x".to_owned();
    let write = StoredWrite {
        target: WriteTarget::Case(id.into()),
        action: "resolve".into(),
        ..StoredWrite::default()
    };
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
    Message::Outbox(vec![OutboxRow {
        entry,
        being_sent: false,
    }])
}

#[test]
fn the_prompt_names_the_write_needs_a_reason_and_sends_once() {
    let mut app = app();
    app.keys("jr <Enter>");
    for text in [
        "agent             mail · one",
        "case              B",
        "expected_version  3",
        "actor             me",
        "A reason is required",
    ] {
        app.see(text);
    }
    app.keys("Проверено<Enter><Enter>");
    let (flight, write) = only_write(&mut app);
    assert_eq!(
        (
            flight.connection,
            write.case_id.as_str(),
            write.version,
            write.reason.as_str()
        ),
        (MAIL.into(), "B", json!(3), "Проверено")
    );
}

#[test]
fn a_new_row_above_does_not_move_the_selection_and_one_id_on_two_agents_is_two_cases() {
    let mut app = app();
    app.keys("j");
    app.list(MAIL, Ok([vec![case("Z", 1, 0)], three()].concat()));
    app.list(BILLING, Ok(vec![case("B", 8, 0)]));
    app.keys("rok<Enter><Esc>");
    assert!(
        matches!(only_write(&mut app), (PendingWrite { connection: ConnectionId::Agent(MAIL), .. }, write) if write.case_id == "B")
    );
    app.keys("/agent:billing<Enter>rok<Enter>");
    assert!(
        matches!(only_write(&mut app), (PendingWrite { connection: ConnectionId::Agent(BILLING), .. }, write) if write.version == 8)
    );
}

#[test]
fn a_case_that_leaves_while_its_prompt_is_open_is_not_written_and_its_reason_can_be_recalled() {
    let mut app = app();
    app.keys("rlong thought");
    app.list(MAIL, Ok(three()[1..].to_vec()));
    app.see("This cannot be sent: A has left the queue");
    assert!(app.writes().is_empty());
    app.keys("<Esc>r");
    app.press(Key::Up);
    app.see("Reason: long thought");
    app.see("A, which you had selected, has left the queue. This is B");
}

#[test]
fn a_change_since_the_case_was_read_is_shown_before_anything_is_sent() {
    let mut app = app();
    app.list(MAIL, Ok(vec![case("A", 4, 98765)]));
    app.keys("rok<Enter>");
    assert!(app.writes().is_empty());
    app.read("fields.amount: 1200 → 98765");
    app.keys("<Enter>");
    assert_eq!(only_write(&mut app).1.version, 4);
}

#[test]
fn a_change_under_an_open_prompt_asks_again_however_long_it_has_been_shown() {
    let mut app = app();
    app.keys("rok");
    app.list(MAIL, Ok(vec![case("A", 4, 98765)]));
    app.read("98765");
    app.keys("<Enter>");
    assert!(app.writes().is_empty());
    app.read("It has changed. Nothing was written");
    app.keys("<Enter>");
    assert_eq!(only_write(&mut app).1.version, 4);
}

#[test]
fn a_conflict_keeps_the_reason_and_the_edits_and_ignores_enter_until_it_has_been_read() {
    let mut app = app();
    app.keys("cj<Enter><Ctrl-U>00999<Enter><Ctrl-S>my reason<Enter>");
    let (flight, first) = only_write(&mut app);
    assert_eq!(
        first.action,
        ChosenAction::Correct(json!({"postcode": "00999"}).as_object().unwrap().clone())
    );
    app.settle(
        &flight,
        conflict(),
        Some(TargetState::Case(case("A", 4, 98765))),
    );
    app.wait(5000);
    app.keys("<Enter>");
    app.see("fields.amount: 1200 → 98765");
    // A held key repeats.
    for _ in 0..40 {
        app.wait(30);
        app.keys("<Enter>");
    }
    assert!(app.writes().is_empty());
    app.read("Reason: my reason");
    app.keys("<Enter>");
    assert_eq!(
        only_write(&mut app).1,
        CaseWrite {
            version: json!(4),
            ..first
        }
    );
}

#[test]
fn after_a_conflict_nothing_is_sent_if_the_case_candidate_or_action_is_gone() {
    let presents = [
        (json!({"status": "resolved"}), "A is now resolved"),
        (
            json!({"candidates": {"program": [{"id": "p-1"}]}}),
            "2 is no longer a candidate",
        ),
        (
            json!({"allowed_actions": ["resolve"]}),
            "does not allow select-program",
        ),
    ];
    for (mut present, why) in presents {
        let mut app = app();
        app.keys("sj<Enter>ok<Enter>");
        let (flight, write) = only_write(&mut app);
        assert_eq!(
            write.action,
            ChosenAction::Select {
                kind: "program".into(),
                candidate: json!(2)
            }
        );
        (present["id"], present["version"]) = (json!("A"), json!(4));
        app.settle(
            &flight,
            conflict(),
            Some(TargetState::Case(case_from(&present))),
        );
        app.read(why);
        app.keys("<Enter>");
        assert!(app.writes().is_empty());
    }
}

#[test]
fn enter_on_an_unknown_outcome_retries_the_entry_and_never_makes_a_new_one() {
    let mut app = app();
    app.keys("rok<Enter>");
    let (flight, _) = only_write(&mut app);
    app.settle(
        &flight,
        Outcome::Unknown {
            id: 7,
            retry_refused: true,
            error: Error::failed("409"),
        },
        Some(TargetState::Case(case("A", 4, 5))),
    );
    app.see("fields.amount: 1200 → 5");
    app.read("the first attempt may have landed");
    app.keys("<Enter>");
    assert!(app.writes().is_empty());
    assert!(matches!(
        app.effects.last(),
        Some(Effect::Task(Task::Retry(_, 7)))
    ));
}

#[test]
fn an_unknown_write_is_shown_is_not_retried_by_itself_and_warns_before_another() {
    let mut app = app();
    app.send(unknown_write_to("A"));
    app.see("1 write with an unknown outcome");
    app.keys("uok<Enter>");
    app.read("that earlier write may have landed");
    assert!(
        !app.effects
            .iter()
            .any(|effect| matches!(effect, Effect::Task(Task::Write(..) | Task::Retry(..))))
    );
    app.keys("<Enter>");
    assert_eq!(only_write(&mut app).1.action, ChosenAction::Resume);
}

#[test]
fn escape_leaves_a_write_on_its_way_and_its_outcome_goes_to_the_status_line() {
    let mut app = app();
    app.keys("rok<Enter><Esc>r<Enter>");
    let (flight, _) = only_write(&mut app);
    app.see("still on its way");
    app.keys("<Esc>");
    app.settle(
        &flight,
        Outcome::Refused(Error::failed("no such luck")),
        None,
    );
    app.see("resolve of case A on mail: no such luck");
    app.keys("r");
    app.see("Reason: ok");
}

#[test]
fn a_success_selects_the_next_case_and_clearing_the_queue_leaves_nothing_to_act_on() {
    let mut app = app();
    app.keys("j");
    for id in ["B", "C", "A"] {
        app.keys("rok<Enter>");
        let (flight, write) = only_write(&mut app);
        assert_eq!((write.case_id.as_str(), write.reason.as_str()), (id, "ok"));
        app.settle(&flight, done(), closed(id));
    }
    // A reading that began before those writes.
    let listing = Ok(Listing {
        cases: three(),
        incomplete: None,
    });
    app.send(Message::Watch(
        MAIL,
        watch::AgentUpdate::Cases {
            asked: Timestamp::UNIX_EPOCH,
            listing,
        },
    ));
    app.keys("r");
    app.see("The queue is clear");
    assert!(app.console.dialogs.is_empty());
}

#[test]
fn a_draft_belongs_to_its_case_and_action_and_is_stored_as_it_is_typed() {
    let mut app = app();
    app.keys("rhalf<Esc>c<Enter>0<Esc><Esc>u");
    assert!(!app.screen().contains("half"));
    let stored = app.effects.drain(..).filter_map(|effect| {
        if let Effect::Task(Task::SaveDraft(change)) = effect {
            Some((change.slot, change.new))
        } else {
            None
        }
    });
    let mut next_run = self::app();
    next_run.send(Message::Restored(Ok((
        stored.collect(),
        vec!["earlier".into()],
    ))));
    next_run.keys("r");
    next_run.press(Key::Up);
    next_run.see("Reason: earlier");
    next_run.press(Key::Down);
    next_run.see("Reason: half");
    next_run.keys("<Esc>c");
    next_run.see("12000");
}

#[test]
fn a_batch_lists_hidden_marks_skips_changed_cases_and_reports_each() {
    let mut app = app();
    app.keys("   /id:C<Enter>");
    app.list(
        MAIL,
        Ok(vec![
            case("A", 3, 1200),
            case("B", 4, 7),
            case("C", 3, 1200),
        ]),
    );
    app.keys("rall checked");
    app.see("A · version 3  hidden by the filter");
    app.read("B · version 3  skipped: it changed after it was marked");
    app.keys("<Enter><Enter>");
    let writes = app.writes();
    assert_eq!(
        writes
            .iter()
            .map(|(flight, _)| flight.target.to_string())
            .collect::<Vec<_>>(),
        ["case A", "case C"]
    );
    app.settle(&writes[0].0, done(), closed("A"));
    app.settle(
        &writes[1].0,
        Outcome::Refused(Error::failed("locked")),
        None,
    );
    app.keys("<Enter>");
    for text in ["A · version 3  done", "C · version 3  locked", "2 marked"] {
        app.see(text);
    }
}

#[test]
fn the_count_says_when_it_is_incomplete_and_a_new_case_rings_the_bell() {
    let mut app = TestApp::new("bell = true");
    app.list(MAIL, Ok(three()));
    app.effects.clear();
    app.list(MAIL, Ok(three()[1..].to_vec()));
    app.list(BILLING, Err(Error::failed("cannot connect")));
    assert!(app.effects.is_empty());
    app.list(MAIL, Ok(three()));
    assert!(matches!(app.effects[..], [Effect::Bell]));
    app.keys("2");
    for text in ["2 Cases 3+", "3, incomplete", "billing: cannot connect"] {
        app.see(text);
    }
}

#[test]
fn a_case_with_no_version_is_not_acted_on_and_a_summary_is_read_in_full() {
    let mut app = TestApp::new("");
    app.list(MAIL, Ok(vec![case_from(&json!({"id": "A"}))]));
    app.keys("2r");
    app.see("Set case_version under [agents.mail.dialect]");
    app.answer(Ok(Reply::Case(case("A", 5, 1))));
    app.keys("rok<Enter>");
    assert_eq!(only_write(&mut app).1.version, 5);
}

#[test]
fn a_late_list_of_another_status_is_dropped() {
    let mut app = app();
    app.keys("tj<Enter>");
    let (late, _) = app.request();
    app.keys("tj<Enter>");
    app.answer(Ok(Reply::Cases(Listing {
        cases: vec![case("wanted", 1, 0)],
        incomplete: None,
    })));
    app.send(Message::OldReply(
        late,
        Ok(Reply::Cases(Listing {
            cases: vec![case("late", 1, 0)],
            incomplete: None,
        })),
    ));
    let screen = app.screen();
    assert!(
        screen.contains("Resolved cases") && screen.contains("wanted") && !screen.contains("late")
    );
}

#[test]
fn a_path_is_completed_and_one_that_cannot_be_read_is_asked_for_again() {
    let mut app = app();
    app.keys("fск<Tab>");
    app.answer(Ok(Reply::Completions(vec![
        "скан-1.pdf".into(),
        "скан-2.pdf".into(),
    ])));
    app.keys("<Enter>why");
    app.answer(Err(Error::failed("no such file")));
    app.see("no such file");
    app.keys("2.pdf<Enter>");
    let (ticket, request) = app.request();
    assert!(matches!(request, Request::Document(path) if path.as_os_str() == "скан-2.pdf"));
    app.send(Message::OldReply(
        ticket,
        Ok(Reply::Document(ChosenAction::Replace {
            name: "скан-2.pdf".into(),
            bytes: "x".into(),
        })),
    ));
    app.keys("<Enter>");
    assert_eq!(only_write(&mut app).1.reason, "why");
}

#[test]
fn a_batch_leaves_a_few_at_a_time_and_escape_stops_the_rest() {
    let mut app = app();
    app.list(
        MAIL,
        Ok((0..10).map(|id| case(&id.to_string(), 1, 0)).collect()),
    );
    app.keys("*rall<Enter>");
    let first = app.writes();
    app.settle(&first[0].0, done(), closed("0"));
    assert_eq!((first.len(), app.writes().len()), (4, 1));
    app.keys("<Esc>");
    app.see("Stopped: 5 cases not sent");
    app.settle(&first[1].0, conflict(), None);
    app.settle(&first[2].0, done(), closed("2"));
    app.see("resolve of case 1 on mail: version conflict");
    assert!(app.writes().is_empty());
}

#[test]
fn a_reason_comes_back_only_with_its_own_marks_and_its_own_candidate() {
    let mut app = app();
    app.keys("sj<Enter>fits<Esc>s<Enter><Enter>");
    assert!(
        matches!(only_write(&mut app).1.action, ChosenAction::Select { candidate, .. } if candidate == 2)
    );
    app.keys("<Esc>j rduplicates<Esc>r");
    app.see("Reason: duplicates");
    app.keys("<Esc><Esc> r");
    assert!(!app.screen().contains("duplicates"));
}

#[test]
fn the_same_id_on_a_new_instance_is_another_case() {
    let mut app = app();
    app.keys("rok");
    let reborn = Case {
        instance_id: "two".into(),
        ..(*case("A", 3, 1200)).clone()
    };
    app.list(MAIL, Ok(vec![Arc::new(reborn)]));
    app.keys("<Enter>");
    app.see("another instance");
    app.keys("<Esc>rok");
    app.read("mail · two");
    app.keys("<Enter>");
    assert_eq!(only_write(&mut app).1.instance_id, "two");
}
