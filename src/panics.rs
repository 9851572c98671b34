//! What the program does when one of its threads panics.

use std::{panic, process};

/// What Rust itself exits with after a panic on the main thread.
pub const PANIC_EXIT_CODE: i32 = 101;

/// Makes a panic on any thread end the program, once its message is printed.
///
/// The other threads must not go on as if all were well. A release build does not unwind, so it
/// would otherwise abort, and might leave tokens in a core dump.
pub fn exit_on_panic() {
    let print_panic = panic::take_hook();

    panic::set_hook(Box::new(move |details| {
        print_panic(details);
        process::exit(PANIC_EXIT_CODE);
    }));
}
