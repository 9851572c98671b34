//! The dialogs that any tab may open.

pub mod approvals;
pub mod connect;
pub mod form;
pub mod help;
pub mod offer;
pub mod outbox;
pub mod palette;
pub mod picker;
pub mod prompt;
pub mod question;
pub mod viewer;
