//! Prepares text for a terminal: making it safe, measuring it, and fitting it into a width.
//!
//! Everything that is shown on the screen or printed passes through `safe`.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

const KILOBYTE: u64 = 1024;
const MEGABYTE: u64 = 1024 * KILOBYTE;
const PROGRESS_BAR_CELLS: usize = 20;
const ESCAPE: char = '\x1b';

/// Whether a character could control the terminal, or reorder or break the text around it.
fn is_unsafe(c: char) -> bool {
    match c {
        // The marks that set the direction of writing.
        '\u{61c}' | '\u{200e}' | '\u{200f}' => true,
        // The line and paragraph separators, and the directional embeddings and overrides.
        '\u{2028}'..='\u{202e}' => true,
        // The directional isolates.
        '\u{2066}'..='\u{2069}' => true,
        _ => c.is_control(),
    }
}

/// Whether the UTF-8 encoding of some unsafe character starts with this byte.
fn may_start_unsafe_character(byte: u8) -> bool {
    (byte < 0x20) | matches!(byte, 0x7f | 0xc2 | 0xd8 | 0xe2)
}

/// The text without the codes that programs use to colour their output.
///
/// Those are the codes for a colour or a style, and the ones that are sent along with them: to
/// erase the line, to hide or show the cursor, to reset the character set, and to make a link. Any
/// other code stays, so that no words can be hidden inside one.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    static COLOUR_CODE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let style = r"\[[0-9;:]*[mK]|\[\?25[hl]|\(B";
        let link = r"\]8;[[:graph:]]*(\x07|\x1b\\)";

        Regex::new(&format!(r"\x1b({style}|{link})")).ok()
    });

    if !text.contains(ESCAPE) {
        return Cow::Borrowed(text);
    }

    match COLOUR_CODE.as_ref() {
        Some(regex) => regex.replace_all(text, ""),
        None => Cow::Borrowed(text),
    }
}

/// Like [`without_colours`], for a string that is owned. One with no colours is not copied.
pub fn remove_colours(text: String) -> String {
    match without_colours(&text) {
        Cow::Borrowed(_) => text,
        Cow::Owned(plain) => plain,
    }
}

/// The text as one line that cannot control a terminal.
///
/// Colour codes are removed. Any other unsafe character is replaced with one harmless character.
pub fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }

    let text = without_colours(text);
    let harmless = |c| match c {
        '\t' => ' ',
        '\n' | '\r' => '↵',
        _ if is_unsafe(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    Cow::Owned(text.chars().map(harmless).collect())
}

/// The same JSON on one line, with each unsafe character written as an escape.
pub fn safe_json(json: &str) -> Cow<'_, str> {
    // Unlike `any`, a fold has no early exit, so the compiler can check many bytes at once. That
    // matters in a flood of events.
    let may_be_unsafe = json.bytes().fold(false, |found, byte| {
        found | may_start_unsafe_character(byte)
    });
    if !may_be_unsafe {
        return Cow::Borrowed(json);
    }

    let mut line = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\n' | '\r' | '\t' => line.push(' '),
            _ if is_unsafe(c) => line.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => line.push(c),
        }
    }
    Cow::Owned(line)
}

pub fn unix_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Trims the newlines around a secret of one line that was pasted or piped in.
///
/// A secret of several lines, such as a private key, keeps all of its newlines.
pub fn trim_secret(input: &str) -> &str {
    let trimmed = input.trim_matches(['\r', '\n']);
    let has_several_lines = trimmed.contains('\n');

    if has_several_lines { input } else { trimmed }
}

/// Hides the password in each URL of the form `scheme://user:password@host`.
pub fn without_passwords(text: &str) -> Cow<'_, str> {
    static USER_AND_PASSWORD: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(://[^/\s:@"]*):[^/\s"]+@"#).ok());

    match USER_AND_PASSWORD.as_ref() {
        Some(regex) => regex.replace_all(text, "$1:********@"),
        None => Cow::Borrowed(text),
    }
}

