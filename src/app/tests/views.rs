//! The Views tab: an agent's views, their filters, and the actions on their records.

use super::*;
use crate::{
    model::{
        list::{ListKind, Pager},
        view::{FilterOption, OfferedAction, View, ViewFilter},
    },
    workflows::{
        records::{LoadPage, Record, RecordPage},
        saving::{ExportList, SavedFile},
        work::{AgentAction, AgentWrite, ListViews, ReadRecord},
    },
};

/// On the Views tab. Mail's view `senders` is open, with the records s-1 and s-2 at version 1.
fn app() -> TestApp {
    let mut app = TestApp::new("");

    app.keys("8");
    app.reply::<ListViews>(Ok([view("senders"), view("rules")].into()));
    reply_with_records(&mut app, &["s-1", "s-2"]);

    app
}

/// A view with the actions `trust` and `block`, a filter with options, and one that takes a text.
fn view(id: &str) -> View {
    let action = |name: &str| OfferedAction {
        name: name.to_owned(),
        title: name.to_owned(),
        schema: None,
    };
    let option = |value: &str| FilterOption {
        value: value.to_owned(),
        label: value.to_uppercase(),
    };
    let state_filter = ViewFilter {
        key: "state".to_owned(),
        title: "State".to_owned(),
        options: vec![option("new"), option("blocked")],
        is_multiple: true,
    };
    let address_filter = ViewFilter {
        key: "address".to_owned(),
        title: "Address".to_owned(),
        options: Vec::new(),
        is_multiple: false,
    };

    View {
        id: id.to_owned(),
        title: id.to_owned(),
        filters: vec![state_filter, address_filter],
        actions: vec![action("trust"), action("block")],
        has_export: true,
        ..View::default()
    }
}

fn record(id: &str, version: u64, state: &str) -> Arc<Record> {
    Record::from_json(&json!({"id": id, "version": version, "state": state}))
}

/// The only page of a list of new records at version 1.
fn page(ids: &[&str], mut pager: Pager) -> RecordPage {
    pager.is_finished = true;

    RecordPage {
        instance_id: "one".to_owned(),
        records: ids.iter().map(|id| record(id, 1, "new")).collect(),
        pager,
    }
}

fn reply_with_records(app: &mut TestApp, ids: &[&str]) {
    let (id, query) = app.take_query::<LoadPage>();

    app.reply_to::<LoadPage>(id, Ok(page(ids, query.pager)));
}

/// The filters of the newest request for a page, each as `key=value`.
fn requested_filters(app: &mut TestApp) -> Vec<String> {
    let (_, query) = app.take_query::<LoadPage>();
    let ListKind::View { filters, .. } = query.pager.list else {
        panic!("the request is not for a view");
    };

    filters
        .iter()
        .map(|(key, value)| format!("{key}={value}"))
        .collect()
}

#[track_caller]
fn only_write(app: &mut TestApp) -> (PendingWrite, AgentWrite) {
    match <[_; 1]>::try_from(app.take_writes()) {
        Ok([(pending, WriteRequest::Work(write))]) => (pending, write),
        other => panic!("{other:?}\n{}", app.screen()),
    }
}

fn sent_version(write: &AgentWrite) -> Option<Value> {
    match &write.action {
        AgentAction::OnRecord { version, .. } => version.clone(),
        other => panic!("{other:?} is not an action on a record"),
    }
}

#[test]
fn ticked_options_are_sent_by_their_values_and_shown_by_their_labels() {
    let mut app = app();

    app.keys("f<Enter>j j <Enter>");

    assert_eq!(requested_filters(&mut app), ["state=new", "state=blocked"]);
    app.see("senders · State: NEW, BLOCKED");
}

#[test]
fn ticking_any_turns_a_filter_off() {
    let mut app = app();
    app.keys("f<Enter>j <Enter>");

    app.keys("f<Enter> <Enter>");

    assert!(requested_filters(&mut app).is_empty());
}

#[test]
fn a_filter_for_one_value_is_not_split_at_a_comma() {
    let mut app = app();

    app.keys("fj<Enter>Smith, Ann<Enter>");

    assert_eq!(requested_filters(&mut app), ["address=Smith, Ann"]);
}

#[test]
fn clear_all_turns_every_filter_off() {
    let mut app = app();
    app.keys("f<Enter>j <Enter>");
    app.keys("fj<Enter>ann<Enter>");

    app.keys("fG<Enter>");

    assert!(requested_filters(&mut app).is_empty());
}

#[test]
fn each_view_keeps_its_own_filters() {
    let mut app = app();
    app.keys("f<Enter>j <Enter>");

    app.keys("l");
    assert!(requested_filters(&mut app).is_empty());

    app.keys("h");
    assert_eq!(requested_filters(&mut app), ["state=new"]);
}

