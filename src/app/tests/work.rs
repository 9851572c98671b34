//! The Work tab: jobs, the ledger, commands and the model binding.

use std::ops::Range;

use super::*;
use crate::{
    model::{
        list::{ListKind, Pager},
        view::ModelBinding,
    },
    workflows::{
        records::{LoadPage, ReadJob, Record, RecordPage},
        work::{AgentAction, AgentWrite, BindingState, ReadBinding},
    },
};

/// On the Work tab, waiting for mail's jobs. Each agent's instance is named after the agent.
fn app() -> TestApp {
    app_with_config("")
}

fn app_with_config(extra_config: &str) -> TestApp {
    let mut app = TestApp::new(extra_config);

    for (agent, instance_id) in [(MAIL, "mail-1"), (BILLING, "billing-1")] {
        let json = json!({
            "agent": {"instance_id": instance_id},
            "capabilities": {"jobs": true, "llm_via_eva": true, "commands": ["pause", "resume"]},
        });
        let info = Manifest { json }.info(&Dialect::standard());
        app.send(Message::Agent(agent, watch::AgentUpdate::Info(Ok(info))));
    }

    app.keys("7");
    app
}

fn job(id: &str) -> Arc<Record> {
    Record::from_json(&json!({"id": id, "status": "failed"}))
}

fn last_page(records: Vec<Arc<Record>>) -> RecordPage {
    let mut pager = Pager::new(ListKind::Jobs { status: None });
    pager.is_finished = true;

    RecordPage {
        instance_id: "mail-1".to_owned(),
        records,
        pager,
    }
}

/// A page of numbered jobs, after which there are more.
fn page_with_more(numbers: Range<u64>) -> RecordPage {
    let mut pager = Pager::new(ListKind::Jobs { status: None });
    pager.offset = numbers.end;
    let jobs = numbers.map(|number| job(&format!("job-{number}")));

    RecordPage {
        pager,
        ..last_page(jobs.collect())
    }
}

fn reply_with_jobs(app: &mut TestApp, ids: &[&str]) {
    let jobs = ids.iter().map(|id| job(id)).collect();

    app.reply::<LoadPage>(Ok(last_page(jobs)));
}

fn binding_to(model: &str, instance_id: &str) -> Result<BindingState> {
    Ok(BindingState {
        instance_id: instance_id.to_owned(),
        binding: Some(json!({"base_url": "https://gateway.example", "model": model})),
    })
}

fn has_requested_a_page(app: &TestApp) -> bool {
    app.effects.iter().any(|effect| match effect {
        Effect::Task(Task::Query(_, query)) => (&**query as &dyn Any).is::<LoadPage>(),
        _ => false,
    })
}

#[track_caller]
fn only_write(app: &mut TestApp) -> (PendingWrite, AgentWrite) {
    match <[_; 1]>::try_from(app.take_writes()) {
        Ok([(pending, WriteRequest::Work(write))]) => (pending, write),
        other => panic!("{other:?}\n{}", app.screen()),
    }
}

#[test]
fn a_question_to_eva_names_the_selected_job() {
    let mut app = app_with_config("[eva]\nurl = 'http://e'");
    app.reply::<LoadPage>(Ok(last_page(vec![job("j-1")])));

    app.keys("a");

    app.see("About job j-1 of mail:");
}

#[test]
fn the_next_page_is_read_only_when_the_selection_nears_the_end() {
    let mut app = app();
    app.reply::<LoadPage>(Ok(page_with_more(0..100)));
    app.see("Jobs · 100+");
    assert!(!has_requested_a_page(&app));

    app.keys("G");
    let (id, query) = app.take_query::<LoadPage>();
    assert_eq!(query.pager.offset, 100);

    app.reply_to::<LoadPage>(id, Ok(last_page(vec![job("job-100")])));
    app.see("Jobs · 101 ");
}

#[test]
fn a_page_from_another_instance_starts_the_list_again() {
    let mut app = app();
    app.reply::<LoadPage>(Ok(page_with_more(0..100)));

    app.keys("G");
    app.reply::<LoadPage>(Ok(RecordPage {
        instance_id: "mail-2".to_owned(),
        ..page_with_more(100..200)
    }));

    app.see("Jobs · 100+");
    let (_, query) = app.take_query::<LoadPage>();
    assert_eq!(query.pager.offset, 0);
}

#[test]
fn a_page_that_was_requested_before_a_refresh_is_dropped() {
    let mut app = app();
    app.reply::<LoadPage>(Ok(page_with_more(0..100)));
    app.keys("G");
    let (second_page, _) = app.take_query::<LoadPage>();

    app.keys("<Ctrl-R>");
    app.reply_to::<LoadPage>(second_page, Ok(page_with_more(100..200)));

    app.see("Jobs · 100+");
}

