//! Splits JSON text into its tokens, without checking that it is valid.

use std::ops::Range;

/// One piece of JSON text. Spaces, commas and colons are not tokens.
pub struct Token {
    pub kind: TokenKind,
    /// Where the token is in the text. A string's range includes its quotes.
    pub range: Range<usize>,
}

/// What a token is.
#[derive(Clone, Copy, PartialEq)]
pub enum TokenKind {
    /// The start of an object or a list.
    Open,
    /// The end of an object or a list.
    Close,
    Key,
    String,
    /// A number, or a word such as `null`.
    Unquoted,
}

/// The tokens of a text, in order.
pub struct Tokens<'a> {
    text: &'a [u8],
    position: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, position: 0 }
    }

    fn rest(&self) -> &'a [u8] {
        self.text.get(self.position..).unwrap_or_default()
    }

    /// Moves past a string whose opening quote has been read.
    fn finish_string(&mut self) -> TokenKind {
        loop {
            let rest = self.rest();
            let Some(distance) = memchr::memchr2(b'"', b'\\', rest) else {
                self.position = self.text.len();
                return TokenKind::String;
            };

            self.position += distance + 1;
            if rest[distance] == b'"' {
                break;
            }

            // The character after a backslash may be a quote.
            self.position += 1;
        }

        if self.rest().trim_ascii_start().starts_with(b":") {
            TokenKind::Key
        } else {
            TokenKind::String
        }
    }

    fn finish_unquoted(&mut self) -> TokenKind {
        while self.rest().first().copied().is_some_and(is_unquoted) {
            self.position += 1;
        }

        TokenKind::Unquoted
    }
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        loop {
            let start = self.position;
            let byte = *self.text.get(start)?;
            self.position += 1;

            let kind = match byte {
                b'{' | b'[' => TokenKind::Open,
                b'}' | b']' => TokenKind::Close,
                b'"' => self.finish_string(),
                _ if is_unquoted(byte) => self.finish_unquoted(),
                _ => continue,
            };
            let range = start..self.position;
            return Some(Token { kind, range });
        }
    }
}

fn is_unquoted(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-')
}
