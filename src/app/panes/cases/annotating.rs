//! The keys, dialogs and lines for notes and snoozes.

use jiff::Timestamp;

use super::{
    CasesPane,
    notebook::NOTE_PART,
    queue::{AgentCase, Shelf},
};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::line_dialog::LineDialog,
        keys::{Action, KeyContext},
        pending::Pending,
        state::State,
    },
    error::Error,
    model::{
        annotation::{AnnotationChange, Snooze},
        draft::DraftKey,
    },
    text, time,
    widgets::{Line, Role},
    workflows::annotations::{note_from, snooze_end},
};

/// The length of a snooze for which the operator types none.
const USUAL_SNOOZE: &str = "1h";

/// A dialog about cases that were fixed when it opened.
pub struct Asking<T> {
    about: T,
    reply: Pending<String>,
}

impl<T> Asking<T> {
    /// Returns the cases and the typed text, if this broadcast carries the dialog's reply.
    fn resolve(asking: &mut Option<Self>, broadcast: &Broadcast) -> Option<(T, String)> {
        let typed = asking.as_mut()?.reply.resolve(broadcast)?;

        Some((asking.take()?.about, typed))
    }
}

// Notes.
impl CasesPane {
    pub(super) fn edit_note(&mut self, cx: &mut Context) {
        let Some(row) = self.selected().cloned() else {
            return;
        };

        let draft = cx.state.drafts.get(&note_draft(&row, &cx.state), NOTE_PART);
        let text = match row.note(self.notebook.annotations(), &cx.state) {
            Some(note) if draft.is_empty() => note.text.clone(),
            _ => draft.to_owned(),
        };

        let explanation = Line::muted(
            "This note is your own. It is stored on this machine, and no agent or colleague sees \
             it. An empty note is removed.",
        );
        self.ask_for_note(row, explanation, &text, cx);
    }

    fn ask_for_note(&mut self, row: AgentCase, above: Line, text: &str, cx: &mut Context) {
        let agent = cx.state.agents[row.agent].name();
        let title = format!("Your note on {} ({agent})", row.case.label);

        let reply = LineDialog::new(title, above, text)
            .allowing_empty()
            .kept_as(&note_draft(&row, &cx.state), NOTE_PART)
            .open(cx);
        self.asking_note = Some(Asking { about: row, reply });
    }

    fn save_note(&mut self, row: AgentCase, text: &str, cx: &mut Context) {
        let note = match note_from(text, cx.state.now) {
            Ok(note) => note,
            Err(error) => return self.ask_for_note(row, Line::error(&error), text, cx),
        };

        let label = &row.case.label;
        cx.info(match note {
            Some(_) => format!("Your note on {label} stays on this machine"),
            None => format!("You have no note on {label} now"),
        });

        let change = AnnotationChange::Note(row.key(&cx.state), note);
        let draft = note_draft(&row, &cx.state);
        self.notebook.change_from_draft(change, draft, cx);
    }
}

fn note_draft(row: &AgentCase, state: &State) -> DraftKey {
    state.agents[row.agent].draft_key(&row.case.instance_id, &row.case.target(), NOTE_PART)
}

// Snoozes.
impl CasesPane {
    /// Snoozes the marked cases, or else the selected case or group. Among the snoozed, wakes them.
    pub(super) fn snooze_or_wake(&mut self, cx: &mut Context) {
        let cases = if !self.queue.marks.is_empty() {
            self.queue.marks.clone()
        } else if let Some(group) = self.queue.selected_group() {
            self.queue.rows_of(group).to_vec()
        } else {
            self.selected().cloned().into_iter().collect()
        };

        match self.queue.shelf {
            Shelf::Awake => self.ask_for_duration(cases, None, "", cx),
            Shelf::Snoozed => self.wake(&cases, cx),
        }
    }

    /// Switches between the queue and its snoozed cases.
    pub(super) fn switch_shelf(&mut self, cx: &mut Context) {
        self.queue.shelf = match self.queue.shelf {
            Shelf::Awake => Shelf::Snoozed,
            Shelf::Snoozed => Shelf::Awake,
        };

        self.queue.marks.clear();
        self.refilter(cx);
    }

    fn ask_for_duration(
        &mut self,
        cases: Vec<AgentCase>,
        mistake: Option<Error>,
        text: &str,
        cx: &mut Context,
    ) {
        let above = match mistake {
            Some(error) => Line::error(&error),
            None => Line::muted(format!(
                "For how long? Type 30m, 2h or 1d, or nothing for {USUAL_SNOOZE}. A case that \
                 changes comes back at once. A snooze is your own: agents and colleagues still \
                 see the case as open."
            )),
        };

        let reply = LineDialog::new(format!("Snooze {}", named(&cases)), above, text)
            .allowing_empty()
            .open(cx);
        self.asking_duration = Some(Asking {
            about: cases,
            reply,
        });
    }