/// The number of terminal cells that the text takes when it is shown.
pub fn width(text: &str) -> usize {
    safe(text).width()
}

/// The longest prefix of `text`, in whole graphemes, that fits in `cells`.
pub fn prefix_that_fits(text: &str, cells: usize) -> &str {
    let mut used_cells = 0;

    for (offset, grapheme) in text.grapheme_indices(true) {
        used_cells += width(grapheme);
        if used_cells > cells {
            return &text[..offset];
        }
    }
    text
}

/// Shortens the text to at most `cells`. A shortened text ends in an ellipsis.
///
/// Colour codes are removed first, so that they take no room and none is cut in two.
pub fn clip(text: &str, cells: usize) -> Cow<'_, str> {
    match without_colours(text) {
        Cow::Borrowed(plain) => clip_plain(plain, cells),
        Cow::Owned(plain) => Cow::Owned(clip_plain(&plain, cells).into_owned()),
    }
}

fn clip_plain(text: &str, cells: usize) -> Cow<'_, str> {
    let fits = prefix_that_fits(text, cells).len() == text.len();
    if fits {
        return Cow::Borrowed(text);
    }
    if cells == 0 {
        return Cow::Owned(String::new());
    }

    let prefix = prefix_that_fits(text, cells - 1);
    Cow::Owned(format!("{prefix}…"))
}

/// Makes the text exactly `cells` wide, by clipping it or by adding spaces.
pub fn pad(text: &str, cells: usize) -> String {
    let clipped = clip(text, cells);
    let padding = " ".repeat(cells.saturating_sub(width(&clipped)));
    format!("{clipped}{padding}")
}

/// Splits one line into rows of at most `cells`, after a space where possible.
///
/// Returns the byte range of each row. Together the ranges cover the whole line.
pub fn wrap(line: &str, cells: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut start = 0;

    loop {
        let end = start + first_row_length(&line[start..], cells);
        rows.push(start..end);
        if end == line.len() {
            return rows;
        }
        start = end;
    }
}

/// The number of bytes of `text` that go in its first row.
fn first_row_length(text: &str, cells: usize) -> usize {
    let prefix = prefix_that_fits(text, cells);
    if prefix.len() == text.len() {
        return text.len();
    }

    // A grapheme that is wider than a row still gets a row, or wrapping would never end.
    if prefix.is_empty() {
        return text.graphemes(true).next().map_or(0, str::len);
    }

    // Breaking at a space in the first third would leave most of the row empty.
    match prefix.rfind(' ') {
        Some(space) if space > prefix.len() / 3 => space + 1,
        _ => prefix.len(),
    }
}

/// A number with its noun, such as "1 case" or "2 cases".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let plural_ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural_ending}")
}

/// A size such as "512 B", "3 KB" or "1.5 MB", rounded down.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..KILOBYTE => format!("{bytes} B"),
        KILOBYTE..MEGABYTE => format!("{} KB", bytes / KILOBYTE),
        _ => {
            let tenths = bytes.saturating_mul(10) / MEGABYTE;
            format!("{} MB", tenths as f64 / 10.0)
        }
    }
}

/// A progress bar for a transfer. If the total size is unknown, the size so far is shown instead.
pub fn progress(done_bytes: u64, total_bytes: Option<u64>) -> String {
    let Some(total_bytes) = total_bytes else {
        return format!("{} so far", size(done_bytes));
    };

    let percent = (done_bytes * 100 / total_bytes.max(1)).min(100);
    format!("{} of {}", percent_bar(percent as usize), size(total_bytes))
}

/// A bar and a percentage, for a fraction from 0 to 1.
pub fn progress_bar(fraction: f64) -> String {
    percent_bar((fraction.clamp(0.0, 1.0) * 100.0) as usize)
}

fn percent_bar(percent: usize) -> String {
    let filled = "█".repeat(percent * PROGRESS_BAR_CELLS / 100);

    format!("[{filled:░<PROGRESS_BAR_CELLS$}] {percent}%")
}

