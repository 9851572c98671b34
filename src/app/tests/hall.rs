//! The Hall tab.
