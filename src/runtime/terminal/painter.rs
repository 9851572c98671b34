//! Turns the app's state into the bytes that change the last frame into this one.
//!
//! ratatui's `Terminal` is not used: it asks the terminal for the cursor, and can panic on a dead one.

use std::io;

use crossterm::{
    cursor::{Hide, MoveTo, Show},
    queue,
    terminal::{BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate},
};
use ratatui::{
    backend::{Backend, CrosstermBackend},
    buffer::Buffer,
    layout::{Position, Rect},
};

use crate::{
    app::App,
    widgets::{Canvas, Theme, ascii},
};

pub struct Painter {
    theme: Theme,
    is_ascii: bool,
    /// What the terminal shows, unless that is not known.
    shown: Option<(Buffer, Option<Position>)>,
}

impl Painter {
    pub fn new(theme: Theme, is_ascii: bool) -> Self {
        Self {
            theme,
            is_ascii,
            shown: None,
        }
    }

    pub fn forget(&mut self) {
        self.shown = None;
    }

    /// Appends nothing if nothing has changed. Returns the frame's number.
    pub fn paint(
        &mut self,
        app: &mut App,
        (columns, rows): (u16, u16),
        bytes: &mut Vec<u8>,
    ) -> io::Result<u64> {
        let area = Rect::new(0, 0, columns.min(1000), rows.min(500));
        let mut buffer = Buffer::empty(area);
        let mut canvas = Canvas::new(&mut buffer, &self.theme);
        let frame = app.draw(&mut canvas, area);
        let cursor = canvas.cursor;
        if self.is_ascii {
            ascii::simplify(&mut buffer);
        }
        let known = self.shown.take().filter(|(old, _)| old.area == area);
        let is_known = known.is_some();
        let (old, old_cursor) = known.unwrap_or_else(|| (Buffer::empty(area), None));
        let changes = old.diff(&buffer);
        if !is_known || !changes.is_empty() || cursor != old_cursor {
            queue!(bytes, BeginSynchronizedUpdate, Hide)?;
            if !is_known {
                queue!(bytes, Clear(ClearType::All))?;
            }
            CrosstermBackend::new(&mut *bytes).draw(changes.into_iter())?;
            if let Some(Position { x, y }) = cursor {
                queue!(bytes, MoveTo(x, y), Show)?;
            }
            queue!(bytes, EndSynchronizedUpdate)?;
        }
        self.shown = Some((buffer, cursor));
        Ok(frame)
    }
}