#[test]
fn a_short_list_of_jobs_is_read_again_after_ten_seconds() {
    let mut app = app();
    reply_with_jobs(&mut app, &["job-1"]);

    app.wait(9_000);
    app.send(Message::Tick);
    assert!(!has_requested_a_page(&app));

    app.wait(2_000);
    app.send(Message::Tick);
    assert!(has_requested_a_page(&app));
}

#[test]
fn a_filter_that_matches_nothing_yet_reads_further_pages() {
    let mut app = app();
    app.reply::<LoadPage>(Ok(page_with_more(0..100)));

    app.keys("/rare<Enter>");
    app.see("Looking…");

    reply_with_jobs(&mut app, &["rare-job"]);
    app.see("Jobs · 1 of 101 ");
}

#[test]
fn choosing_a_status_asks_the_agent_for_those_jobs() {
    let mut app = app();
    reply_with_jobs(&mut app, &["job-1"]);

    app.keys("tG<Enter>");

    let (_, query) = app.take_query::<LoadPage>();
    let status = Some("failed".to_owned());
    assert_eq!(query.pager.list, ListKind::Jobs { status });
}

#[test]
fn each_agent_keeps_its_own_jobs_and_filter() {
    let mut app = app();
    reply_with_jobs(&mut app, &["letter-1", "letter-2"]);
    app.keys("/letter-2<Enter>");

    app.keys("]");
    reply_with_jobs(&mut app, &["invoice-1", "invoice-2", "invoice-3"]);
    app.see("Jobs · 3 ");

    app.keys("[");
    app.see("Jobs · 1 of 2 ");
}

#[test]
fn a_late_page_goes_to_the_agent_that_was_asked() {
    let mut app = app();
    let (mail_page, _) = app.take_query::<LoadPage>();

    app.keys("]");
    app.reply_to::<LoadPage>(mail_page, Ok(last_page(vec![job("letter-1")])));
    assert!(!app.screen().contains("letter-1"));

    app.keys("[");
    app.see("letter-1");
}

#[test]
fn a_job_that_arrives_after_the_selection_has_moved_is_not_shown() {
    let mut app = app();
    reply_with_jobs(&mut app, &["job-1", "job-2"]);

    app.keys("<Enter><Esc>j");
    let full_job = Record::from_json(&json!({"id": "job-1", "log": "of the first job"}));
    app.reply::<ReadJob>(Ok(full_job));

    assert!(!app.screen().contains("of the first job"));
}

#[test]
fn an_id_that_does_not_fit_keeps_its_end_and_other_cells_keep_their_start() {
    let mut app = app();
    let thread = Record::from_json(&json!({
        "id": "01a2b3c7-9060-755b-b9ce-c09d8301f4e2",
        "graph": "a graph whose name is far too long for its column",
        "created_at": "2026-12-25T11:00:00Z",
    }));

    app.reply::<LoadPage>(Ok(last_page(vec![thread])));

    let screen = app.screen();
    let expected_row = regex::Regex::new(r"▸ 01a2b3c7\S*…\S*8301f4e2  a graph [a-z ]*…").unwrap();
    assert!(expected_row.is_match(&screen), "{screen}");
}

#[test]
fn a_command_goes_to_the_agent_in_view() {
    let mut app = app();

    app.keys("ll]j<Enter>the backlog is gone<Enter>");

    let (pending, write) = only_write(&mut app);
    assert_eq!(pending.connection, BILLING.into());
    assert_eq!(write.instance_id, "billing-1");
    assert_eq!(write.action.target().to_string(), "command resume");
    assert_eq!(write.reason, "the backlog is gone");
}

#[test]
fn a_late_binding_is_not_shown_for_the_next_agent() {
    let mut app = app();
    app.keys("h");
    let (mail_binding, _) = app.take_query::<ReadBinding>();

    app.keys("]");
    app.reply_to::<ReadBinding>(mail_binding, binding_to("mail-model", "mail-1"));

    assert!(!app.screen().contains("mail-model"));
}

#[test]
fn deleting_a_binding_waits_to_be_read_and_goes_to_the_agent_in_view() {
    let mut app = app();
    app.keys("h");
    app.reply::<ReadBinding>(binding_to("mail-model", "mail-1"));
    app.keys("]");
    app.reply::<ReadBinding>(binding_to("billing-model", "billing-1"));

    app.keys("d<Enter>");
    assert!(app.take_writes().is_empty());

    app.see_and_read("Delete the model binding");
    app.keys("<Enter>");

    let (pending, write) = only_write(&mut app);
    let shown_binding = ModelBinding {
        url: "https://gateway.example".to_owned(),
        model: "billing-model".to_owned(),
    };
    let deletion = AgentAction::Bind {
        before: Some(shown_binding),
        after: None,
    };
    assert_eq!(pending.connection, BILLING.into());
    assert_eq!(write.instance_id, "billing-1");
    assert_eq!(write.action, deletion);
}
