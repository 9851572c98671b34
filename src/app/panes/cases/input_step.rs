//! The dialogs that come before the prompt of a selection or a replacement. They ask which
//! candidate to select, and which file to send.

use serde_json::Value;

use super::{batch::OfferedCandidate, queue::AgentCase, single::PlannedAction, target::CaseTarget};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::{
            line_dialog::LineDialog,
            picker::{Choice, Picker},
        },
        keys::{Action, KeyContext},
        pending::{Loading, Pending},
        state::drafts::ANSWER,
    },
    error::Error,
    files, json,
    model::case::{ActionKind, Candidate, ChosenAction},
    widgets::{Line, table::Column},
    workflows::triage::{ReadReplacement, RecallCandidateKind},
};

const MAX_COLUMN_WIDTH: usize = 24;

/// An action that has been started, and waits for a part of its input.
pub struct InputStep {
    target: CaseTarget,
    awaited: AwaitedInput,
}

/// The reply that an [`InputStep`] waits for.
enum AwaitedInput {
    Candidate {
        picked: Pending<OfferedCandidate>,
        recalling: Loading<Option<String>>,
        /// The kind of the last selection that the agent accepted. Empty if there is none.
        last_kind: String,
    },
    /// The agent does not say which kind the chosen candidate is, so the operator types the kind.
    CandidateKind {
        candidate_id: Value,
        kind: Pending<String>,
    },
    Path(Pending<String>),
    /// The prompt is open already. If the file cannot be read, the path is asked for again.
    FileContent(Loading<ChosenAction>),
}

impl InputStep {
    pub fn pick_candidate(target: CaseTarget, cx: &mut Context) -> Self {
        // A drafted reason was typed for one candidate, so the picker starts on that candidate.
        let draft_key = target.draft_key(ActionKind::Select, &cx.state);
        let drafted = cx.state.drafts.get(&draft_key, ANSWER);

        let picker = candidate_picker(&target)
            .starting_at(|offer| name_in_draft(&offer.candidate) == drafted);

        let awaited = AwaitedInput::Candidate {
            picked: picker.open(cx),
            recalling: cx.query(RecallCandidateKind {
                agent: target.agent,
            }),
            last_kind: String::new(),
        };
        Self { target, awaited }
    }

    /// `read_error` says why the file at the last path could not be read.
    pub fn ask_for_path(target: CaseTarget, read_error: Option<&Error>, cx: &mut Context) -> Self {
        let complete = cx
            .state
            .keymap
            .key(KeyContext::LineDialog, Action::Complete);
        let note = match read_error {
            Some(error) => Line::error(error),
            None => Line::muted(format!(
                "The path of the new file, on this machine. {complete} completes it."
            )),
        };

        let draft_key = target.draft_key(ActionKind::Replace, &cx.state);
        let drafted = cx.state.drafts.get(&draft_key, ANSWER);
        let dialog = LineDialog::new(target.title(ActionKind::Replace), note, drafted)
            .for_path()
            .kept_as(&draft_key, ANSWER);

        Self {
            target,
            awaited: AwaitedInput::Path(dialog.open(cx)),
        }
    }

    /// Goes on if the broadcast is the awaited reply. Returns the step that is waiting afterwards.
    pub fn advance(mut self, broadcast: &Broadcast, cx: &mut Context) -> Option<Self> {
        match &mut self.awaited {
            AwaitedInput::Candidate {
                picked,
                recalling,
                last_kind,
            } => {
                if let Some(Ok(Some(kind))) = recalling.resolve(broadcast) {
                    *last_kind = kind;
                }
                if let Some(offer) = picked.resolve(broadcast) {
                    let target = match self.target.batch {
                        Some(set) => CaseTarget::of_batch(set, &offer.origin),
                        None => self.target,
                    };
                    return Self::on_candidate_picked(target, offer.candidate, last_kind, cx);
                }
            }
            AwaitedInput::CandidateKind { candidate_id, kind } => {
                if let Some(kind) = kind.resolve(broadcast) {
                    let candidate = candidate_id.clone();
                    let action = ChosenAction::Select { kind, candidate };
                    self.target.open_prompt_for(action, cx);
                    return None;
                }
            }
            AwaitedInput::Path(asking) => {
                if let Some(path) = asking.resolve(broadcast) {
                    return Self::read_file(self.target, &path, cx);
                }
            }
            AwaitedInput::FileContent(reading) => match reading.resolve(broadcast) {
                Some(Ok(_)) => return None,
                Some(Err(error)) => return Some(Self::ask_for_path(self.target, Some(&error), cx)),
                None => {}
            },
        }

        Some(self)
    }

