//! The LangGraph client's tests, and the steps that they share. Writes go through the real outbox
//! to a stand-in server.

mod answers;
mod approvals;
mod claims;
mod events;
mod queue;
mod settings;
mod short_names;
mod waits;

use std::sync::Arc;

use crate::{
    clients::AgentBackend,
    model::{
        case::{Case, CaseWrite, ChosenAction},
        ids::AgentId,
    },
    outbox::Outcome,
    testing::{
        fault_proxy::{Fault, SeenRequest, wait_for},
        langgraph::{LangGraphEnv, Stop},
    },
    workflows::{Services, triage},
};

/// A thread that waits, and Ada's console, which has read the thread's case.
struct Scene {
    env: LangGraphEnv,
    thread_id: String,
    console: Services,
    case: Arc<Case>,
}

impl Scene {
    async fn at(stops: impl IntoIterator<Item = Stop>) -> Self {
        let env = LangGraphEnv::new().await;
        let thread_id = env.server().start(stops);
        let console = env.console("");
        let case = queue_of(&console).await.remove(0);

        Self {
            env,
            thread_id,
            console,
            case,
        }
    }

    /// A second answer to the first question would answer the second.
    async fn with_two_questions() -> Self {
        Self::at([Stop::question("May I book?"), Stop::question("May I pay?")]).await
    }

    fn write(&self, console: &Services, action: ChosenAction) -> CaseWrite {
        CaseWrite::against(
            &self.case,
            action,
            &console.config.actor,
            "Checked by phone",
        )
        .unwrap()
    }

    async fn act(&self, action: ChosenAction) -> Outcome {
        self.act_from(&self.console, action).await
    }

    async fn act_from(&self, console: &Services, action: ChosenAction) -> Outcome {
        send(console, self.write(console, action)).await
    }

    /// Stops write 1 as if the console were killed: the step is claimed, but the run has not
    /// arrived.
    async fn die_while_sending(&self, action: ChosenAction) {
        fail_once(&self.env, is_new_run, Fault::Hang);
        let find_run = || self.env.proxy.requests().into_iter().find(is_new_run);

        tokio::select! {
            outcome = self.act(action) => panic!("the write ended: {outcome:?}"),
            _ = wait_for(|| "the run".into(), find_run) => {}
        }
    }

    fn steps_passed(&self) -> usize {
        self.env.server().steps_passed(&self.thread_id)
    }

    fn requests(&self, is_wanted: fn(&SeenRequest) -> bool) -> Vec<SeenRequest> {
        self.env
            .proxy
            .requests()
            .into_iter()
            .filter(is_wanted)
            .collect()
    }
}

fn client(console: &Services) -> &dyn AgentBackend {
    &*console.agents[AgentId::FIRST]
}

async fn queue_of(console: &Services) -> Vec<Arc<Case>> {
    client(console).cases(None).await.unwrap().cases
}

async fn send(console: &Services, write: CaseWrite) -> Outcome {
    triage::send(&console.outbox, client(console), write, &drop)
        .await
        .outcome
}

fn yes() -> ChosenAction {
    ChosenAction::Answer("yes".into())
}

fn is_new_run(seen: &SeenRequest) -> bool {
    seen.method == "POST" && seen.path.ends_with("/runs")
}

fn is_new_claim(seen: &SeenRequest) -> bool {
    seen.method == "POST" && seen.path == "/threads"
}

/// Applies the fault to the next request of one kind.
fn fail_once(env: &LangGraphEnv, is_target: fn(&SeenRequest) -> bool, fault: Fault) {
    let mut fault = Some(fault);

    env.proxy
        .inject(move |seen| if is_target(seen) { fault.take() } else { None });
}

#[track_caller]
fn assert_done(outcome: &Outcome) {
    assert!(matches!(outcome, Outcome::Done(_)), "{outcome:?}");
}

#[track_caller]
fn assert_conflict(outcome: &Outcome) {
    assert!(matches!(outcome, Outcome::Conflict(_)), "{outcome:?}");
}

#[track_caller]
fn assert_not_sent(outcome: &Outcome) {
    assert!(matches!(outcome, Outcome::NotSent(_)), "{outcome:?}");
}
