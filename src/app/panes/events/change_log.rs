//! Keeps the list of changes that stand among the events. It reads only while the tab is shown.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use crate::{
    app::{
        broadcast::Broadcast, context::Context, pending::Loading, state::State, tab::Tab,
        write_description::WriteDescription,
    },
    error::{Error, ErrorKind, Result},
    model::{
        agent::Feature,
        change::{AgentChange, ChangeSource},
        ids::AgentId,
        write::WriteTarget,
    },
    outbox::EntryState,
    text, time,
    workflows::{
        changes::{LoadOwnWrites, LoadSettingsChanges, SettingsChanges},
        handover::WriteGroup,
    },
};

/// How often the histories are read again, to find what somebody else has changed.
const REFRESH_MS: i64 = 60_000;
/// A save and an entry of the history that have one reason and are this close are the same change.
const SAME_SAVE_WITHIN: SignedDuration = SignedDuration::from_mins(5);
const MILLISECOND: SignedDuration = SignedDuration::from_millis(1);

/// The settings changes of all agents, and the operator's writes to them.
#[derive(Default)]
pub struct ChangeLog {
    /// Oldest first. No two share a millisecond, so each has a row id of its own.
    changes: Vec<Arc<AgentChange>>,
    histories: BTreeMap<AgentId, History>,
    /// When the histories were last asked for, by the steady clock.
    requested_at: Timestamp,

    own_writes: Vec<(AgentId, WriteGroup)>,
    loading_writes: Loading<Vec<(AgentId, WriteGroup)>>,
    are_writes_stale: bool,
    is_tab_shown: bool,
}

/// What is known of one agent's settings changes.
#[derive(Default)]
struct History {
    read: SettingsChanges,
    loading: Loading<SettingsChanges>,
}

impl ChangeLog {
    pub fn changes(&self) -> &[Arc<AgentChange>] {
        &self.changes
    }

    pub fn is_tab_shown(&self) -> bool {
        self.is_tab_shown
    }

    /// Why the list may lack a settings change of the agents in view.
    pub fn caveat(&self, state: &State) -> Option<String> {
        let filter = state.events.filter();
        let mut in_view = self
            .histories
            .iter()
            .filter(|(agent, _)| filter.includes_agent(**agent));

        in_view.find_map(|(agent, history)| {
            let name = state.agents[*agent].name();
            if history.loading.is_waiting() && history.read.changes.is_empty() {
                return Some(format!("The changes of {name} are still being read"));
            }

            let why = &history.read.why_incomplete.as_ref()?.message;
            Some(format!("Not all changes of {name} were read: {why}"))
        })
    }

    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        match broadcast {
            Broadcast::TabShown(tab) => {
                self.is_tab_shown = *tab == Tab::Events;
                self.refresh(cx);
            }
            Broadcast::Tick => self.on_tick(cx),
            Broadcast::OutboxChanged => self.are_writes_stale = true,
            Broadcast::Reply(..) => self.on_reply(broadcast, cx),
            _ => {}
        }
    }

    fn on_tick(&mut self, cx: &mut Context) {
        if time::millis_between(self.requested_at, cx.state.steady_now) >= REFRESH_MS {
            self.refresh(cx);
        } else if self.is_tab_shown && self.are_writes_stale && !self.loading_writes.is_waiting() {
            self.load_own_writes(cx);
        }
    }

    fn refresh(&mut self, cx: &mut Context) {
        if !self.is_tab_shown {
            return;
        }
        self.requested_at = cx.state.steady_now;

        let agents: Vec<AgentId> = cx.state.agents.ids().collect();
        for agent in agents {
            let history = self.histories.entry(agent).or_default();
            let has_settings = cx.state.agents[agent].may_offer(Feature::Settings);

            if has_settings && !history.loading.is_waiting() {
                history.loading = cx.query(LoadSettingsChanges { agent });
            }
        }

        self.load_own_writes(cx);
    }

    fn load_own_writes(&mut self, cx: &mut Context) {
        self.are_writes_stale = false;
        self.loading_writes = cx.query(LoadOwnWrites { now: cx.state.now });
    }

    fn on_reply(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let mut has_news = false;

        for history in self.histories.values_mut() {
            if let Some(result) = history.loading.resolve(broadcast) {
                history.on_read(result);
                has_news = true;
            }
        }

        // A store that cannot be read has been reported already, when the drafts were read.
        if let Some(Ok(own_writes)) = self.loading_writes.resolve(broadcast) {
            self.own_writes = own_writes;
            has_news = true;
        }

        if has_news {
            self.rebuild(&cx.state);
        }
    }

    fn rebuild(&mut self, state: &State) {
        let histories = self.histories.values();
        let mut changes: Vec<AgentChange> = histories
            .flat_map(|history| history.read.changes.iter().rev().cloned())
            .collect();

        for (agent, group) in &self.own_writes {
            if !self.is_in_history(*agent, group) {
                changes.extend(describe_writes(*agent, group, state));
            }
        }

        changes.sort_by_key(|change| change.time);
        spread_over_milliseconds(&mut changes, state.now);
        self.changes = changes.into_iter().map(Arc::new).collect();
    }

    /// Whether the write is a save that the agent's history has too. The history's entry is the one
    /// to show, because it can be reverted.
    fn is_in_history(&self, agent: AgentId, group: &WriteGroup) -> bool {
        let Some(history) = self.histories.get(&agent) else {
            return false;
        };
        let is_same_save = |change: &AgentChange| {
            change.reason == group.reason
                && change.time.duration_since(group.first_at).abs() <= SAME_SAVE_WITHIN
        };

        group.target() == WriteTarget::Settings
            && is_done(group)
            && history.read.changes.iter().any(is_same_save)
    }
}

impl History {
    /// After a failure, the changes that were read before are kept.
    fn on_read(&mut self, result: Result<SettingsChanges>) {
        match result {
            Ok(read) => self.read = read,
            Err(Error {
                kind: ErrorKind::NotOffered,
                ..
            }) => self.read = SettingsChanges::default(),
            Err(error) => self.read.why_incomplete = Some(error),
        }
    }
}

fn is_done(group: &WriteGroup) -> bool {
    group.state == EntryState::Done.name()
}

fn describe_writes(agent: AgentId, group: &WriteGroup, state: &State) -> Option<AgentChange> {
    let (first, others) = group.writes.split_first()?;
    let target = group.target();

    let mut description = WriteDescription::of_action(&group.action, &target);
    if let WriteTarget::Case(id) = &target
        && let Some(case) = state.agents[agent].queued_case(id)
    {
        description.target_name.clone_from(&case.label);
    }

    let mut summary = if is_done(group) {
        description.done()
    } else {
        format!("Tried to {}", description.to_do())
    };
    if !others.is_empty() {
        summary += &format!(", and {}", text::count(others.len(), "more write"));
    }
    if !is_done(group) {
        summary += &format!(" ({})", group.state);
    }

    Some(AgentChange {
        agent,
        time: group.first_at,
        summary,
        actor: group.actor.clone(),
        reason: group.reason.clone(),
        source: ChangeSource::Outbox { entry_id: first.id },
    })
}

/// Gives each of the sorted changes a millisecond of its own. A change from an agent whose clock is
/// ahead is brought back to now, or else the events that arrive next would stand above it.
fn spread_over_milliseconds(changes: &mut [AgentChange], now: Timestamp) {
    let mut earliest_free = Timestamp::UNIX_EPOCH;

    for change in changes {
        change.time = change.time.min(now).max(earliest_free);
        earliest_free = change.time.checked_add(MILLISECOND).unwrap_or(change.time);
    }
}