/// Quotes the text, if necessary, so that a POSIX shell reads it as one word.
pub fn shell_word(text: &str) -> String {
    let is_harmless = |c: char| c.is_alphanumeric() || "/._-@:=+,".contains(c);

    if !text.is_empty() && text.chars().all(is_harmless) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// The 32-bit FNV-1a hash of the text.
///
/// Unlike the standard library's hash, it is the same in every release, so it can be stored.
pub fn digest(text: &str) -> u32 {
    const OFFSET_BASIS: u32 = 0x811c_9dc5;
    const PRIME: u32 = 0x0100_0193;

    let mut hash = OFFSET_BASIS;
    for byte in text.bytes() {
        hash = (hash ^ u32::from(byte)).wrapping_mul(PRIME);
    }
    hash
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    const MIXED_WIDTH_LINE: &str = "два слова 汉字汉字 x";

    fn wrapped_rows(line: &str, cells: usize) -> Vec<&str> {
        let ranges = wrap(line, cells);
        ranges.into_iter().map(|range| &line[range]).collect()
    }

    #[test]
    fn control_characters_and_direction_overrides_are_replaced() {
        let shown = safe("10%\r90%\x1b[2J\x1b]0;x\x07\u{9b}\u{202e}[RED] **x**");

        assert_eq!(shown, "10%↵90%�[2J�]0;x���[RED] **x**");
    }

    #[test]
    fn colour_codes_are_removed() {
        let coloured_texts = [
            "\x1b[1;31mdisk\x1b[0m full",
            "\x1b[38;5;196mdisk\x1b[m full",
            "\x1b[38:2::255:0:0mdisk\x1b(B\x1b[m full",
            "\x1b[?25l\x1b[01;31m\x1b[Kdisk\x1b[m\x1b[K full",
        ];

        for coloured in coloured_texts {
            assert_eq!(safe(coloured), "disk full", "{coloured:?}");
        }
    }

    #[test]
    fn a_code_that_forms_when_another_is_removed_is_made_harmless() {
        assert_eq!(safe("\x1b[\x1b[0m31m"), "�[31m");
    }

    #[test]
    fn colour_codes_take_no_room() {
        assert_eq!(pad("\x1b[31mdisk\x1b[0m full", 6), "disk …");
    }

    #[test]
    fn safe_json_is_the_same_json() {
        let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
        let json = "{\n\"a\": \"x\u{9b}\u{202e}\u{61c}\u{7f}я\"}";

        let line = safe_json(json);

        assert!(!line.contains(is_unsafe));
        assert_eq!(parse(&line), parse(json));
    }

    #[test]
    fn a_prefix_has_whole_graphemes_at_every_width() {
        let prefixes: Vec<_> = (0..=6)
            .map(|cells| prefix_that_fits("aЖ汉👩‍💻", cells))
            .collect();

        assert_eq!(prefixes, ["", "a", "aЖ", "aЖ", "aЖ汉", "aЖ汉", "aЖ汉👩‍💻"]);
    }

    #[test]
    fn padding_fills_the_cell_that_a_wide_character_cannot_use() {
        assert_eq!(pad("汉汉汉", 4), "汉… ");
    }

    #[test]
    fn wrapping_drops_nothing_even_when_nothing_fits() {
        for cells in 0..20 {
            let rows = wrapped_rows(MIXED_WIDTH_LINE, cells);
            assert_eq!(rows.concat(), MIXED_WIDTH_LINE);
        }
    }

    #[test]
    fn wrapping_breaks_after_a_space() {
        let rows = wrapped_rows(MIXED_WIDTH_LINE, 12);

        assert_eq!(rows[0], "два слова ");
    }

    #[test]
    fn a_shell_word_stays_one_word() {
        assert_eq!(shell_word("/home/скан.pdf"), "/home/скан.pdf");
        assert_eq!(shell_word("a'; rm $x"), r"'a'\''; rm $x'");
    }

    #[test]
    fn a_terminal_link_leaves_only_its_text() {
        let link = "see \x1b]8;;https://example.org/7\x1b\\the log\x1b]8;;\x07 now";

        assert_eq!(safe(link), "see the log now");
    }
}
