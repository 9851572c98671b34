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

/// Holds the newest notice, if it has not disappeared yet.
#[derive(Default)]
pub struct StatusLine {
    notice: Option<Notice>,
}

impl StatusLine {
    pub fn notice(&self) -> Option<&Notice> {
        self.notice.as_ref()
    }

    pub fn has_alert(&self) -> bool {
        self.level() == Some(NoticeLevel::Alert)
    }

    pub fn show(&mut self, line: Line, level: NoticeLevel, now: Timestamp) {
        self.notice = Some(Notice {
            line,
            level,
            shown_at: now,
        });
    }

    pub fn on_key(&mut self, now: Timestamp) {
        if !self.has_alert() || self.has_had_reading_time(now) {
            self.notice = None;
        }
    }

    pub fn on_tick(&mut self, now: Timestamp) {
        if self.level() == Some(NoticeLevel::Info) && self.has_had_reading_time(now) {
            self.notice = None;
        }
    }

    fn level(&self) -> Option<NoticeLevel> {
        self.notice().map(|notice| notice.level)
    }

    fn has_had_reading_time(&self, now: Timestamp) -> bool {
        self.notice()
            .is_some_and(|notice| time::millis_between(notice.shown_at, now) > READING_TIME_MS)
    }
}