    fn on_candidate_picked(
        target: CaseTarget,
        candidate: Candidate,
        last_kind: &str,
        cx: &mut Context,
    ) -> Option<Self> {
        let draft_key = target.draft_key(ActionKind::Select, &cx.state);
        cx.state
            .drafts
            .set(&draft_key, ANSWER, name_in_draft(&candidate));

        let selectable_kinds = target.case.selectable_kinds().unwrap_or_default();
        let kind = match (candidate.kind, selectable_kinds) {
            (Some(kind), _) => kind,
            (None, [only_kind]) => only_kind.clone(),
            (None, _) => return Some(Self::ask_for_kind(target, candidate.id, last_kind, cx)),
        };

        let action = ChosenAction::Select {
            kind,
            candidate: candidate.id,
        };
        target.open_prompt_for(action, cx);

        None
    }

    fn ask_for_kind(
        target: CaseTarget,
        candidate_id: Value,
        last_kind: &str,
        cx: &mut Context,
    ) -> Self {
        let advice = match target.case.selectable_kinds() {
            Some(kinds) if !kinds.is_empty() => format!("Type one of: {}.", kinds.join(", ")),
            _ if !last_kind.is_empty() => "This word worked last time.".to_owned(),
            _ => "Type the agent's word for it, such as \"program\".".to_owned(),
        };
        let note = Line::muted(format!("The agent does not say. {advice}"));
        let kind = LineDialog::new("What kind of candidate is it?", note, last_kind).open(cx);

        Self {
            target,
            awaited: AwaitedInput::CandidateKind { candidate_id, kind },
        }
    }

    /// Starts to read the file, and opens the prompt at once. The keys that the operator presses
    /// meanwhile are then part of the reason, and not shortcuts.
    fn read_file(target: CaseTarget, typed_path: &str, cx: &mut Context) -> Option<Self> {
        let path = files::expand_home(typed_path);
        let reading = cx.query(ReadReplacement { path });

        // The prompt and this step both wait for the same reply.
        let planned = PlannedAction::ReadingFile {
            path: typed_path.to_owned(),
            content: Loading::new(reading.id()?),
        };
        target.clone().open_prompt(planned, cx);

        Some(Self {
            target,
            awaited: AwaitedInput::FileContent(reading),
        })
    }
}

/// For one case, the last column is each candidate's score. For a batch, it is how many of the
/// cases the candidate fits.
fn candidate_picker(target: &CaseTarget) -> Picker<OfferedCandidate> {
    let (offers, last_heading) = match &target.batch {
        Some(set) => (set.candidates(), "fits"),
        None => (candidates_of_one_case(target), "score"),
    };

    let kind_text = |offer: &OfferedCandidate| offer.candidate.kind.clone().unwrap_or_default();
    let id_text = |offer: &OfferedCandidate| json::plain_text(&offer.candidate.id);
    let last_text = |offer: &OfferedCandidate| match &target.batch {
        Some(set) => format!("{} of {}", offer.case_count, set.cases.len()),
        None => offer.candidate.score.clone(),
    };

    let columns = vec![
        Column::fitting("kind", offers.iter().map(kind_text), MAX_COLUMN_WIDTH),
        Column::fitting("id", offers.iter().map(id_text), MAX_COLUMN_WIDTH),
        Column::flexible("candidate"),
        Column::fitting(last_heading, offers.iter().map(last_text), MAX_COLUMN_WIDTH),
    ];
    let choices = offers.iter().map(|offer| Choice {
        cells: vec![
            kind_text(offer),
            id_text(offer),
            offer.candidate.label.clone(),
            last_text(offer),
        ],
        value: offer.clone(),
    });

    Picker::table(target.title(ActionKind::Select), columns, choices.collect())
}

fn candidates_of_one_case(target: &CaseTarget) -> Vec<OfferedCandidate> {
    let offer = |candidate: &Candidate| OfferedCandidate {
        candidate: candidate.clone(),
        origin: AgentCase {
            agent: target.agent,
            case: target.case.clone(),
        },
        case_count: 1,
    };

    target.case.candidates().iter().map(offer).collect()
}

/// The text by which a draft remembers its candidate. It is stored, so it must not change.
fn name_in_draft(candidate: &Candidate) -> String {
    let kind = candidate.kind.as_deref().unwrap_or_default();

    format!("{kind} {}", candidate.id)
}
