//! The Work tab.
