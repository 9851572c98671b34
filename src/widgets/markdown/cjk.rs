//! Makes emphasis work in Chinese and Japanese text, which has no spaces between words.
//!
//! CommonMark ignores asterisks that stand between punctuation and a letter, as the second pair
//! does in `**注意：**先备份`. An invisible character is put between the punctuation and the asterisks
//! for the parser, and is taken out again before the text is shown.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

/// A Unicode noncharacter, which no text should contain. The parser takes it for a letter.
const SPACER: char = '\u{fdd0}';

/// Finds the positions where a spacer is needed. Each is the end of one of the two groups.
static NEEDS_SPACER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let before_closing = r"([\p{P}--\p{ASCII}])\*+\p{L}";
    let after_opening = r"(\p{L}\*+)[\p{P}--\p{ASCII}]";

    Regex::new(&format!("{before_closing}|{after_opening}")).ok()
});

pub fn with_spacers(source: &str) -> Cow<'_, str> {
    let might_need_spacers = source.contains('*') && !source.is_ascii();
    if !might_need_spacers {
        return source.into();
    }
    let Some(pattern) = &*NEEDS_SPACER else {
        return source.into();
    };

    let mut spaced = String::new();
    let mut copied = 0;
    while let Some(groups) = pattern.captures_at(source, copied)
        && let Some(group) = groups.get(1).or(groups.get(2))
    {
        spaced += &source[copied..group.end()];
        spaced.push(SPACER);
        copied = group.end();
    }

    (spaced + &source[copied..]).into()
}

pub fn without_spacers(text: &str) -> Cow<'_, str> {
    if text.contains(SPACER) {
        text.replace(SPACER, "").into()
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use crate::widgets::{Line, Role, markdown};

    fn shown(source: &str) -> String {
        markdown::rows(source, 80, Role::Text)
            .iter()
            .map(Line::text)
            .collect()
    }

    #[test]
    fn emphasis_may_end_in_punctuation_before_a_letter() {
        assert_eq!(shown("**注意：**先备份"), "注意：先备份");
    }

    #[test]
    fn emphasis_may_be_quoted_between_letters() {
        assert_eq!(shown("请**「确认」**再发"), "请「确认」再发");
    }

    #[test]
    fn code_is_shown_as_it_was_written() {
        assert_eq!(shown("`：**先`"), "：**先");
    }
}
