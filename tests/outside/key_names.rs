//! Turns keys as a test writes them, such as `"rchecked<Enter>"`, into a terminal's bytes.

/// Each key's name, and what a terminal sends for that key. Add a row when a test needs another.
const SEQUENCES: [(&str, &str); 11] = [
    ("<Enter>", "\r"),
    ("<Esc>", "\x1b"),
    ("<Backspace>", "\x7f"),
    ("<Up>", "\x1b[A"),
    ("<Ctrl-G>", "\x07"),
    ("<Ctrl-S>", "\x13"),
    ("<Ctrl-U>", "\x15"),
    ("<Ctrl-Z>", "\x1a"),
    ("<Alt-3>", "\x1b3"),
    ("<Alt-7>", "\x1b7"),
    ("<Alt-c>", "\x1bc"),
];

/// Anything in the script that is not a name from the table stands for itself.
pub fn to_bytes(script: &str) -> Vec<u8> {
    assert!(
        !script.contains(char::is_control),
        "write the control keys in {script:?} by their names"
    );

    let mut text = script.to_owned();
    for (name, sequence) in SEQUENCES {
        text = text.replace(name, sequence);
    }

    text.into_bytes()
}
