//! The one notice at the foot of the screen, and how long it stays.

use jiff::Timestamp;

use crate::{time, widgets::Line};

/// How long it takes to read a notice.
pub const READING_TIME_MS: i64 = 5000;

/// Decides when a notice disappears.
#[derive(Clone, Copy, PartialEq)]
pub enum NoticeLevel {
    /// Disappears at the next key, or by itself.
    Info,
    /// Answers something that the operator did. It stays until the next key.
    Response,
    /// May have come while the operator was typing. A key removes it only once there has been time
    /// to read it.
    Alert,
}

/// A line of text for the operator.
pub struct Notice {
    pub line: Line,
    level: NoticeLevel,
    shown_at: Timestamp,
}

impl Notice {
    fn has_been_read(&self, now: Timestamp) -> bool {
        time::millis_between(self.shown_at, now) > READING_TIME_MS
    }
}

/// Holds the newest notice, if it has not disappeared yet.
#[derive(Default)]
pub struct StatusLine {
    notice: Option<Notice>,
    /// Asks for a second press of a key. It covers the notice, so that no success hides it.
    question: Option<Notice>,
}

impl StatusLine {
    pub fn notice(&self) -> Option<&Notice> {
        self.question.as_ref().or(self.notice.as_ref())
    }

    pub fn has_alert(&self) -> bool {
        self.level() == Some(NoticeLevel::Alert)
    }

    pub fn show(&mut self, line: Line, level: NoticeLevel, now: Timestamp) {
        // A failure may change the operator's answer.
        if level == NoticeLevel::Alert {
            self.question = None;
        }

        self.notice = Some(Notice {
            line,
            level,
            shown_at: now,
        });
    }

    /// Shows a request to press a key again, until the next key or until it has been read.
    pub fn ask(&mut self, text: String, now: Timestamp) {
        self.question = Some(Notice {
            line: Line::plain(text),
            level: NoticeLevel::Info,
            shown_at: now,
        });
    }

    pub fn on_key(&mut self, now: Timestamp) {
        self.question = None;
        self.notice
            .take_if(|notice| notice.level != NoticeLevel::Alert || notice.has_been_read(now));
    }

    pub fn on_tick(&mut self, now: Timestamp) {
        // The time to read a notice begins when no question covers it.
        if let Some(question) = &self.question {
            if question.has_been_read(now) {
                self.question = None;
            }
            if let Some(notice) = &mut self.notice {
                notice.shown_at = now;
            }
        }

        self.notice
            .take_if(|notice| notice.level == NoticeLevel::Info && notice.has_been_read(now));
    }

    fn level(&self) -> Option<NoticeLevel> {
        self.notice.as_ref().map(|notice| notice.level)
    }
}
