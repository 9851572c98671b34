//! Draws the app, and produces the bytes that change the last frame into the new one.
//!
//! ratatui's `Terminal` is not used: it asks the terminal where the cursor is, and can panic if the
//! terminal has closed.

use std::io;

use crossterm::{
    cursor::{Hide, MoveTo, Show},
    queue,
    terminal::{BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate},
};
use ratatui::{
    backend::{Backend, CrosstermBackend},
    buffer::{Buffer, Cell},
    layout::{Position, Rect},
};

use super::TerminalSize;
use crate::{
    app::App,
    widgets::{Canvas, Theme, ascii},
};

/// These bound the memory of a frame, whatever size the terminal reports.
const MOST_COLUMNS: u16 = 1000;
const MOST_ROWS: u16 = 500;

/// The content of the screen.
struct Frame {
    buffer: Buffer,
    /// `None` if the cursor is hidden.
    cursor: Option<Position>,
}

/// Remembers what the terminal shows, so that only the cells that change are sent.
pub struct Painter {
    theme: Theme,
    is_ascii: bool,
    /// `None` if it is not known what the terminal shows.
    shown: Option<Frame>,
}

impl Painter {
    pub fn new(theme: Theme, is_ascii: bool) -> Self {
        Self {
            theme,
            is_ascii,
            shown: None,
        }
    }

    /// Makes the next frame clear the screen and paint all of it.
    pub fn forget_screen(&mut self) {
        self.shown = None;
    }

    /// Appends the frame's bytes, or none if nothing has changed. Returns the frame's number.
    pub fn paint(
        &mut self,
        app: &mut App,
        size: TerminalSize,
        bytes: &mut Vec<u8>,
    ) -> io::Result<u64> {
        let columns = size.columns.min(MOST_COLUMNS);
        let rows = size.rows.min(MOST_ROWS);
        let area = Rect::new(0, 0, columns, rows);

        let mut buffer = Buffer::empty(area);
        let mut canvas = Canvas::new(&mut buffer, &self.theme);
        let frame_number = app.draw(&mut canvas, area);
        let cursor = canvas.cursor;

        if self.is_ascii {
            ascii::simplify(&mut buffer);
        }

        let frame = Frame { buffer, cursor };
        match &self.shown {
            Some(shown) if shown.buffer.area == area => write_difference(shown, &frame, bytes)?,
            _ => write_whole(&frame, bytes)?,
        }
        self.shown = Some(frame);

        Ok(frame_number)
    }
}

fn write_whole(frame: &Frame, bytes: &mut Vec<u8>) -> io::Result<()> {
    let blank = Buffer::empty(frame.buffer.area);

    queue!(bytes, BeginSynchronizedUpdate, Hide, Clear(ClearType::All))?;
    write_cells(blank.diff(&frame.buffer), frame.cursor, bytes)?;
    queue!(bytes, EndSynchronizedUpdate)
}

fn write_difference(old: &Frame, new: &Frame, bytes: &mut Vec<u8>) -> io::Result<()> {
    let changed_cells = old.buffer.diff(&new.buffer);
    if changed_cells.is_empty() && new.cursor == old.cursor {
        return Ok(());
    }

    queue!(bytes, BeginSynchronizedUpdate, Hide)?;
    write_cells(changed_cells, new.cursor, bytes)?;
    queue!(bytes, EndSynchronizedUpdate)
}

/// Writes each cell at its column and row, and then shows the cursor if there is one.
fn write_cells(
    cells: Vec<(u16, u16, &Cell)>,
    cursor: Option<Position>,
    bytes: &mut Vec<u8>,
) -> io::Result<()> {
    CrosstermBackend::new(&mut *bytes).draw(cells.into_iter())?;

    if let Some(Position { x, y }) = cursor {
        queue!(bytes, MoveTo(x, y), Show)?;
    }

    Ok(())
}
