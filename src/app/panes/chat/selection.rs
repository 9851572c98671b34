//! The selected part of a transcript: moving the selection, and folding or copying that part.

use std::ops::Range;

use super::conversation::Conversation;
use crate::{
    cards::Card,
    widgets::{
        Motion,
        markdown::{self, CodeBlock},
    },
    workflows::chat::transcript::{self, Part},
};

impl Conversation {
    pub fn selected_card(&self) -> Option<&Card> {
        self.card_at(self.selected?)
    }

    /// Moves the selection, or scrolls where the motion leads to no other part.
    pub fn move_selection(&mut self, motion: Motion) {
        if motion == Motion::Bottom {
            self.selected = self.last_selectable_part();
            self.viewport.follow_end();
            return;
        }

        match self.part_reached_by(motion) {
            Some(index) => self.select(index),
            None => self.viewport.scroll(motion),
        }
    }

    fn part_reached_by(&self, motion: Motion) -> Option<usize> {
        // A part that is taller than the screen is scrolled through before the selection leaves it.
        if self.viewport.has_more_of_selection(motion) {
            return None;
        }

        let mut parts = self.selectable_parts();
        match (motion, self.selected) {
            (Motion::Up, Some(selected)) => parts.rfind(|index| *index < selected),
            (Motion::Up, None) => parts.next_back(),
            (Motion::Down, Some(selected)) => parts.find(|index| *index > selected),
            (Motion::Down, None) | (Motion::Top, _) => parts.next(),
            _ => None,
        }
    }

    pub fn select_waiting_card_or_last_part(&mut self) {
        let newest_waiting = self.waiting_cards().next();

        match newest_waiting {
            Some(index) => self.select(index),
            None => self.selected = self.last_selectable_part(),
        }
    }

    pub fn has_unselected_waiting_card(&self) -> bool {
        self.waiting_cards()
            .any(|index| Some(index) != self.selected)
    }

    /// Selects the next older card that waits. After the oldest, it starts again with the newest.
    pub fn select_next_waiting_card(&mut self) {
        let is_above_selection =
            |index: &usize| self.selected.is_some_and(|selected| *index < selected);
        let older = self.waiting_cards().find(is_above_selection);
        let newest = self.waiting_cards().next();

        self.selected = older.or(newest).or(self.selected);
        self.viewport.reveal_selection();
    }

    fn select(&mut self, index: usize) {
        self.selected = Some(index);
        self.viewport.reveal_selection();
    }

    /// The indexes of the parts that can be selected.
    fn selectable_parts(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.parts.len()).filter(|index| is_selectable(&self.parts[*index]))
    }

    fn last_selectable_part(&self) -> Option<usize> {
        self.selectable_parts().next_back()
    }

    pub fn is_selection_foldable(&self) -> bool {
        let selected_part = self.selected.and_then(|index| self.parts.get(index));

        selected_part.is_some_and(is_foldable)
    }

    pub fn toggle_selected_fold(&mut self) {
        let Some(index) = self.selected else {
            return;
        };

        if self.unfolded.contains(&index) {
            self.unfolded.remove(&index);
        } else {
            self.unfolded.insert(index);
        }

        self.viewport.reveal_selection();
    }

    /// The text of the selected part. For a piece of Eva's answer, that is the whole answer.
    pub fn text_to_copy(&self) -> Option<String> {
        let index = self.selected?;

        let text = match self.parts.get(index)? {
            Part::Asked { text, .. } | Part::Thinking(text) => text.clone(),
            Part::Call { call, answer } => match answer {
                Some(answer) => answer.text.clone(),
                None => call.input.to_string(),
            },
            Part::Card(card) => {
                let json = serde_json::to_value(&card.body).ok()?;
                format!("{json:#}")
            }
            Part::Text(_) | Part::ReplacesPrevious | Part::Usage(_) | Part::Ended(_) => {
                transcript::answer_text(&self.parts[self.turn_around(index)])
            }
        };

        Some(text)
    }

    /// The index and the text of each piece of the answer in the selected turn.
    fn selected_answer(&self) -> Vec<(usize, &str)> {
        let Some(selected) = self.selected else {
            return Vec::new();
        };

        self.turn_around(selected)
            .filter_map(|index| Some((index, self.parts[index].as_text()?)))
            .collect()
    }

    pub fn has_selected_answer(&self) -> bool {
        !self.selected_answer().is_empty()
    }

    /// Whether the selected answer has a fence. This is cheap enough to ask for every frame.
    pub fn has_selected_code(&self) -> bool {
        let has_fence = |text: &str| text.contains("```") || text.contains("~~~");

        self.selected_answer()
            .iter()
            .any(|(_, text)| has_fence(text))
    }

    pub fn selected_code_blocks(&self) -> Vec<CodeBlock> {
        let pieces = self.selected_answer().into_iter();

        pieces
            .flat_map(|(_, text)| markdown::code_blocks(text))
            .collect()
    }

    /// Switches the answer in the selected turn between its rendered form and its raw text.
    pub fn toggle_raw_answer(&mut self) {
        let pieces: Vec<usize> = self
            .selected_answer()
            .iter()
            .map(|(index, _)| *index)
            .collect();
        let is_raw = pieces.iter().any(|index| self.unfolded.contains(index));

        if is_raw {
            self.unfolded.retain(|index| !pieces.contains(index));
        } else {
            self.unfolded.extend(pieces);
        }
        self.viewport.reveal_selection();
    }

    /// The indexes of the parts of the turn that contains this part.
    fn turn_around(&self, index: usize) -> Range<usize> {
        let (up_to_index, after) = self.parts.split_at(self.parts.len().min(index + 1));

        let start = up_to_index.iter().rposition(Part::starts_turn).unwrap_or(0);
        let later_parts = after
            .iter()
            .position(Part::starts_turn)
            .unwrap_or(after.len());

        start..up_to_index.len() + later_parts
    }
}

/// Tool calls and reasoning take one row until the operator unfolds them.
pub fn is_foldable(part: &Part) -> bool {
    matches!(part, Part::Call { .. } | Part::Thinking(_))
}

fn is_selectable(part: &Part) -> bool {
    match part {
        Part::ReplacesPrevious | Part::Usage(_) | Part::Ended(_) => false,
        Part::Text(text) => !text.trim().is_empty(),
        _ => true,
    }
}
