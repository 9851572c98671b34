//! The dialogs that any tab may open.

pub mod approvals;
pub mod connect;
pub mod doctor;
pub mod form;
pub mod handover;
pub mod help;
pub mod line_dialog;
pub mod outbox;
pub mod palette;
pub mod picker;
pub mod run_action;
pub mod viewer;
pub mod write_prompt;
