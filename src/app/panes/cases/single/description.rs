//! What the prompt shows about one action on one case.

use super::{PlannedAction, SingleIntent};
use crate::{
    app::{
        panes::cases::{
            action_lines,
            changes::{difference_lines, has_changed},
            follow_up,
        },
        state::State,
    },
    form::Form,
    model::case::{ActionKind, ChosenAction},
    text,
    widgets::{Line, Role, document},
};

const TITLE_WIDTH: usize = 200;

impl SingleIntent {
    pub(super) fn description_lines(&self, state: &State) -> Vec<Line> {
        let mut lines = self.fact_lines(state);

        if let Some(text) = self.lost_selection_warning() {
            lines.push(warning(&text));
        }
        lines.extend(self.caution_lines());
        lines.extend(self.input_lines());

        if self.leaves_corrections_unsent(state) {
            lines.push(warning(
                "You have corrections to this case that are not sent, and this does not send them.",
            ));
        }
        lines.extend(self.change_lines(state));

        lines
    }

    /// What is written where, and by whom.
    fn fact_lines(&self, state: &State) -> Vec<Line> {
        let case = &self.target.case;
        let agent = &state.agents[self.target.agent];
        let title = text::clip(&case.title, TITLE_WIDTH);

        let mut facts = vec![
            ("agent", agent.full_name(&case.instance_id)),
            ("case", format!("{} · {title}", case.label)),
            ("version", case.version_text()),
            ("actor", state.config.actor.clone()),
        ];

        match &self.planned {
            PlannedAction::Ready(ChosenAction::Replace { name, bytes }) => {
                let size = text::size(bytes.len() as u64);
                facts.push(("file", format!("{name} · {size}")));
            }
            PlannedAction::ReadingFile { path, .. } => {
                facts.push(("file", format!("reading {path}…")));
            }
            _ => {}
        }
        if let Ok(action) = self.planned.chosen_action(&self.target) {
            facts.extend(action_lines::candidate_fact(&action, case));
        }
        if let Some(done) = &self.first_step {
            facts.push(("done", done.clone()));
        }

        document::labelled(facts)
    }

    fn lost_selection_warning(&self) -> Option<String> {
        let target = &self.target;
        let gone = target.lost_selection.as_ref()?;

        let about_new_question = follow_up::new_question_warning(gone, target.agent, &target.case);
        let about_other_case = || {
            format!(
                "{}, which you had selected, has left the queue. This is {}.",
                gone.case.label, target.case.label
            )
        };

        Some(about_new_question.unwrap_or_else(about_other_case))
    }

    /// The warnings that come with the case.
    fn caution_lines(&self) -> Vec<Line> {
        let case = &self.target.case;
        let mut lines = Vec::new();

        if let Some(text) = &case.detail.warning {
            lines.push(warning(&format!("{text}.")));
        }
        if let Some(action) = case.action(self.planned.kind())
            && let Some(caution) = action.caution
        {
            lines.push(warning(&format!("{caution}.")));
        }

        lines
    }

    /// What the operator has given for the action: an answer, decisions or corrections.
    fn input_lines(&self) -> Vec<Line> {
        match &self.planned {
            PlannedAction::Ready(action) => action_lines::of(action, &self.target.case),
            PlannedAction::FormAnswer { masked, .. } => action_lines::of_form_answer(masked),
            PlannedAction::Repeated(decision) => {
                match (
                    &decision.masked_answer,
                    self.planned.chosen_action(&self.target),
                ) {
                    (Some(masked), _) => action_lines::of_form_answer(masked),
                    (None, Ok(action)) => action_lines::of(&action, &self.target.case),
                    (None, Err(_)) => Vec::new(),
                }
            }
            PlannedAction::Correction(form) => correction_lines(form),
            PlannedAction::ReadingFile { .. } => Vec::new(),
        }
    }

    fn leaves_corrections_unsent(&self, state: &State) -> bool {
        let corrections_key = self.target.draft_key(ActionKind::Correct, state);

        self.planned.kind() != ActionKind::Correct && state.drafts.has_edits(&corrections_key)
    }

    /// How the case has changed since the operator read it.
    fn change_lines(&self, state: &State) -> Vec<Line> {
        let target = &self.target;

        // While this console's write is on its way, a newer version most likely comes from it.
        let newest = if state.outbox.is_sending(target.agent, &target.case.target()) {
            &target.case
        } else {
            self.latest(state)
                .or(self.case_after_attempt.as_ref())
                .unwrap_or(&target.case)
        };
        if !has_changed(&target.as_read, newest) {
            return Vec::new();
        }

        let heading = format!("{} has changed since you read it:", target.case.label);
        let mut lines = vec![warning(&heading)];
        lines.extend(difference_lines(&target.as_read, newest));

        lines
    }
}

fn correction_lines(form: &Form) -> Vec<Line> {
    let mut lines = Vec::new();

    for clash in form.clashes().iter() {
        let text = format!(
            "Someone else changed {} too. Yours replaces theirs.",
            clash.path
        );
        lines.push(warning(&text));
    }

    lines.push(Line::new(Role::Title, "Your changes:"));
    lines.extend(document::changes(&form.masked_changes()));

    lines
}

fn warning(text: &str) -> Line {
    Line::new(Role::Warning, format!("! {text}"))
}
