//! Working through the inbox: the next thread, marks, the search, the filter and the forms.

use super::*;
use crate::workflows::{hall::comparison::CompareSubmissions, saving::CompletePath};

/// A thread in which Lin asks us for something, with these messages.
fn saying(id: &str, texts: &[&str]) -> InboxThread {
    let mut raw = request(id, texts.len()).thread.raw;
    for (message, text) in raw.messages.iter_mut().zip(texts) {
        message["content"] = json!(text);
        message["actor_name"] = json!("Lin");
    }

    inbox_thread(id, raw)
}

fn answered(id: &str) -> InboxThread {
    let mut raw = request(id, 1).thread.raw;
    raw.messages
        .push(json!({"id": "ours", "actor_id": US, "content": "hello"}));

    InboxThread {
        open_events: Vec::new(),
        ..inbox_thread(id, raw)
    }
}

fn with_submissions(ids: &[&str]) -> InboxThread {
    let mut raw = awaiting_review("").thread.raw;
    raw.task["submissions"] = ids.iter().map(|id| json!({"id": id})).collect();

    inbox_thread("A", raw)
}

/// Of the threads A, B and C, B has just been answered.
fn after_reply_to_b() -> TestApp {
    let mut app = app_with([request("A", 1), request("B", 1), request("C", 1)]);
    app.keys("jrhello<Ctrl-S>");
    let (pending, _) = only_pending_write(&mut app);

    set_inbox(&mut app, [request("A", 1), request("C", 1), answered("B")]);
    app.finish_write(&pending, done(), None);

    app
}

#[test]
fn after_a_reply_the_next_waiting_thread_is_selected() {
    let mut app = after_reply_to_b();
    app.see_and_read("C · you are the target");

    app.keys("rnext<Ctrl-S>");

    assert_eq!(only_write(&mut app).collaboration, "C");
}

#[test]
fn a_key_does_not_reach_the_next_thread_before_that_is_drawn() {
    let mut app = after_reply_to_b();
    app.wait(5000);

    app.keys("d");

    assert_eq!(done_commands(&mut app), []);
}

#[test]
fn typing_that_goes_on_without_a_pause_does_not_reach_the_next_thread() {
    let mut app = after_reply_to_b();
    app.see("C · you are the target");

    for key in "zzzzzzzzrd".chars() {
        app.wait(150);
        app.keys(&key.to_string());
    }

    app.see("That key came too quickly");
    assert_eq!(done_commands(&mut app), []);
}

#[test]
fn leaving_a_reply_keeps_the_selection_and_marks_the_draft() {
    let mut app = app_with([saying("A", &["first"]), saying("B", &["second"])]);

    app.keys("rhello<Esc>");

    app.see("A · you are the target");
    app.see("[draft] Lin: first");
    app.see_nothing_of("[draft] Lin: second");
}

fn done_for(ids: &[&str], acknowledge_after: Option<Duration>) -> InboxCommand {
    InboxCommand::Done {
        threads: ids.iter().map(|id| seen(id)).collect(),
        acknowledge_after,
    }
}

const AFTER_UNDO_TIME: Option<Duration> = Some(Duration::from_millis(2300));

#[test]
fn done_applies_to_the_marked_threads_and_one_undo_reopens_them_all() {
    let mut app = app_with([request("A", 1), request("B", 1), request("C", 1)]);

    app.keys(" j du");

    let expected = [
        done_for(&["A", "C"], AFTER_UNDO_TIME),
        done_for(&["A", "C"], None),
    ];
    assert_eq!(done_commands(&mut app), expected);
    app.see("2 marked");
}

#[test]
fn done_skips_a_thread_that_has_had_an_event_since_it_was_marked() {
    let mut app = app_with([request("A", 1), request("B", 1)]);
    app.keys("*");
    let mut changed = request("B", 2);
    changed.open_events.push("another event".to_owned());
    set_inbox(&mut app, [request("A", 1), changed]);

    app.keys("d");

    assert_eq!(done_commands(&mut app), [done_for(&["A"], AFTER_UNDO_TIME)]);
}

#[test]
fn done_leaves_a_marked_thread_that_the_filter_hides() {
    let mut app = app_with([saying("A", &["apples"]), saying("B", &["pears"])]);

    app.keys("*/pears<Enter>d");

    assert_eq!(done_commands(&mut app), [done_for(&["B"], AFTER_UNDO_TIME)]);
}

fn two_threads_with_needles() -> TestApp {
    let mut texts = vec!["hay"; 200];
    texts[20] = "first needle";
    let long_message = format!("{}second needle", "straw\n".repeat(200));

    app_with([
        saying("A", &texts),
        saying("B", &["hay", &long_message, "hay"]),
    ])
}

#[test]
fn the_search_goes_to_the_matching_message() {
    let mut app = two_threads_with_needles();

    app.keys("fneedle<Enter>");

    app.see("first needle");
    app.see("Match 1 of 2");
}

#[test]
fn the_next_match_may_be_deep_in_a_message_of_another_thread() {
    let mut app = two_threads_with_needles();

    app.keys("fneedle<Enter>n");

    app.see("second needle");
}

