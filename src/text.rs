//! Safe text and widths. Everything shown on the screen or printed passes through `safe`.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Controls, and the marks that reorder or break the text around them.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line that cannot drive a terminal. Each unsafe character leaves one visible character in its place.
pub fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let shown = |c| match c {
        '\t' => ' ',
        '\n' | '\r' => '↵',
        c if is_unsafe(c) => '\u{fffd}',
        c => c,
    };
    Cow::Owned(text.chars().map(shown).collect())
}

/// The same JSON on one line, with the characters that a terminal would obey written as escapes.
pub fn safe_json(json: &str) -> Cow<'_, str> {
    // These are the first bytes of all unsafe characters; the fold vectorises, which matters in a flood.
    let suspect = json.bytes().fold(false, |seen, b| {
        seen | (b < 0x20) | matches!(b, 0x7f | 0xc2 | 0xd8 | 0xe2)
    });
    if !suspect {
        return Cow::Borrowed(json);
    }
    let mut line = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\n' | '\r' | '\t' => line.push(' '),
            c if is_unsafe(c) => line.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => line.push(c),
        }
    }
    Cow::Owned(line)
}

pub fn unix_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A secret as it was pasted or piped. The newline after one line is not part of it; in a key of many lines it is.
pub fn secret(given: &str) -> &str {
    Some(given.trim_matches(['\r', '\n']))
        .filter(|line| !line.contains('\n'))
        .unwrap_or(given)
}

/// With the password of any address in it hidden.
pub fn without_passwords(text: &str) -> Cow<'_, str> {
    static CREDENTIALS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(://[^/\s:@"]*):[^/\s"]+@"#).ok());
    CREDENTIALS
        .as_ref()
        .map_or(Cow::Borrowed(text), |credentials| {
            credentials.replace_all(text, "$1:********@")
        })
}

pub fn width(text: &str) -> usize {
    safe(text).width()
}

/// The longest start of `text`, in whole graphemes, that fits in `cells`.
pub fn fitting(text: &str, cells: usize) -> &str {
    let mut used = 0;
    let end = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += width(grapheme);
        used > cells
    });
    end.map_or(text, |(at, _)| &text[..at])
}

pub fn clip(text: &str, cells: usize) -> Cow<'_, str> {
    if fitting(text, cells).len() == text.len() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(if cells == 0 {
        String::new()
    } else {
        format!("{}…", fitting(text, cells - 1))
    })
}

pub fn pad(text: &str, cells: usize) -> String {
    let clipped = clip(text, cells);
    format!(
        "{clipped}{}",
        " ".repeat(cells.saturating_sub(width(&clipped)))
    )
}

/// Splits one line into rows of at most `cells`, after a space where there is one. No byte is dropped.
pub fn wrap(line: &str, cells: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut start = 0;
    loop {
        let rest = &line[start..];
        let head = fitting(rest, cells);
        let taken = match head.rfind(' ') {
            _ if head.len() == rest.len() => rest.len(),
            Some(space) if space > head.len() / 3 => space + 1,
            _ if head.is_empty() => rest.graphemes(true).next().map_or(0, str::len),
            _ => head.len(),
        };
        rows.push(start..start + taken);
        start += taken;
        if start == line.len() {
            return rows;
        }
    }
}

pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..1_048_576 => format!("{} KB", bytes / 1024),
        _ => format!(
            "{} MB",
            (bytes.saturating_mul(10) / 1_048_576) as f64 / 10.0
        ),
    }
}

/// A bar, or with no total the size so far.
pub fn progress(done: u64, total: Option<u64>) -> String {
    let Some(total) = total else {
        return format!("{} so far", size(done));
    };
    let percent = (done * 100 / total.max(1)).min(100);
    format!(
        "[{:░<20}] {percent}% of {}",
        "█".repeat(percent as usize / 5),
        size(total)
    )
}

/// One word for a POSIX shell, whatever the text holds.
pub fn shell_word(text: &str) -> String {
    let plain = !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "/._-@:=+,".contains(c));
    if plain {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// FNV-1a. Unlike the standard library's hash it is the same in every release, so it can be stored.
pub fn digest(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |sum, byte| {
        (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_overrides_never_pass() {
        let shown = safe("10%\r90%\x1b[2J\x1b]0;x\x07\u{9b}\u{202e}[RED] **x**");
        assert_eq!(shown, "10%↵90%�[2J�]0;x���[RED] **x**");
    }

    #[test]
    fn safe_json_is_the_same_json() {
        let json = "{\n\"a\": \"x\u{9b}\u{202e}\u{61c}\u{7f}я\"}";
        let line = safe_json(json);
        assert!(!line.contains(is_unsafe));
        let parse = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(parse(&line), parse(json));
    }

    #[test]
    fn a_cut_keeps_whole_graphemes_at_every_width() {
        let cuts: Vec<_> = (0..=6).map(|cells| fitting("aЖ汉👩‍💻", cells)).collect();
        assert_eq!(cuts, ["", "a", "aЖ", "aЖ", "aЖ汉", "aЖ汉", "aЖ汉👩‍💻"]);
        assert_eq!(pad("汉汉汉", 4), "汉… ");
    }

    #[test]
    fn wrapping_drops_nothing_even_when_nothing_fits() {
        let line = "два слова 汉字汉字 x";
        for cells in 0..20 {
            assert_eq!(
                wrap(line, cells)
                    .into_iter()
                    .map(|row| &line[row])
                    .collect::<String>(),
                line
            );
        }
        assert_eq!(&line[wrap(line, 12)[0].clone()], "два слова ");
    }

    #[test]
    fn a_shell_word_stays_one_word() {
        assert_eq!(shell_word("/tmp/скан.pdf"), "/tmp/скан.pdf");
        assert_eq!(shell_word("a'; rm $x"), r"'a'\''; rm $x'");
    }
}