    fn snooze(&mut self, cases: Vec<AgentCase>, typed: &str, cx: &mut Context) {
        let duration = if typed.is_empty() {
            USUAL_SNOOZE
        } else {
            typed
        };
        let until = match snooze_end(duration, cx.state.now) {
            Ok(until) => until,
            Err(error) => return self.ask_for_duration(cases, Some(error), typed, cx),
        };

        let snoozed_before = self.queue.snoozed_count;
        self.set_snoozes(&cases, Some(until), cx);
        let newly_snoozed = self.queue.snoozed_count.saturating_sub(snoozed_before);

        if newly_snoozed < cases.len() {
            cx.info(format!(
                "Snoozed {newly_snoozed} of {}. A case that has changed or gone is not snoozed",
                cases.len()
            ));
            return;
        }

        let key = cx.state.keymap.key(KeyContext::Cases, Action::ShowSnoozed);
        cx.info(format!(
            "Snoozed {} for {duration}, for you only. {key} lists the snoozed cases",
            named(&cases)
        ));
    }

    fn wake(&mut self, cases: &[AgentCase], cx: &mut Context) {
        self.set_snoozes(cases, None, cx);

        cx.info(format!("Put {} back in the queue", named(cases)));
    }

    fn set_snoozes(&mut self, cases: &[AgentCase], until: Option<Timestamp>, cx: &mut Context) {
        let mut changes = Vec::new();
        for row in cases {
            let snooze = until.map(|until| Snooze::new(&row.case, until));
            changes.push(AnnotationChange::Snooze(row.key(&cx.state), snooze));
        }

        self.notebook.change(changes, cx);
        self.rebuild(cx);
    }

    /// Tells the tab bar how many cases are snoozed, whichever status the tab lists.
    pub(super) fn count_snoozed(&self, state: &mut State) {
        let annotations = self.notebook.annotations();
        let mut count = 0;

        for agent in state.agents.iter() {
            for case in agent.queue.cases() {
                let snooze = annotations.snooze(&agent.connection.address, case, state.now);
                count += usize::from(snooze.is_some());
            }
        }

        state.snoozed_count = count;
    }

    /// Brings back the cases whose snooze has run out.
    fn wake_due_cases(&mut self, cx: &mut Context) {
        let now = cx.state.now;
        if self.queue.next_waking.is_none_or(|waking| now < waking) {
            return;
        }

        let snoozed_before = self.queue.snoozed_count;
        self.on_queue_read(cx);

        let woken = snoozed_before.saturating_sub(self.queue.snoozed_count);
        if woken > 0 && !cx.state.status_line.has_alert() {
            cx.info(format!(
                "Your snooze of {} has ended",
                text::count(woken, "case")
            ));
        }
    }
}

/// The label of one case, or the number of several.
fn named(cases: &[AgentCase]) -> String {
    match cases {
        [only] => only.case.label.clone(),
        _ => text::count(cases.len(), "case"),
    }
}

impl CasesPane {
    pub(super) fn resolve_annotations(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let has_news = self.notebook.on_broadcast(broadcast, cx);
        if has_news && self.is_showing_queue() {
            self.on_queue_read(cx);
        }

        if let Some((row, text)) = Asking::resolve(&mut self.asking_note, broadcast) {
            self.save_note(row, &text, cx);
        }
        if let Some((cases, typed)) = Asking::resolve(&mut self.asking_duration, broadcast) {
            self.snooze(cases, &typed, cx);
        }

        if matches!(broadcast, Broadcast::Tick) {
            self.wake_due_cases(cx);
        }
    }

    /// What the detail says about the case's snooze and note.
    pub(super) fn annotation_lines(&self, row: &AgentCase, state: &State) -> Vec<Line> {
        let annotations = self.notebook.annotations();
        let mut lines = Vec::new();

        if let Some(snooze) = row.snooze(annotations, state) {
            let until = time::date_and_clock(snooze.until, &state.zone);
            let label = Line::new(Role::Key, "Snoozed for you only: ");
            lines.push(label.and(Role::Text, format!("until {until}, or until it changes")));
        }

        let note = row.note(annotations, state);
        if let Some(note) = note {
            lines.push(Line::new(Role::Key, "Your own note: ").and(Role::Text, &note.text));
        }

        let draft = state.drafts.get(&note_draft(row, state), NOTE_PART).trim();
        if !draft.is_empty() && note.is_none_or(|note| note.text != draft) {
            lines.push(Line::new(Role::Warning, "Your unsaved note: ").and(Role::Text, draft));
        }

        lines
    }
}
