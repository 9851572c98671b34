//! The parts that every screen is made of. None of them knows what it is showing.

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
    canvas::{Canvas, ClickTarget, cells, dialog_width, split_bottom, split_left, split_top, wrap},
    key::Key,
    line::Line,
    scroll::{Motion, Scroll},
    text_field::{SIZE_LIMIT as FIELD_LIMIT, TextField},
    theme::{Role, Theme},
};
