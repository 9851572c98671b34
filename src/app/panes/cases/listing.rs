//! Which cases the tab lists, which of them is selected, and the reads that this takes.

use std::{collections::HashMap, sync::Arc};

use indexmap::IndexSet;

use super::{
    CasesPane,
    changes::has_changed,
    queue::{AgentCase, ListRules, Shelf},
};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::picker::Picker,
        pending::Loading,
        state::{State, remote::Remote},
    },
    error::Result,
    model::{
        annotation::Annotations,
        case::{Case, CaseListing},
        ids::{AgentId, ByAgent},
    },
    workflows::triage::{ListCases, ReadCase},
};

/// The cases in a status other than that of the queue. They are read on demand, and not watched.
pub struct OtherStatus {
    pub name: String,
    listings: HashMap<AgentId, Remote<CaseListing>>,
    /// Stands for the listing of an agent that has not answered yet.
    unread: Remote<CaseListing>,
    loading: Vec<(AgentId, Loading<CaseListing>)>,
}

/// A read of one case that the pane waits for. The default value waits for nothing.
#[derive(Default)]
pub struct CaseLoad {
    agent: AgentId,
    loading: Loading<Arc<Case>>,
}

impl CaseLoad {
    fn start(agent: AgentId, case_id: &str, cx: &mut Context) -> Self {
        let id = case_id.to_owned();
        let loading = cx.query(ReadCase { agent, id });

        Self { agent, loading }
    }

    fn resolve(&mut self, broadcast: &Broadcast) -> Option<Result<AgentCase>> {
        let agent = self.agent;
        let result = self.loading.resolve(broadcast)?;

        Some(result.map(|case| AgentCase { agent, case }))
    }
}

/// The listing of each agent: its cases in the other status if one is shown, or else its queue.
pub fn shown_listings<'a>(
    other_status: Option<&'a OtherStatus>,
    state: &'a State,
) -> ByAgent<&'a Remote<CaseListing>> {
    state.agents.map(|agent| match other_status {
        Some(status) => status.listings.get(&agent).unwrap_or(&status.unread),
        None => &state.agents[agent].queue,
    })
}

// The rows and the selection.
impl CasesPane {
    /// The selected case, as fully and as recently as it is known.
    pub(super) fn selected(&self) -> Option<&AgentCase> {
        self.selected_in_full().or(self.queue.selected())
    }

    /// The selected case as it was read by itself, unless the list has a newer version.
    fn selected_in_full(&self) -> Option<&AgentCase> {
        let listed = self.queue.selected()?;

        self.full_case
            .as_ref()
            .filter(|full| is_full_reading_of(listed, full))
    }

    pub(super) fn select(&mut self, index: usize, cx: &mut Context) {
        self.queue.select(index);
        self.lost_selection = None;
        self.list.detail_scroll.reset();

        self.load_full_case(cx);
    }

    /// Reads the selected case by itself, if the list has only a summary of it.
    pub(super) fn load_full_case(&mut self, cx: &mut Context) {
        let Some(listed) = self.queue.selected() else {
            return;
        };

        if listed.case.detail.is_summary && self.selected_in_full().is_none() {
            self.loading_full_case = CaseLoad::start(listed.agent, &listed.case.id, cx);
        }
    }

    /// Builds the rows again. Returns the case that was selected, if it is no longer listed.
    pub(super) fn rebuild(&mut self, cx: &mut Context) -> Option<AgentCase> {
        self.prepare_filter(&cx.state);
        self.count_snoozed(&mut cx.state);

        let listings = shown_listings(self.other_status.as_ref(), &cx.state);

        // A snooze hides a case only from the queue.
        let no_annotations = Annotations::default();
        let annotations = match self.other_status {
            None => self.notebook.annotations(),
            Some(_) => &no_annotations,
        };
        let rules = ListRules {
            filter: &self.list.filter.query,
            arrangement: self.arrangement.get(),
            annotations,
        };
        let lost_selection = self.queue.rebuild(&listings, &rules, &cx.state);

        // Until the tab has been shown, the operator has read no case and has chosen none.
        if !self.has_been_shown {
            self.queue.selected_as_read = None;
            self.queue.select(0);
            return None;
        }

        self.load_full_case(cx);
        lost_selection
    }

    /// Builds the rows again, and goes to the first row if the selected case is no longer listed.
    pub(super) fn refilter(&mut self, cx: &mut Context) {
        let lost_selection = self.rebuild(cx);
        if lost_selection.is_some() {
            self.select(0, cx);
        }
    }

    /// Takes in a new reading of a queue, and points out a marked or selected case that has gone.
    ///
    /// This console's write may remove a case before the write's reply comes. That is no surprise
    /// to the operator, so it is not pointed out.
    pub(super) fn on_queue_read(&mut self, cx: &mut Context) {
        let unmarked = self.queue.unmark_departed_cases(&cx.state);
        let lost_mark = unmarked
            .filter(|mark| !mark.is_being_written(&cx.state) && !self.still_open.contains(mark));
        self.still_open.forget_departed_cases(&cx.state);

        if let Some(mark) = &lost_mark
            && !cx.state.status_line.has_alert()
        {
            cx.info(format!(
                "{} was marked, and has left the queue",
                mark.case.label
            ));
        }

        let lost_selection = self.rebuild(cx);
        if let Some(gone) = lost_selection
            && !gone.is_being_written(&cx.state)
        {
            self.lost_selection = Some(gone);
        } else if lost_mark.is_some() && self.queue.marks.is_empty() {
            // With the last mark gone, an action applies to the selected case again. The operator
            // may not expect that, so the next prompt warns of it.
            self.lost_selection = lost_mark;
        }
    }

