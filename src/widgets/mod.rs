//! The building blocks of every screen. None of them knows about agents, cases or writes.

mod area;
pub mod ascii;
mod canvas;
pub mod document;
mod key;
mod line;
pub mod markdown;
mod scroll;
pub mod table;
mod text_field;
mod theme;

pub use self::{
    area::{saturating_u16, split_bottom, split_left, split_top},
    canvas::{Canvas, ClickTarget, FRAME_COLUMNS, FRAME_ROWS, content_width, dialog_width},
    key::Key,
    line::{Line, wrap},
    scroll::{Motion, Scroll},
    text_field::{MAX_FIELD_BYTES, TextField},
    theme::{Role, Theme},
};
