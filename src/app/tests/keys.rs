use proptest::prelude::*;

use super::*;
use crate::workflows::tail;

fn desk() -> Desk {
    let mut desk = Desk::new("");
    desk.list(0, Ok(vec![case("A", 3, 0), case("B", 3, 0)]));
    desk.keys("2");
    desk
}

fn has_quit(desk: &Desk) -> bool {
    desk.effects.iter().any(|effect| matches!(effect, Effect::Exit(Exit::Quit)))
}

#[test]
fn the_russian_layout_is_shortcuts_in_a_list_and_text_in_a_field() {
    let mut desk = desk();
    desk.keys("оолоколй");
    desk.see("Resolve B");
    desk.see("Reason: олй");
    desk.keys("\x1bй");
    assert!(has_quit(&desk));
}

#[test]
fn a_paste_is_text_in_a_field_and_nothing_in_a_list() {
    let mut desk = desk();
    desk.send(Message::Paste("rq\rq".into()));
    assert!(desk.effects.is_empty() && desk.app.dialogs.is_empty());
    desk.keys("r");
    desk.send(Message::Paste("раз\r二\r\nthree".into()));
    assert!(desk.writes().is_empty());
    desk.keys("\n");
    assert!(matches!(&desk.writes()[..], [(_, Order::Case(write))] if write.reason == "раз\n二\nthree"));
}

#[test]
fn escape_with_a_key_behind_it_is_both_and_alt_digit_leaves_a_field_with_its_draft() {
    let mut desk = desk();
    desk.keys("rkept");
    desk.press(Key::Alt('j'));
    desk.see("B · version 3");
    desk.keys("kr");
    desk.press(Key::Alt('3'));
    desk.see("following");
    desk.keys("2r");
    desk.see("Reason: kept");
}

#[test]
fn ctrl_c_leaves_a_field_and_only_twice_in_a_row_quits() {
    let mut desk = desk();
    desk.keys("rx\x03j\x03");
    assert!(!has_quit(&desk) && desk.app.dialogs.is_empty());
    desk.keys("\x03");
    assert!(has_quit(&desk));
}

#[test]
fn hints_help_and_the_palette_offer_only_what_is_possible() {
    let mut desk = desk();
    desk.list(0, Ok(vec![case_from(&json!({"id": "A", "version": 3, "fields": {}, "allowed_actions": ["resume"]}))]));
    for (keys, offered, withheld) in [
        ("", "u resume", "r resolve"),
        ("?", "Resume the case", "Resolve the"),
        ("\x1b:re", "Resume the case", "Resolve the"),
    ] {
        desk.keys(keys);
        let screen = desk.screen();
        assert!(screen.contains(offered) && !screen.contains(withheld), "{screen}");
    }
    desk.keys("sume\n");
    desk.see("Resume A");
}

#[test]
fn other_peoples_text_stays_text_and_a_dialog_over_wide_text_keeps_its_border() {
    let mut desk = desk();
    let title = format!("[RED] **x** \x1b[2J\u{202e}{}", "汉".repeat(80));
    desk.list(
        0,
        Ok((0..40).map(|id| case_from(&json!({"id": id, "version": 1, "title": title, "fields": {}}))).collect()),
    );
    for width in [130, 131] {
        desk.size.0 = width;
        desk.keys("r");
        let screen = desk.screen();
        assert!(screen.contains("[RED] **x** �[2J�") && screen.contains("┃ Reason:") && !screen.contains("汉┃ Reason"));
        desk.keys("\x1b");
    }
}

#[derive(Clone, Debug)]
enum Happening {
    Key(Key),
    Paste(String),
    Resize(u16, u16),
    Wait,
    Queue(Vec<(u8, u8)>),
    Events(u8),
    Replies,
    Outcomes(u8),
}

fn happenings() -> impl Strategy<Value = Happening> {
    let bound: Vec<Key> = crate::app::keys::TABLE.iter().flat_map(|binding| binding.keys).copied().collect();
    prop_oneof![
        30 => prop::sample::select(bound).prop_map(Happening::Key),
        8 => prop::sample::select(vec![Key::Enter, Key::Esc, Key::Char('2'), Key::Char('4'), Key::Char('r'), Key::Char('汉')]).prop_map(Happening::Key),
        2 => "[a \r\n\t汉\u{301}\u{200d}👩\u{1b}\"/:-]{0,12}".prop_map(Happening::Paste),
        2 => prop_oneof![(0_u16..12, 0_u16..8), (60_u16..120, 10_u16..30)].prop_map(|(columns, rows)| Happening::Resize(columns, rows)),
        2 => Just(Happening::Wait),
        1 => prop::collection::btree_map(0_u8..5, 0_u8..2, 0..5).prop_map(|cases| Happening::Queue(cases.into_iter().collect())),
        1 => (0_u8..40).prop_map(Happening::Events),
        4 => Just(Happening::Replies),
        2 => (0_u8..4).prop_map(Happening::Outcomes),
    ]
}

proptest! {
    #![proptest_config(crate::testing::seeded(40))]

    #[test]
    fn whatever_happens_nothing_panics_and_no_write_leaves_without_its_prompt(script in prop::collection::vec(happenings(), 150)) {
        let (mut desk, mut flights, settings) = (desk(), Vec::new(), settings::loaded(1, &json!({})));
        desk.size = (80, 24);
        for happening in script {
            let was_in_prompt = desk.app.contexts().contains(&Context::Prompt);
            let is_enter = matches!(happening, Happening::Key(Key::Enter));
            match happening {
                Happening::Key(key) => desk.press(key),
                Happening::Paste(text) => desk.send(Message::Paste(text)),
                Happening::Resize(columns, rows) => desk.size = (columns, rows),
                Happening::Wait => desk.wait(700),
                Happening::Queue(cases) => desk.list(0, Ok(cases.iter().map(|(id, version)| case(&id.to_string(), (*version).into(), 0)).collect())),
                Happening::Events(count) => desk.tail(1, tail::Update::Live(events::records(0..count.into(), r#", "case_id": 1"#))),
                Happening::Replies => {
                    for effect in std::mem::take(&mut desk.effects) {
                        let Effect::Task(Task::Ask(ticket, request)) = effect else { continue };
                        let reply = matches!(request, Request::Settings { .. }).then(|| Reply::Settings(settings.clone()));
                        desk.send(Message::Reply(ticket, reply.ok_or_else(|| Error::failed("no"))));
                    }
                }
                Happening::Outcomes(kind) => {
                    let unknown = Outcome::Unknown { id: 1, retry_refused: false, error: Error::failed("cut") };
                    let outcome = &[done(), conflict(), Outcome::Refused(Error::failed("no")), unknown][usize::from(kind)];
                    std::mem::take(&mut flights).iter().for_each(|flight| desk.settle(flight, outcome.clone(), None));
                }
            }
            let writes = desk.writes();
            prop_assert!(writes.is_empty() || (was_in_prompt && is_enter));
            flights.extend(writes.into_iter().map(|(flight, _)| flight));
            desk.screen();
        }
    }
}