    pub(super) fn resolve_queries(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        self.resolve_other_status(broadcast, cx);

        if let Some(Ok(full)) = self.loading_full_case.resolve(broadcast) {
            self.on_full_case_loaded(full);
        }

        match self.loading_unqueued_case.resolve(broadcast) {
            Some(Ok(found)) => self.show_unqueued_case(&found, cx),
            Some(Err(error)) => cx.error(&error),
            None => {}
        }
    }

    fn on_full_case_loaded(&mut self, full: AgentCase) {
        // The fields that the summary lacked must not be pointed out as changes later.
        if let Some(as_read) = &mut self.queue.selected_as_read
            && is_full_reading_of(as_read, &full)
        {
            *as_read = full.clone();
        }

        self.full_case = Some(full);
    }
}

/// Whether `full` is the same case as `summary`, and the summary shows no other version.
fn is_full_reading_of(summary: &AgentCase, full: &AgentCase) -> bool {
    full.is_same_case(summary) && !has_changed(&full.case, &summary.case)
}

// Statuses other than that of the queue.
impl CasesPane {
    pub(super) fn is_showing_queue(&self) -> bool {
        self.other_status.is_none()
    }

    /// Even with one status there must be a way back to the queue, which a link to a case may have
    /// replaced.
    pub(super) fn can_switch_status(&self, state: &State) -> bool {
        let mut statuses = state.agents.iter().flat_map(|agent| agent.case_statuses());
        let first = statuses.next();
        let has_second_status = statuses.any(|status| Some(status) != first);

        has_second_status || !self.is_showing_queue()
    }

    pub(super) fn pick_status(&mut self, cx: &mut Context) {
        let agents = cx.state.agents.iter();
        let names: IndexSet<&String> = agents.flat_map(|agent| agent.case_statuses()).collect();

        let mut choices = Vec::new();
        for name in names {
            // The first status is that of the queue.
            let other_status = if choices.is_empty() {
                None
            } else {
                Some(name.clone())
            };
            choices.push((name.clone(), other_status));
        }

        let shown = self.other_status.as_ref().map(|status| &status.name);
        self.picking_status = Picker::new("Status", choices)
            .starting_at(|status| status.as_ref() == shown)
            .open(cx);
    }

    /// Lists the cases in this status, or the queue for `None`.
    pub(super) fn show_status(&mut self, status: Option<String>, cx: &mut Context) {
        self.queue.shelf = Shelf::Awake;

        match status {
            Some(name) => self.load_other_status(name, cx),
            None => self.other_status = None,
        }

        self.refilter(cx);
    }

    /// Reads the listed cases again. The queue needs no such call, because it is watched.
    pub(super) fn reload_other_status(&mut self, cx: &mut Context) {
        if let Some(status) = &self.other_status {
            self.show_status(Some(status.name.clone()), cx);
        }
    }

    fn load_other_status(&mut self, name: String, cx: &mut Context) {
        // If this status is shown already, its cases stay until the new ones arrive.
        let listings = match self.other_status.take() {
            Some(shown) if shown.name == name => shown.listings,
            _ => HashMap::new(),
        };

        let mut loading = Vec::new();
        for agent in cx.state.agents.ids() {
            let status = name.clone();
            loading.push((agent, cx.query(ListCases { agent, status })));
        }

        self.other_status = Some(OtherStatus {
            name,
            listings,
            unread: Remote::default(),
            loading,
        });
    }

    fn resolve_other_status(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let Some(status) = &mut self.other_status else {
            return;
        };

        for (agent, loading) in &mut status.loading {
            if let Some(result) = loading.resolve(broadcast) {
                status.listings.entry(*agent).or_default().set(result);
                self.rebuild(cx);
                return;
            }
        }
    }
}

// Cases that another tab asks for.
impl CasesPane {
    /// Selects a case, wherever it is.
    pub(super) fn show_case(&mut self, agent: AgentId, id: &str, cx: &mut Context) {
        // The id in an event may stand for several cases. The first of them is shown.
        let queued = cx.state.agents[agent].queue.cases();
        let found = queued
            .iter()
            .find(|case| case.id == id || case.event_case_id == id);

        let Some(case) = found.cloned() else {
            cx.info(format!("{id} is not in the queue. Looking for it…"));
            self.loading_unqueued_case = CaseLoad::start(agent, id, cx);
            return;
        };

        self.list.filter.clear();
        self.other_status = None;

        let row = AgentCase { agent, case };
        self.queue.shelf = match row.snooze(self.notebook.annotations(), &cx.state) {
            Some(_) => Shelf::Snoozed,
            None => Shelf::Awake,
        };
        self.rebuild_and_select(agent, &row.case.id, cx);
    }

    /// Switches to the case's status. The case is listed alone until the others arrive.
    fn show_unqueued_case(&mut self, found: &AgentCase, cx: &mut Context) {
        let AgentCase { agent, case } = found;
        let status = case.status.clone().unwrap_or_default();
        cx.info(format!("{} is {status}", case.label));

        let lists_only_open_cases = cx.state.agents[*agent].case_statuses().len() == 1;
        if lists_only_open_cases && !case.is_open {
            return;
        }

        self.list.filter.clear();
        self.show_status(Some(status), cx);

        if let Some(status) = &mut self.other_status {
            let listing = status.listings.entry(*agent).or_default();
            listing.set(Ok(CaseListing {
                cases: vec![case.clone()],
                ..CaseListing::default()
            }));
        }
        self.rebuild_and_select(*agent, &case.id, cx);
    }

    fn rebuild_and_select(&mut self, agent: AgentId, case_id: &str, cx: &mut Context) {
        self.rebuild(cx);

        let position = self.queue.reveal(agent, case_id);
        self.select(position.unwrap_or(0), cx);
    }
}
