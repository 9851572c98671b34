//! Picks the agents that `--agent` names.

use regex::Regex;

use super::{Connection, connection_names};
use crate::error::{Error, Result};

/// The agents that `choice` names, in the order of the config.
///
/// `choice` is a name, or a list of names and globs with commas between them. Each must match an
/// agent, so that a misspelt name cannot leave an agent out unnoticed.
pub fn choose(configured: &[Connection], choice: &str) -> Result<Vec<Connection>> {
    // A name may itself have a comma or a star.
    if let Some(agent) = configured.iter().find(|agent| agent.name == choice) {
        return Ok(vec![agent.clone()]);
    }

    let mut globs = Vec::new();
    for pattern in choice.split(',').map(str::trim) {
        let glob = glob(pattern)?;
        if !configured.iter().any(|agent| glob.is_match(&agent.name)) {
            let hint = format!("Configured: {}", connection_names(configured));
            return Err(no_match(pattern).with_hint(hint));
        }
        globs.push(glob);
    }

    let is_chosen = |agent: &&Connection| globs.iter().any(|glob| glob.is_match(&agent.name));
    Ok(configured.iter().filter(is_chosen).cloned().collect())
}

/// `*` stands for any text, and `?` for any one character.
fn glob(pattern: &str) -> Result<Regex> {
    let escaped = regex::escape(pattern);
    let expression = escaped.replace(r"\*", ".*").replace(r"\?", ".");

    Regex::new(&format!("^{expression}$")).map_err(|_| Error::usage("--agent is too long"))
}

fn no_match(pattern: &str) -> Error {
    if pattern.is_empty() {
        Error::usage("--agent has an empty name")
    } else if pattern.contains(['*', '?']) {
        Error::usage(format!("no agent matches {pattern}"))
    } else {
        Error::usage(format!("no agent is named {pattern}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::TokenSource;

    fn chosen(choice: &str) -> Result<String> {
        let configured = ["invoices", "invoices-de", "mail.1", "mail-2"].map(|name| {
            let address = "http://a".to_owned().try_into().unwrap();
            Connection::with_defaults(name, address, TokenSource::Stored).unwrap()
        });

        choose(&configured, choice).map(|agents| connection_names(&agents))
    }

    #[test]
    fn a_name_chooses_no_longer_name() {
        assert_eq!(chosen("invoices").unwrap(), "invoices");
    }

    #[test]
    fn a_list_chooses_each_agent_once_in_the_order_of_the_config() {
        assert_eq!(
            chosen("mail-2, invoices,mail?2").unwrap(),
            "invoices, mail-2"
        );
    }

    #[test]
    fn a_dot_in_a_glob_is_only_a_dot() {
        assert_eq!(chosen("mail.*").unwrap(), "mail.1");
    }

    #[test]
    fn any_part_that_matches_nothing_is_an_error() {
        let error = chosen("invoices,post-*").unwrap_err();

        assert_eq!(error.message, "no agent matches post-*");
    }
}
