//! Runs the app's background tasks. They answer only with messages, and end when the console does.

mod context;
mod hall_watch;
mod module_host;
mod operation_watch;
mod persister;
mod turns;
mod watching;
mod writes;

use std::sync::Arc;

use tokio::{
    sync::mpsc,
    task::{AbortHandle, JoinHandle, JoinSet},
};
use uuid::Uuid;

use self::{
    context::TaskContext, module_host::ModuleHost, persister::ItemToStore, turns::RunningTurns,
};
use crate::{
    app::message::{Message, RequestId, Task},
    assistant::module::gate::{Decision, Gate},
    config::Config,
    error::Error,
    store::drafts::StoredDrafts,
    workflows::{
        Services,
        alerts::{
            Alert,
            command::{self, BurstSender},
        },
        query::AnyQuery,
    },
};

/// Starts each [`Task`] that the app asks for, and owns everything that runs in the background.
pub struct TaskRunner {
    context: Arc<TaskContext>,
    tasks: JoinSet<()>,
    queries: Vec<RunningQuery>,
    turns: RunningTurns,
    module: Option<ModuleHost>,
    alert_command: BurstSender,
    persister_queue: mpsc::UnboundedSender<ItemToStore>,
    /// Ends with the drafts that could not be stored.
    persister: JoinHandle<StoredDrafts>,
}

/// A query that the app may still cancel.
struct RunningQuery {
    id: RequestId,
    task: AbortHandle,
}

impl TaskRunner {
    /// Starts the persister, the MCP module and the tasks that watch the connections.
    pub fn start(services: &Services, messages: mpsc::Sender<Message>) -> Self {
        let (persister_queue, receiver) = mpsc::unbounded_channel();
        let persister = tokio::spawn(persister::run(services.clone(), receiver, messages.clone()));
        let context = Arc::new(TaskContext::new(services, messages.clone()));

        let mut tasks = JoinSet::new();
        tasks.spawn(watching::watch_everything(context.clone()));

        let module = match ModuleHost::start(services, messages) {
            Ok(module) => module,
            Err(error) => {
                tasks.spawn(report_module_failure(context.clone(), error));
                None
            }
        };

        let (alert_command, bursts) = mpsc::unbounded_channel();
        tasks.spawn(run_alert_command(context.clone(), bursts));

        Self {
            context,
            tasks,
            queries: Vec::new(),
            turns: RunningTurns::default(),
            module,
            alert_command,
            persister_queue,
            persister,
        }
    }

    /// Starts a task, and returns without waiting for it.
    pub fn run(&mut self, task: Task) {
        self.forget_finished_tasks();
        let context = self.context.clone();

        match task {
            Task::Write(write, request) => self.spawn(writes::send(context, write, request)),
            Task::Retry(write, entry_id) => self.spawn(writes::retry(context, write, entry_id)),
            Task::Discard(entry_id) => self.spawn(writes::discard(context, entry_id)),

            Task::Query(id, query) => self.spawn_query(id, run_query(context, id, query)),

            Task::Cancel(id) => self.cancel_query(id),
            Task::Refresh => context.poll_everything_now(),
            Task::WatchAddedAgents(config) => self.watch_added_agents(config),

            Task::SaveDraft(change) => self.persist(ItemToStore::Draft(change)),
            Task::RememberReason(reason) => self.persist(ItemToStore::Reason(reason)),
            Task::SaveCursor { agent, cursor } => {
                let address = &context.services.agents[agent].http().connection.address;
                self.persist(ItemToStore::Cursor(address.clone(), cursor))
            }
            Task::RecordCardStatus(card, status) => {
                self.persist(ItemToStore::CardStatus(card, status))
            }

            Task::RunAlertCommand(burst) => {
                // Sending fails only if no command is configured.
                let _ = self.alert_command.send(burst);
            }

            Task::Hall(command) => self.spawn(async move {
                if let Some(hall) = &context.hall {
                    hall.run(command).await;
                }
            }),
            Task::Turn(id, request) => {
                let services = context.services.clone();
                let messages = context.messages.clone();
                self.turns.start(id, request, services, messages);
            }
            Task::StopTurn(id) => self.turns.stop(id),
            Task::Decide(approval_id, decision) => self.decide(approval_id, decision),
            Task::AllowTool(tool) => {
                if let Some(gate) = self.gate() {
                    self.spawn(async move { gate.allow_tool(&tool).await });
                }
            }
            Task::RevokeTool(tool) => {
                if let Some(gate) = self.gate() {
                    self.spawn(async move { gate.revoke_tool(&tool).await });
                }
            }
        }
    }

