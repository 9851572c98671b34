//! Separates the reasoning that some models write in `<think>` tags at the start of their text.

use std::mem;

pub const OPENING_TAG: &str = "<think>";
pub const CLOSING_TAG: &str = "</think>";

/// Splits a text that arrives in pieces, which may be cut in the middle of a tag.
#[derive(Default)]
pub struct ThinkSplitter {
    stage: Stage,
    /// Text that may still turn out to be part of a tag.
    held: String,
}

/// How far the text has come.
#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Start,
    Reasoning,
    /// The tag has closed, and only white space has followed it.
    AfterReasoning,
    Answer,
}

/// The reasoning and the answer that a piece has added. Either may be empty.
#[derive(Debug, Default, PartialEq)]
pub struct Split {
    pub reasoning: String,
    pub answer: String,
}

impl ThinkSplitter {
    pub fn push(&mut self, piece: &str) -> Split {
        let mut split = Split::default();
        self.held += piece;

        if self.stage == Stage::Start {
            self.look_for_opening_tag();
        }
        if self.stage == Stage::Reasoning {
            split.reasoning = self.take_reasoning();
        }
        if self.stage == Stage::AfterReasoning {
            self.held = self.held.trim_start().to_owned();
            if !self.held.is_empty() {
                self.stage = Stage::Answer;
            }
        }
        if self.stage == Stage::Answer {
            split.answer = mem::take(&mut self.held);
        }

        split
    }

    /// Releases what was held back, because the text has ended.
    pub fn finish(&mut self) -> Split {
        let mut split = Split::default();
        let held = mem::take(&mut self.held);

        match self.stage {
            Stage::Reasoning => split.reasoning = held,
            _ => split.answer = held,
        }
        split
    }

    fn look_for_opening_tag(&mut self) {
        const MOST_LEADING_BYTES: usize = 256;
        let start = self.held.trim_start();

        if let Some(rest) = start.strip_prefix(OPENING_TAG) {
            self.held = rest.to_owned();
            self.stage = Stage::Reasoning;
        } else if !OPENING_TAG.starts_with(start) || self.held.len() > MOST_LEADING_BYTES {
            self.stage = Stage::Answer;
        }
    }

    fn take_reasoning(&mut self) -> String {
        if let Some((reasoning, rest)) = self.held.split_once(CLOSING_TAG) {
            let reasoning = reasoning.to_owned();
            self.held = rest.to_owned();
            self.stage = Stage::AfterReasoning;

            return reasoning;
        }

        let certain_length = match self.held.rfind('<') {
            Some(start) if CLOSING_TAG.starts_with(&self.held[start..]) => start,
            _ => self.held.len(),
        };
        self.held.drain(..certain_length).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks the text with pieces of every length.
    #[track_caller]
    fn assert_splits(text: &str, reasoning: &str, answer: &str) {
        let characters: Vec<char> = text.chars().collect();

        for length in 1..=characters.len() {
            let mut splitter = ThinkSplitter::default();
            let mut splits = Vec::new();
            for piece in characters.chunks(length) {
                splits.push(splitter.push(&String::from_iter(piece)));
            }
            splits.push(splitter.finish());

            let all_reasoning: String = splits.iter().map(|split| &*split.reasoning).collect();
            let all_answer: String = splits.iter().map(|split| &*split.answer).collect();
            assert_eq!(all_reasoning, reasoning);
            assert_eq!(all_answer, answer);
        }
    }

    #[test]
    fn leading_tags_hold_reasoning_wherever_the_text_is_cut() {
        assert_splits("\n<think>я < 2</think>\n\nДа, 1", "я < 2", "Да, 1");
    }

    #[test]
    fn later_tags_are_part_of_the_answer() {
        assert_splits("Use <think>x</think>", "", "Use <think>x</think>");
    }

    #[test]
    fn text_that_only_starts_like_a_tag_is_kept() {
        assert_splits("<thin", "", "<thin");
    }

    #[test]
    fn a_tag_that_never_closes_leaves_no_answer() {
        assert_splits("<think>hm</thi", "hm</thi", "");
    }
}
