//! The exit codes that the program promises to scripts.

pub const SUCCESS: i32 = 0;
pub const FAILURE: i32 = 1;
/// The command line or the config is wrong.
pub const USAGE_ERROR: i32 = 2;
/// The target of a write is no longer at the expected version.
pub const CONFLICT: i32 = 3;
/// The server refused the token.
pub const UNAUTHORIZED: i32 = 4;
/// A write was sent, and it is not known whether the server applied it.
pub const UNKNOWN_OUTCOME: i32 = 5;
