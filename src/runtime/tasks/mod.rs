//! The tasks behind the console. They speak to it only in messages, and end when it does.

mod hall_watch;
mod module_host;
mod persister;
mod turns;

use std::{sync::Arc, time::Duration};

use futures_util::future::OptionFuture;
use tokio::{
    sync::{Mutex, mpsc},
    task::{AbortHandle, JoinHandle, JoinSet},
    time::{sleep, timeout},
};

use self::{hall_watch::HallWatch, module_host::ModuleHost, persister::Keep, turns::Turns};
use super::requests;
use crate::{
    app::message::{Message, PendingWrite, RequestId, Task},
    error::Error,
    model::{
        agent::Feature,
        case::RunOutcome,
        event::FeedStart,
        ids::{AgentId, ByAgent, ConnectionId},
        write::WriteTarget,
    },
    outbox::{EntryState, OutboxRow, Outcome, Progress},
    store::drafts::StoredDrafts,
    workflows::{
        Services, WriteRequest, WriteResult, operations,
        watch::{AgentWatcher, Wakers},
    },
};

const RECENT_EVENTS: usize = 300;
const HISTORY_SHOWN: u32 = 200;
/// How soon another console's writes and drafts show here.
const STORE_PAUSE: Duration = Duration::from_secs(2);

pub struct Workers {
    hub: Arc<TaskContext>,
    tasks: JoinSet<()>,
    requests: Vec<(RequestId, AbortHandle)>,
    turns: Turns,
    module: Option<ModuleHost>,
    keep: mpsc::UnboundedSender<Keep>,
    keeper: JoinHandle<StoredDrafts>,
}

struct TaskContext {
    services: Services,
    messages: mpsc::Sender<Message>,
    wakers: ByAgent<Arc<Wakers>>,
    hall: Option<HallWatch>,
    /// Locked from reading the outbox to sending it, so that an older list never follows a newer one.
    outbox: Mutex<Vec<OutboxRow>>,
}

impl Workers {
    pub fn start(services: &Services, messages: mpsc::Sender<Message>) -> Self {
        let (keep, queue) = mpsc::unbounded_channel();
        let keeper = tokio::spawn(persister::run(services.clone(), queue, messages.clone()));
        let module = ModuleHost::start(services, messages.clone());
        let hub = Arc::new(TaskContext {
            wakers: services.agents.iter().map(|_| Arc::default()).collect(),
            hall: services
                .hall
                .clone()
                .map(|hall| HallWatch::new(hall, services.outbox.clone(), messages.clone())),
            services: services.clone(),
            messages,
            outbox: Mutex::default(),
        });
        let mut tasks = JoinSet::new();
        tasks.spawn(hub.clone().watch_all());
        Self {
            hub,
            tasks,
            requests: Vec::new(),
            turns: Turns::default(),
            module,
            keep,
            keeper,
        }
    }

