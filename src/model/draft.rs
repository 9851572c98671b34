//! The keys under which unsent text is stored.

use std::{fmt, path::Path};

use serde_json::json;
use uuid::Uuid;

use super::write::WriteTarget;
use crate::config::Address;

/// Says what a draft was typed for.
///
/// A key is stored as text, and is only ever compared. If the text of a key changed, the drafts
/// that operators already have could no longer be found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DraftKey(String);

impl DraftKey {
    /// One action on one target. `identity` is the agent's instance, or the account at the hall.
    pub fn write(address: &Address, identity: &str, target: &WriteTarget, action: &str) -> Self {
        let parts = json!([address.as_str(), identity, target.to_string(), action]);

        Self(parts.to_string())
    }

    /// One action on a thread of the hall.
    pub fn hall_write(
        address: Option<&Address>,
        account: &str,
        target: &WriteTarget,
        action: &str,
    ) -> Self {
        let address = address.map(Address::as_str);
        let parts = json!([address, account, target.to_string(), action]);

        Self(parts.to_string())
    }

    /// The text of one of a view's filters.
    pub fn view_filter(key: &str) -> Self {
        Self(format!("view filter {key}"))
    }

    /// One action on several marked cases. `digest` stands for the set of cases.
    pub fn batch(action: &str, digest: u32) -> Self {
        Self(format!("{action} of the marked cases {digest}"))
    }

    /// One change to these fields in the settings of several agents.
    pub fn settings_of_many(field_names: &str) -> Self {
        Self(format!("change of {field_names} on several agents"))
    }

    /// The write that applies one of Eva's cards.
    pub fn card(card_id: &str) -> Self {
        Self(card_id.to_owned())
    }

    /// The edits to a payload that waits at the gate.
    pub fn approval(approval_id: Uuid) -> Self {
        Self(format!("approval {approval_id}"))
    }

    /// The reason for denying an approval. All approvals share it, because Eva's kernel may ask
    /// again under a new id.
    pub fn denial() -> Self {
        Self("denial".to_owned())
    }

    /// The form that adds the first connection.
    pub fn first_connection() -> Self {
        Self("the first connection".to_owned())
    }

    /// The message that is being typed in one chat. A new chat has no id yet. `design` is the
    /// OpenAPI file that the chat is about.
    pub fn chat(address: Option<&Address>, chat_id: Option<&str>, design: Option<&Path>) -> Self {
        let address = address.map(Address::as_str);
        let design = design.map(Path::to_string_lossy);

        Self(json!([address, "chat", chat_id, design]).to_string())
    }

    /// How the text of every [`Self::chat`] key of one chat starts, whatever file it is about.
    pub fn chat_prefix(address: &Address, chat_id: &str) -> String {
        let key = Self::chat(Some(address), Some(chat_id), None);

        key.0.trim_end_matches("null]").to_owned()
    }

    /// The messages that were sent to Eva, kept so that they can be recalled.
    pub fn sent_messages() -> Self {
        Self("chat inputs".to_owned())
    }

    /// A key that was read from the store.
    pub fn from_stored(text: String) -> Self {
        Self(text)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for DraftKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_of_a_write_is_the_text_that_earlier_releases_stored() {
        let address = Address::try_from("http://mail/v1/".to_owned()).unwrap();

        let key = DraftKey::write(
            &address,
            "mail-01",
            &WriteTarget::Case("M-1".to_owned()),
            "resolve",
        );

        assert_eq!(
            key.as_str(),
            r#"["http://mail/v1","mail-01","case M-1","resolve"]"#
        );
    }
}