#[test]
fn the_next_page_is_read_with_the_same_filters() {
    let mut app = app();
    app.keys("f<Enter>j <Enter>");

    let (id, query) = app.take_query::<LoadPage>();
    let mut first_page = page(&["s-1"], query.pager);
    first_page.pager.is_finished = false;
    app.reply_to::<LoadPage>(id, Ok(first_page));

    assert_eq!(requested_filters(&mut app), ["state=new"]);
}

#[test]
fn each_agent_keeps_its_open_view_and_its_filters() {
    let mut app = app();
    app.keys("lf<Enter>j <Enter>");

    app.keys("]");
    app.reply::<ListViews>(Ok([view("senders"), view("rules")].into()));
    app.see("billing: [senders]");
    app.keys("l");
    assert!(requested_filters(&mut app).is_empty());

    app.keys("[");
    app.see("rules · State: NEW");
}

#[test]
fn late_views_of_one_agent_are_not_shown_for_the_next() {
    let mut app = TestApp::new("");
    app.keys("8");
    let (mail_views, _) = app.take_query::<ListViews>();

    app.keys("]");
    app.reply_to::<ListViews>(mail_views, Ok([view("senders")].into()));

    assert!(!app.screen().contains("senders"));
}

#[test]
fn a_late_page_of_one_view_is_not_shown_in_the_next() {
    let mut app = app();
    app.keys("<Ctrl-R>");
    let (senders_page, query) = app.take_query::<LoadPage>();

    app.keys("l");
    app.reply_to::<LoadPage>(senders_page, Ok(page(&["s-1"], query.pager)));

    assert!(!app.screen().contains("s-1"));
}

#[test]
fn an_action_goes_to_the_selected_record_of_the_open_view_of_the_agent_in_view() {
    let mut app = app();
    app.keys("]");
    app.reply::<ListViews>(Ok([view("invoices"), view("payments")].into()));
    app.keys("l");
    reply_with_records(&mut app, &["p-1", "p-2"]);

    app.keys("jaj<Enter>");
    app.reply::<ReadRecord>(Ok(record("p-2", 1, "new")));
    app.see("version  1");
    app.keys("a duplicate<Enter>");

    let (pending, write) = only_write(&mut app);
    assert_eq!(pending.connection, BILLING.into());
    assert_eq!(write.action.target().to_string(), "record p-2 in payments");
    assert_eq!(write.action.name(), "block");
    assert_eq!(sent_version(&write), Some(json!(1)));
}

#[test]
fn a_refresh_behind_the_picker_does_not_redirect_the_action() {
    let mut app = app();
    app.keys("<Ctrl-R>a");
    reply_with_records(&mut app, &["s-2"]);

    app.keys("<Enter>");
    app.reply::<ReadRecord>(Ok(record("s-1", 1, "new")));
    app.keys("known<Enter>");

    let (_, write) = only_write(&mut app);
    assert_eq!(write.action.target().to_string(), "record s-1 in senders");
}

#[test]
fn the_prompt_warns_when_a_refresh_has_removed_the_selected_record() {
    let mut app = app();
    app.keys("<Ctrl-R>");
    reply_with_records(&mut app, &["s-2"]);

    app.keys("a<Enter>");

    app.see("This is not the record that you selected");
}

#[test]
fn nothing_is_sent_until_the_record_has_been_read_again() {
    let mut app = app();

    app.keys("a<Enter>known<Enter>");

    app.see("the record is still being read");
    assert!(app.take_writes().is_empty());
}

#[test]
fn a_changed_record_needs_a_second_confirmation_and_is_sent_with_its_new_version() {
    let mut app = app();
    app.keys("a<Enter>");
    app.reply::<ReadRecord>(Ok(record("s-1", 2, "blocked")));

    app.keys("known<Enter>");
    assert!(app.take_writes().is_empty());

    app.see_and_read("It has changed since you read it");
    app.keys("<Enter>");

    let (_, write) = only_write(&mut app);
    assert_eq!(sent_version(&write), Some(json!(2)));
}

#[test]
fn a_finished_action_updates_its_row() {
    let mut app = app();
    app.keys("a<Enter>");
    app.reply::<ReadRecord>(Ok(record("s-1", 1, "new")));
    app.keys("known<Enter>");
    let (pending, _) = only_write(&mut app);

    let read_back = TargetState::Record(record("s-1", 2, "trusted"));
    app.finish_write(&pending, done(), Some(read_back));

    app.keys("j");
    app.see("trusted");
}

/// Marks both records and opens the prompt of `trust`. The agent then gives these readings.
fn open_batch(app: &mut TestApp, first: Arc<Record>, second: Arc<Record>) {
    app.keys("*a<Enter>");

    // The newest query is answered first.
    app.reply::<ReadRecord>(Ok(second));
    app.reply::<ReadRecord>(Ok(first));
}

