use serde_json::json;

use crate::{
    fault_proxy::{Fault, SeenRequest, until},
    operator::Operator,
    session::Session,
};

const REPLY: &str = "hall reply collab_1 --text 好的";

fn posts(me: &Operator, ending: &str) -> Vec<SeenRequest> {
    me.hall
        .writes()
        .into_iter()
        .filter(|seen| seen.path.ends_with(ending))
        .collect()
}

/// The next request to this path gets no answer, with or without having been carried out.
fn hang(me: &Operator, ending: &'static str, fault: Fault) {
    let mut fault = Some(fault);
    me.hall
        .inject(move |seen| fault.take_if(|_| seen.path.ends_with(ending)));
}

async fn own_messages(me: &Operator) -> usize {
    me.records("hall show collab_1").await[0]["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|message| message["actor_id"] == "actor_you")
        .count()
}

#[tokio::test]
async fn a_kill_between_storing_and_acknowledging_loses_no_event() {
    let me = Operator::new().await;
    me.configure_hall("ack = 'saved'");
    hang(&me, "/ack", Fault::HangAfterActing);
    let mut polling = me.start("hall inbox");
    until(|| "the acknowledgement".into(), || posts(&me, "/ack").pop()).await;
    polling.kill().await.unwrap();
    assert_eq!(me.records("hall inbox").await.len(), 3);
}

#[tokio::test]
async fn a_kill_before_or_after_a_reply_lands_posts_it_once() {
    for (fault, requests) in [(Fault::Hang, 2), (Fault::HangAfterActing, 1)] {
        let me = Operator::new().await;
        me.configure_hall("");
        hang(&me, "/messages", fault);
        let mut replying = me.start(REPLY);
        until(|| "the reply".into(), || posts(&me, "/messages").pop()).await;
        replying.kill().await.unwrap();
        me.expect(REPLY, 5, "has this same text").await;
        me.expect("outbox retry", 0, "Write 1 is done").await;
        let sent = posts(&me, "/messages");
        assert_eq!(
            (own_messages(&me).await, sent.len(), sent[0].key()),
            (1, requests, sent[requests - 1].key())
        );
        me.expect(
            "hall show collab_1",
            0,
            "you (agent, sent from this console)",
        )
        .await;
    }
}

#[tokio::test]
async fn a_kill_between_sending_and_acknowledging_is_made_good_at_the_next_poll() {
    let me = Operator::new().await;
    me.configure_hall("");
    hang(&me, "/ack", Fault::Hang);
    let mut session = Session::open(&me, &[], &[]);
    session.see("请把上周").await;
    session.keys("r第一行\r二\x13");
    until(|| "the acknowledgement".into(), || posts(&me, "/ack").pop()).await;
    drop(session);
    me.expect("hall inbox", 0, "collab_1").await;
    assert_eq!(
        posts(&me, "/ack")
            .iter()
            .map(SeenRequest::json)
            .collect::<Vec<_>>(),
        vec![json!({"event_ids": [2]}); 2]
    );
    assert_eq!(
        (
            own_messages(&me).await,
            &posts(&me, "/messages")[0].json()["content"]
        ),
        (1, &json!("第一行\n二"))
    );
}

#[tokio::test]
async fn the_commands_take_both_roles_and_name_the_credit_first() {
    let me = Operator::new().await;
    me.configure_hall("");
    std::fs::write(me.path("report.md"), "# 摘要\n").unwrap();
    let task = "hall task collab_1 --title T --description D --criterion C --file report.md";
    me.expect(task, 2, "locks 1 credit of 林's").await;
    me.expect(&format!("{task} --yes"), 0, "Done").await;
    me.expect(
        "hall submit collab_1 report.md --summary S --revision 7",
        3,
        "at revision 1",
    )
    .await;
    me.expect(
        "hall submit collab_1 report.md --summary S --revision 1",
        0,
        "Done",
    )
    .await;
    me.expect(
        "hall download collab_2 -o got",
        0,
        "size and SHA-256 verified",
    )
    .await;
    me.expect(
        "hall accept collab_2 --submission sub_1 --feedback F",
        2,
        "pays 1 credit",
    )
    .await;
    me.expect(
        "hall accept collab_2 --submission sub_1 --feedback F --yes",
        0,
        "Done",
    )
    .await;
    me.expect("hall ack collab_2", 0, "Acknowledged").await;
    me.expect("--read-only hall ack collab_1", 1, "read-only")
        .await;
    assert!(
        std::fs::read_to_string(me.path("got/summary.md"))
            .unwrap()
            .starts_with("# December")
    );
    me.hall.inject(|_| Some(Fault::problem(503, "DOWN")));
    me.expect("hall show collab_1", 1, "请把上周").await;
}