#[test]
fn the_search_finds_a_phrase_as_it_is_rendered() {
    let mut app = app_with([saying("A", &["a **bold** step"])]);

    app.keys("f\"bold step\"<Enter>");

    app.see("Match 1 of 1");
}

#[test]
fn the_previous_match_leads_back() {
    let mut app = two_threads_with_needles();

    app.keys("fneedle<Enter>nN");

    app.see("first needle");
}

#[test]
fn once_the_search_is_cleared_its_key_creates_the_task_again() {
    let mut app = two_threads_with_needles();

    app.keys("fneedle<Enter><Esc>n");

    app.see("The task of A");
}

#[test]
fn the_filter_shows_the_message_that_has_its_words() {
    let mut app = two_threads_with_needles();

    app.keys("/needle<Enter>");
    app.see("first needle");

    app.keys("<Tab>n");
    app.see("second needle");
}

#[test]
fn the_filter_knows_what_the_row_says_and_who_wrote() {
    for (filter, expected) in [("theirs", "B"), ("move=theirs", "B"), ("from:lin", "C")] {
        let mut app = app_with([request("A", 1), answered("B"), saying("C", &["hi"])]);

        app.keys(&format!("/{filter}<Enter>"));

        app.see(&format!("{expected} · you are the target"));
    }
}

#[test]
fn a_message_is_rendered_until_its_raw_text_is_asked_for() {
    let mut app = app_with([saying("A", &["hi", "- a **bold** step"])]);
    app.see("• a bold step");

    app.keys("J");

    app.see("- a **bold** step");
}

#[test]
fn a_small_screen_shows_ten_rows_with_their_subjects() {
    let subject = |number| format!("Summarise the feedback from last week's course no {number}.");
    let threads = (1..=12).map(|number| saying(&format!("T{number}"), &[&subject(number)]));
    let mut app = app_with(threads);

    app.size = (80, 24);

    app.see(&subject(10));
}

#[test]
fn on_a_wide_screen_a_long_subject_takes_more_than_half() {
    let subject =
        "Summarise the feedback from last week's course, and list the five commonest wishes.";
    let mut app = app_with([saying("A", &[subject])]);

    app.size = (200, 50);

    app.see(&format!("Lin: {subject}"));
}

#[test]
fn the_task_form_shows_the_request_and_pages_through_a_long_one() {
    let request = format!("{}the last wish", "a wish\n".repeat(8));
    let mut app = app_with([saying("A", &[&request])]);
    app.size = (80, 24);

    app.keys("n");
    app.see("There is more");
    app.see_nothing_of("the last wish");

    app.keys("<PageDown>");
    app.see("the last wish");
}

#[test]
fn the_submit_form_completes_a_path() {
    let mut app = app_with([task_in_progress()]);
    app.keys("s<Enter>dr<Tab>");

    app.reply::<CompletePath>(Ok(vec!["draft-1.md".into(), "draft-2.md".into()]));
    app.see("draft-1.md  draft-2.md");
    app.keys("2.md<Ctrl-S>");

    let (_, query) = app.take_query::<ReadDeliverables>();
    assert_eq!(query.files[0].path.to_str(), Some("draft-2.md"));
}

#[test]
fn space_ticks_a_criterion() {
    let mut app = app_with([awaiting_review("sub_1")]);

    app.keys("vj ");
    let write = send_review(&mut app, "Nothing is paid");

    assert_eq!(write.text, "[ ] Not met: Short\n[x] Met: Correct");
}

#[track_caller]
fn compared_ids(app: &mut TestApp) -> [Value; 2] {
    let (_, query) = app.take_query::<CompareSubmissions>();

    [query.older.id, query.newer.id]
}

#[test]
fn two_submissions_are_compared_at_once_from_the_older_to_the_newer() {
    let mut app = app_with([with_submissions(&["sub_2", "sub_1"])]);

    app.keys("=");

    assert_eq!(compared_ids(&mut app), ["sub_1", "sub_2"]);
}

#[test]
fn of_three_submissions_any_two_can_be_compared() {
    let mut app = app_with([with_submissions(&["sub_1", "sub_2", "sub_3"])]);

    app.keys("=j<Enter><Enter>");

    assert_eq!(compared_ids(&mut app), ["sub_1", "sub_2"]);
}

#[test]
fn a_criterion_says_whether_it_is_met() {
    let mut app = app_with([awaiting_review("sub_1")]);

    app.keys("v ");

    app.see("[x] met");
    app.see("[ ] not met");
}

#[test]
fn a_long_criterion_is_whole_on_a_small_screen() {
    let criterion = "Gives the three main complaints, with numbers";
    let mut raw = awaiting_review("sub_1").thread.raw;
    raw.task["acceptance_criteria"] = json!([criterion]);
    let mut app = app_with([inbox_thread("A", raw)]);
    app.size = (80, 24);

    app.keys("v");

    app.see(&format!("{criterion}      [ ] not met"));
}

#[test]
fn a_subject_is_listed_without_its_markup() {
    let mut app = app_with([saying("A", &["# Budget\n\n**Urgent:** check it"])]);

    app.see("Lin: Budget Urgent: check it");
}