    pub fn run(&mut self, task: Task) {
        while self.tasks.try_join_next().is_some() {}
        let hub = self.hub.clone();
        match task {
            Task::SaveDraft(change) => drop(self.keep.send(Keep::Draft(change))),
            Task::RememberReason(reason) => drop(self.keep.send(Keep::Reason(reason))),
            Task::SaveCursor { agent, cursor } => drop(self.keep.send(Keep::Cursor(agent, cursor))),
            Task::Turn(ticket, ask) => {
                self.turns
                    .start(ticket, ask, hub.services.clone(), hub.messages.clone())
            }
            Task::Decide(id, decision) => {
                let said = match self
                    .module
                    .as_ref()
                    .is_some_and(|module| module.gate.decide(id, decision))
                {
                    true => Ok("Your decision has gone to the kernel".to_owned()),
                    false => Err(Error::failed("Too late: that approval has had its answer")
                        .with_hint("Your history, in the outbox, shows which")),
                };
                self.tasks
                    .spawn(async move { hub.send(Message::Notice(said)).await });
            }
            Task::StopTurn(ticket) => self.turns.stop(ticket),
            Task::RecordCardStatus(card, verdict) => {
                drop(self.keep.send(Keep::Verdict(card, verdict)))
            }
            Task::Refresh => {
                hub.services
                    .connections()
                    .into_iter()
                    .for_each(|http| http.token.end_pause());
                hub.hall.iter().for_each(HallWatch::refresh);
                hub.wakers.iter().for_each(|wakers| wakers.refresh());
            }
            Task::Write(flight, order) => drop(
                self.tasks
                    .spawn(async move { hub.write(flight, Sending::New(order)).await }),
            ),
            Task::Retry(flight, id) => drop(
                self.tasks
                    .spawn(async move { hub.write(flight, Sending::Again(id)).await }),
            ),
            Task::Discard(id) => drop(self.tasks.spawn(async move {
                let discarded = hub.services.discard(id).await;
                hub.publish_outbox().await;
                hub.send(Message::Notice(
                    discarded.map(|()| format!("Write {id} is discarded")),
                ))
                .await;
            })),
            Task::Hall(chore) => drop(self.tasks.spawn(async move {
                OptionFuture::from(hub.hall.as_ref().map(|hall| hall.run(chore))).await;
            })),
            Task::Ask(ticket, request) => {
                self.requests.retain(|(_, task)| !task.is_finished());
                let task = self.tasks.spawn(async move {
                    let progress =
                        |text| drop(hub.messages.try_send(Message::Progress(ticket, text)));
                    hub.send(Message::OldReply(
                        ticket,
                        requests::answer(request, &hub.services, &progress).await,
                    ))
                    .await;
                });
                self.requests.push((ticket, task));
            }
            Task::Query(id, query) => {
                self.requests.retain(|(_, task)| !task.is_finished());
                let task = self.tasks.spawn(async move {
                    let progress = |text| drop(hub.messages.try_send(Message::Progress(id, text)));
                    let output = query.run_boxed(&hub.services, &progress).await;
                    hub.send(Message::Reply(id, output)).await;
                });
                self.requests.push((id, task));
            }
            Task::Cancel(ticket) => self
                .requests
                .iter()
                .filter(|(own, _)| *own == ticket)
                .for_each(|(_, task)| task.abort()),
        }
    }

    /// Waits for the drafts to reach the disk, and returns any that could not.
    pub async fn finish(mut self) -> StoredDrafts {
        drop(self.keep);
        // A download removes its temporary file when it is dropped, so the tasks are waited for too.
        tokio::join!(
            self.keeper,
            self.turns.finish(),
            self.tasks.shutdown(),
            OptionFuture::from(self.module.map(ModuleHost::finish))
        )
        .0
        .unwrap_or_default()
    }
}

impl TaskContext {
    async fn send(&self, message: Message) {
        let _ = self.messages.send(message).await;
    }

    /// The drafts and the unknown writes come first, so that no prompt can open without them.
    async fn watch_all(self: Arc<Self>) {
        let store = &self.services.outbox.store;
        let typed = async || tokio::try_join!(store.drafts(), store.reasons());
        let mut published = typed().await;
        self.send(Message::Restored(published.clone())).await;
        self.publish_outbox().await;
        let (mut watches, hub) = (JoinSet::new(), self.clone());
        watches.spawn(async move {
            OptionFuture::from(hub.hall.as_ref().map(HallWatch::watch)).await;
        });
        for (index, agent) in self.services.agents.with_ids() {
            watches.spawn(self.clone().follow_operations(index));
            let left_off = store
                .cursor(&agent.http().connection.address)
                .await
                .unwrap_or_default();
            let hub = self.clone();
            let send = move |update| {
                let hub = hub.clone();
                async move { hub.send(Message::Watch(index, update)).await }
            };
            let (start, silence) = (
                FeedStart::Last {
                    count: RECENT_EVENTS,
                    left_off,
                },
                self.services.config.events.silence(),
            );
            watches.spawn(
                AgentWatcher {
                    agent: agent.clone(),
                    wakers: self.wakers[index].clone(),
                    start,
                    silence,
                    send,
                }
                .run(),
            );
        }
        loop {
            sleep(STORE_PAUSE).await;
            let stored = typed().await;
            if stored.is_ok() && stored != published {
                published.clone_from(&stored);
                self.send(Message::Restored(stored)).await;
            }
            self.publish_outbox().await;
        }
    }