/// Sends `trust` for both records, which have not changed.
fn send_batch(app: &mut TestApp) -> Vec<PendingWrite> {
    open_batch(app, record("s-1", 1, "new"), record("s-2", 1, "new"));
    app.keys("known<Enter>");

    let writes = app.take_writes().into_iter();
    writes.map(|(pending, _)| pending).collect()
}

#[test]
fn each_marked_record_is_written_at_its_own_version() {
    let mut app = app();
    app.keys("<Ctrl-R>");
    let (id, query) = app.take_query::<LoadPage>();
    let mut listing = page(&["s-1"], query.pager);
    listing.records.push(record("s-2", 7, "new"));
    app.reply_to::<LoadPage>(id, Ok(listing));

    open_batch(&mut app, record("s-1", 1, "new"), record("s-2", 7, "new"));
    app.keys("known<Enter>");

    let mut sent = Vec::new();
    for (pending, request) in app.take_writes() {
        let WriteRequest::Work(write) = request else {
            panic!("{request:?} is not an action");
        };
        sent.push(format!(
            "{} at {}",
            pending.target,
            sent_version(&write).unwrap()
        ));
    }
    assert_eq!(
        sent,
        ["record s-1 in senders at 1", "record s-2 in senders at 7"]
    );
}

#[test]
fn a_record_that_has_changed_since_it_was_marked_is_skipped() {
    let mut app = app();

    open_batch(
        &mut app,
        record("s-1", 2, "blocked"),
        record("s-2", 1, "new"),
    );
    app.see("skipped: changed since it was marked");
    app.keys("known<Enter>");

    let (_, write) = only_write(&mut app);
    assert_eq!(write.action.target().to_string(), "record s-2 in senders");
}

#[test]
fn a_batch_sends_nothing_until_every_record_has_been_read() {
    let mut app = app();
    app.keys("*a<Enter>");
    app.reply::<ReadRecord>(Ok(record("s-2", 1, "new")));

    app.keys("known<Enter>");

    app.see("the records are still being read");
    assert!(app.take_writes().is_empty());
}

#[test]
fn a_batch_shows_each_result_and_what_the_agent_answered() {
    let mut app = app();
    let writes = send_batch(&mut app);

    let answer = Outcome::Done(json!({"message": "3 letters released"}));
    let read_back = TargetState::Record(record("s-1", 2, "trusted"));
    app.finish_write(&writes[0], answer, Some(read_back));
    app.finish_write(&writes[1], conflict(), None);

    app.see("s-1 · version 1  done. The agent answered: message: 3 letters released");
    app.see("s-2 · version 1  version conflict");
    app.see("Finished: 1 done. 1 not done, and still marked.");
}

#[test]
fn only_the_records_that_are_not_done_stay_marked() {
    let mut app = app();
    let writes = send_batch(&mut app);

    app.finish_write(&writes[0], done(), None);
    app.finish_write(&writes[1], conflict(), None);
    app.keys("<Esc>");

    app.see("· 1 marked");
}

#[test]
fn the_prompt_points_out_a_marked_record_that_the_filter_hides() {
    let mut app = app();

    app.keys(" /s-2<Enter>a<Enter>");

    app.see("s-1 · version 1  not in the list on the screen");
}

#[test]
fn marks_do_not_pass_to_another_instance_of_the_agent() {
    let mut app = app();
    app.keys("*<Ctrl-R>");

    let (id, query) = app.take_query::<LoadPage>();
    let mut listing = page(&["s-1", "s-2"], query.pager);
    listing.instance_id = "two".to_owned();
    app.reply_to::<LoadPage>(id, Ok(listing));

    app.see_nothing_of("2 marked");
}

fn finish_export(app: &mut TestApp) {
    app.reply::<ExportList>(Ok(SavedFile {
        path: "senders.csv".into(),
        fetch_command: "scp".to_owned(),
    }));
}

#[test]
fn an_export_says_that_it_ignores_the_filter_on_the_screen() {
    let mut app = app();

    app.keys("/s-2<Enter>x");
    finish_export(&mut app);

    app.see("This export ignores the filter on the screen");
}

#[test]
fn an_export_of_an_unfiltered_list_has_no_warning() {
    let mut app = app();

    app.keys("x");
    finish_export(&mut app);

    app.see_nothing_of("This export ignores");
}

#[test]
fn a_row_of_a_batch_names_the_id_and_the_version_once() {
    let mut app = app();

    open_batch(&mut app, record("s-1", 1, "new"), record("s-2", 1, "new"));

    app.see("s-1 · version 1  new ");
}
