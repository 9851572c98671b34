//! Refuses JSON that would take too much memory once it is parsed and laid out.

use super::tokens::{TokenKind, Tokens};

/// A value of two bytes in the text takes a few hundred in memory.
const MAX_VALUES: usize = 500_000;
/// Each value is listed with its whole path, so deep nesting and long keys multiply the memory.
const MAX_PATH_MEGABYTES: usize = 256;
/// The memory that one step of a path takes, besides its key.
const STEP_BYTES: usize = 32;
/// The parser gives up at this depth, so no path is longer.
const DEEPEST_PATH: usize = 128;
/// A text of this size cannot reach either limit.
const ALWAYS_ALLOWED_BYTES: usize = 16 * 1024;

/// Checks the text in one pass that builds nothing. The error says which limit is exceeded.
pub fn check_size(text: &[u8]) -> Result<(), String> {
    if text.len() <= ALWAYS_ALLOWED_BYTES {
        return Ok(());
    }

    let mut value_count = 0;
    let mut all_path_bytes = 0;
    let mut key_bytes = 0;
    // The size of the path of each object or list that is open.
    let mut open_paths: Vec<usize> = Vec::new();

    for token in Tokens::new(text) {
        match token.kind {
            TokenKind::Key => key_bytes = token.range.len(),
            TokenKind::Close => {
                open_paths.pop();
            }
            TokenKind::Open | TokenKind::String | TokenKind::Unquoted => {
                let mut path_bytes = 0;
                if open_paths.len() < DEEPEST_PATH {
                    path_bytes = open_paths.last().unwrap_or(&0) + STEP_BYTES + key_bytes;
                }
                if token.kind == TokenKind::Open {
                    open_paths.push(path_bytes);
                }

                value_count += 1;
                all_path_bytes += path_bytes;
                key_bytes = 0;
            }
        }

        if value_count > MAX_VALUES {
            return Err(format!("it is over the limit of {MAX_VALUES} values"));
        }
        if all_path_bytes > MAX_PATH_MEGABYTES * 1024 * 1024 {
            return Err(format!(
                "its values are nested so deeply, or under such long keys, that their paths are \
                 over the limit of {MAX_PATH_MEGABYTES} MB"
            ));
        }
    }

    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A list that is `count` values, including itself.
    fn list_of_values(count: usize) -> String {
        format!("[{}0]", "0,".repeat(count - 2))
    }

    #[test]
    fn the_most_values_are_allowed() {
        assert_eq!(check_size(list_of_values(MAX_VALUES).as_bytes()), Ok(()));
    }

    #[test]
    fn one_more_value_is_refused() {
        let reason = check_size(list_of_values(MAX_VALUES + 1).as_bytes()).unwrap_err();

        assert!(reason.contains("500000 values"), "{reason}");
    }

    #[test]
    fn the_inside_of_a_string_is_not_counted() {
        let text = format!(r#""\"{}""#, list_of_values(MAX_VALUES + 1));

        assert_eq!(check_size(text.as_bytes()), Ok(()));
    }

    #[test]
    fn many_values_under_a_long_key_are_refused() {
        let text = format!(r#"{{"{}":{}}}"#, "k".repeat(50_000), list_of_values(25_000));

        let reason = check_size(text.as_bytes()).unwrap_err();

        assert!(reason.contains("256 MB"), "{reason}");
    }
}