    /// The store says which are open, so those of an earlier run, or of another console, are followed too.
    async fn follow_operations(self: Arc<Self>, index: AgentId) {
        let Ok(agent) = self.services.agents[index].eacp(Feature::Commands) else {
            return;
        };
        let store = &self.services.outbox.store;
        let mut published = None;
        let mut failure: Option<Error> = None;
        loop {
            let known = operations::stored(store, agent).await;
            let state = Some((known.clone(), failure.clone()));
            if std::mem::replace(&mut published, state) != published {
                self.send(Message::Operations(index, known.clone())).await;
                OptionFuture::from(
                    failure
                        .clone()
                        .map(|error| self.send(Message::Operations(index, Err(error)))),
                )
                .await;
            }
            let known = known.unwrap_or_default();
            let newest_open = known
                .iter()
                .find(|operation| operation.has_succeeded.is_none());
            let pause = newest_open
                .filter(|_| failure.is_none())
                .map_or(STORE_PAUSE, |operation| {
                    operations::pause(operation.started)
                });
            if failure.as_ref().is_some_and(Error::needs_token) {
                agent.http.token.renewed().await;
            }
            let _ = timeout(pause, self.wakers[index].operations.notified()).await;
            failure =
                OptionFuture::from(newest_open.map(|_| operations::look(store, agent, &known)))
                    .await
                    .and_then(Result::err);
        }
    }

    async fn publish_outbox(&self) {
        let mut published = self.outbox.lock().await;
        if let Some(listed) = self
            .services
            .outbox
            .list(HISTORY_SHOWN)
            .await
            .ok()
            .filter(|listed| *listed != *published)
        {
            published.clone_from(&listed);
            self.send(Message::Outbox(listed)).await;
        }
    }

    async fn write(&self, flight: PendingWrite, sending: Sending) {
        let progress = |text| drop(self.messages.try_send(Message::Progress(flight.id, text)));
        let report = match sending {
            Sending::New(order) => {
                self.services
                    .write(flight.connection, *order, &progress)
                    .await
            }
            Sending::Again(id) => self.retry(id, &progress).await,
        };
        self.publish_outbox().await;
        match (flight.connection, &self.hall) {
            (ConnectionId::Agent(agent), _) => self.wakers[agent].written(),
            (_, Some(hall)) => hall.publish().await,
            (_, None) => {}
        }

        let to_follow = match (&report.outcome, &flight.target, flight.connection) {
            (Outcome::Done(reply), WriteTarget::Case(_), ConnectionId::Agent(agent)) => {
                Some((agent, reply.clone()))
            }
            _ => None,
        };
        self.send(Message::Written(flight, report.into())).await;

        if let Some((agent, reply)) = to_follow {
            self.follow_aftermath(agent, &reply).await;
        }
    }

    /// Waits for the work that an accepted write set off, and tells the operator if that work fails.
    async fn follow_aftermath(&self, agent: AgentId, reply: &serde_json::Value) {
        let backend = &self.services.agents[agent];
        let Some(aftermath) = backend.follow_run(reply).await else {
            return;
        };

        self.wakers[agent].written();
        if let RunOutcome::Failed(error) = aftermath {
            let delivered = format!("Your answer reached {}, but", backend.name());
            let error = Error {
                message: format!("{delivered} {}", error.message),
                ..error
            };
            self.send(Message::Notice(Err(error))).await;
        }
    }

    /// A retry that cannot even start leaves the write as it was: done, if another console has done it, or unknown.
    async fn retry(&self, id: i64, progress: Progress<'_>) -> WriteResult {
        let error = match self.services.retry(id, progress).await {
            Ok(report) => return report,
            Err(error) => error,
        };
        let outcome = match self.services.outbox.find(id).await {
            Ok(listed) if listed.entry.state == EntryState::Done => {
                Outcome::Done(serde_json::Value::Null)
            }
            _ => Outcome::Unknown {
                id,
                retry_refused: false,
                error,
            },
        };
        WriteResult {
            outcome,
            target_state: None,
        }
    }
}

enum Sending {
    New(Box<WriteRequest>),
    Again(i64),
}