    /// Stops every task and waits for the drafts to reach the disk. Returns those that could not.
    pub async fn finish(mut self) -> StoredDrafts {
        // The persister ends once its queue is closed and empty.
        drop(self.persister_queue);

        let finish_module = async {
            if let Some(module) = self.module {
                module.finish().await;
            }
        };

        // The stopped tasks are waited for, because a download deletes its temporary file only
        // when it is dropped.
        let (unsaved_drafts, ..) = tokio::join!(
            self.persister,
            self.turns.finish(),
            self.tasks.shutdown(),
            finish_module
        );

        unsaved_drafts.unwrap_or_default()
    }

    fn watch_added_agents(&mut self, config: Arc<Config>) {
        let known_count = self.context.services.agents.len();
        self.context = Arc::new(self.context.with_agents_of(config));

        for agent in self.context.services.agents.ids().skip(known_count) {
            watching::start_watchers(&self.context, agent, &mut self.tasks);
        }
    }

    fn spawn(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(task);
    }

    fn spawn_query(&mut self, id: RequestId, query: impl Future<Output = ()> + Send + 'static) {
        self.queries.retain(|query| !query.task.is_finished());

        let task = self.tasks.spawn(query);
        self.queries.push(RunningQuery { id, task });
    }

    fn cancel_query(&self, id: RequestId) {
        for query in &self.queries {
            if query.id == id {
                query.task.abort();
            }
        }
    }

    fn forget_finished_tasks(&mut self) {
        while self.tasks.try_join_next().is_some() {}
    }

    fn persist(&self, mut item: ItemToStore) {
        item.mask_tokens(&self.context.services);

        // Sending fails only if the persister has ended, and then nothing can be stored anyway.
        let _ = self.persister_queue.send(item);
    }

    fn gate(&self) -> Option<Arc<Gate>> {
        self.module.as_ref().map(|module| module.gate.clone())
    }

    /// Hands the operator's decision on an approval to the gate, and says whether it was in time.
    fn decide(&mut self, approval_id: Uuid, decision: Decision) {
        let was_in_time = match &self.module {
            Some(module) => module.gate.decide(approval_id, decision),
            None => false,
        };

        let notice = if was_in_time {
            Ok("Your decision has gone to the kernel".to_owned())
        } else {
            let error = Error::failed("Too late: that approval has already been decided");
            Err(error.with_hint("The history in the outbox shows the decision"))
        };

        let context = self.context.clone();
        self.spawn(async move { context.send(Message::Notice(notice)).await });
    }
}

async fn report_module_failure(context: Arc<TaskContext>, error: Error) {
    let error = error.context("cannot start the module");

    context.send(Message::Module(Some(error))).await;
}

async fn run_alert_command(context: Arc<TaskContext>, bursts: mpsc::UnboundedReceiver<Vec<Alert>>) {
    let report = |error| context.send(Message::Notice(Err(error)));

    command::run(context.services.clone(), bursts, report).await;
}

async fn run_query(context: Arc<TaskContext>, id: RequestId, query: Box<dyn AnyQuery>) {
    let progress = |text| context.send_progress(id, text);
    let output = query.run_boxed(&context.services, &progress).await;

    context.send(Message::Reply(id, output)).await;
}
