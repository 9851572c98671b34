//! The Views tab.
