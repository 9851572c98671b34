//! Lets the operator choose two of a task's submissions, and opens their comparison.

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::{picker::Picker, viewer::Viewer},
        pending::Pending,
    },
    clients::hall::{HallTask, Submission},
    json,
    workflows::hall::comparison::CompareSubmissions,
};

/// The choice of two submissions. Each is known by its position in `submissions`.
#[derive(Default)]
pub struct SubmissionPicker {
    /// The submissions as they were when the choice began, oldest first.
    submissions: Vec<Submission>,
    first_choice: Pending<usize>,
    /// Both positions, once the operator has chosen the second.
    both_choices: Pending<[usize; 2]>,
}

impl SubmissionPicker {
    pub fn open(&mut self, task: &HallTask, cx: &mut Context) {
        // The current submission is the newest, wherever the hall lists it.
        self.submissions = task.submissions.clone();
        self.submissions
            .sort_by_key(|submission| Some(submission) == task.current_submission());

        if self.submissions.len() == 2 {
            self.compare([0, 1], cx);
        } else {
            self.first_choice = Picker::new("Compare which submission?", self.choices()).open(cx);
        }
    }

    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(first) = self.first_choice.resolve(broadcast) {
            let others = self
                .choices()
                .filter(|(_, second)| *second != first)
                .map(|(label, second)| (label, [first, second]));
            let picker = Picker::new("Compare it with which?", others);

            self.both_choices = picker.starting_at(|[_, second]| *second < first).open(cx);
        }

        if let Some(positions) = self.both_choices.resolve(broadcast) {
            self.compare(positions, cx);
        }
    }

    /// Each submission's label and position, newest first.
    fn choices(&self) -> impl Iterator<Item = (String, usize)> {
        let newest_first = self.submissions.iter().enumerate().rev();

        newest_first.map(|(position, submission)| {
            let id = json::plain_text(&submission.id);

            (format!("{id}: {}", submission.summary), position)
        })
    }

    fn compare(&self, mut positions: [usize; 2], cx: &mut Context) {
        positions.sort_unstable();

        let submissions = positions.map(|position| self.submissions.get(position).cloned());
        let [Some(older), Some(newer)] = submissions else {
            return;
        };

        let comparison = CompareSubmissions { older, newer };
        Viewer::open_file("Comparison".to_owned(), comparison, "", cx);
    }
}
