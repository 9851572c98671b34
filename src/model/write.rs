//! A write in the form in which the outbox stores and sends it.

use std::fmt;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::draft::DraftKey;
use crate::{form::secrets, json::Change, net::Body};

/// The key under which a write's context records what the write changes. It is stored, so it must
/// not change.
pub const CHANGES_KEY: &str = "recorded_changes";

/// Fields that the operator adds to the body of one write, because the agent asks for them.
pub type ExtraFields = Map<String, Value>;

/// Everything about a write that is fixed before it is first sent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoredWrite {
    /// The agent's instance, or the account at the hall, that the operator was looking at.
    pub identity: String,
    pub target: WriteTarget,
    /// The name of what is done to the target, such as "resolve".
    pub action: String,
    pub method: String,
    pub path: String,
    /// `None` once the body is no longer stored, and in listings.
    pub body: Option<Body>,
    /// A body that holds a secret is sent, and never stored.
    pub holds_secret: bool,
    /// The secrets themselves, known only to the process that made the write.
    pub secrets: Vec<String>,
    /// The version of the target that the operator read, if the target has versions.
    pub expected_version: Option<Value>,
    pub actor: String,
    pub reason: String,
    /// The draft that this write came from. It is deleted when the write is done.
    pub draft: Option<DraftKey>,
    /// Whatever the client needs to send the write or read it back. Only the client that made the
    /// write reads it, apart from [`Self::changes`].
    pub context: Value,
}

impl StoredWrite {
    /// Treats each of these fields that is named like a secret as one, so that it is never stored.
    pub fn with_secrets_of(mut self, extra_fields: &ExtraFields) -> Self {
        for (key, value) in extra_fields {
            if secrets::is_secret_name(key)
                && let Some(secret) = value.as_str().filter(|text| !text.is_empty())
            {
                self.secrets.push(secret.to_owned());
                self.holds_secret = true;
            }
        }

        self
    }

    /// Records what the write changes, for the operator's history. Secrets must be masked.
    pub fn record_changes(&mut self, changes: &[Change]) {
        let mut context = self.context.as_object().cloned().unwrap_or_default();
        context.insert(CHANGES_KEY.to_owned(), json!(changes));

        self.context = context.into();
    }

    /// The old and new value of each field that a settings write changes, with secrets masked.
    /// `None` if they were not recorded, or have expired.
    pub fn changes(&self) -> Option<Vec<Change>> {
        Vec::deserialize(self.context.get(CHANGES_KEY)?).ok()
    }

    /// The context as the client made it, without the recorded changes.
    pub fn client_context(&self) -> Value {
        let Value::Object(mut context) = self.context.clone() else {
            return self.context.clone();
        };
        context.shift_remove(CHANGES_KEY);

        if context.is_empty() {
            Value::Null
        } else {
            context.into()
        }
    }

    /// The body as JSON, or null if it is not JSON or is no longer stored.
    pub fn json_body(&self) -> Value {
        let Some(body) = &self.body else {
            return Value::Null;
        };

        serde_json::from_slice(&body.bytes).unwrap_or_default()
    }
}

/// The thing that a write changes.
///
/// Its `Display` text is shown to the operator and is also its stored form, so that text must not
/// change.
#[derive(Clone, Debug)]
pub enum WriteTarget {
    Case(String),
    Settings,
    Command(String),
    Record {
        id: String,
        view: String,
    },
    ModelBinding,
    Collaboration(String),
    /// Something that is only recorded in the history, such as a decision of the gate.
    Other(String),
}

impl WriteTarget {
    /// Whether the target is a record of the view with this id.
    pub fn is_record_of(&self, view_id: &str) -> bool {
        let is_record = matches!(self, Self::Record { .. });

        // The whole text is compared, because a stored target may have been split at the wrong
        // " in ".
        is_record && self.to_string().ends_with(&format!(" in {view_id}"))
    }

    /// Reads the text that `Display` wrote.
    pub fn from_stored(text: &str) -> Self {
        match text.split_once(' ') {
            None if text == "settings" => Self::Settings,
            Some(("model", "binding")) => Self::ModelBinding,
            Some(("case", id)) => Self::Case(id.to_owned()),
            Some(("command", name)) => Self::Command(name.to_owned()),
            Some(("collaboration", id)) => Self::Collaboration(id.to_owned()),
            Some(("record", rest)) if let Some((id, view)) = rest.rsplit_once(" in ") => {
                Self::Record {
                    id: id.to_owned(),
                    view: view.to_owned(),
                }
            }
            _ => Self::Other(text.to_owned()),
        }
    }
}

impl Default for WriteTarget {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

impl PartialEq for WriteTarget {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Settings, Self::Settings) | (Self::ModelBinding, Self::ModelBinding) => true,
            (Self::Case(one), Self::Case(other))
            | (Self::Command(one), Self::Command(other))
            | (Self::Collaboration(one), Self::Collaboration(other))
            | (Self::Other(one), Self::Other(other)) => one == other,
            // If a view's id holds " in ", `from_stored` splits the text wrongly, so the whole
            // texts are compared.
            (Self::Record { .. }, Self::Record { .. }) => self.to_string() == other.to_string(),
            _ => false,
        }
    }
}

impl fmt::Display for WriteTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Case(id) => write!(f, "case {id}"),
            Self::Settings => f.write_str("settings"),
            Self::Command(name) => write!(f, "command {name}"),
            Self::Record { id, view } => write!(f, "record {id} in {view}"),
            Self::ModelBinding => f.write_str("model binding"),
            Self::Collaboration(id) => write!(f, "collaboration {id}"),
            Self::Other(text) => f.write_str(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_target_that_earlier_releases_stored_is_read_as_its_kind() {
        let stored = [
            ("case M 1", WriteTarget::Case("M 1".into())),
            ("settings", WriteTarget::Settings),
            ("command rescan", WriteTarget::Command("rescan".into())),
            (
                "record 7 in invoices",
                WriteTarget::Record {
                    id: "7".into(),
                    view: "invoices".into(),
                },
            ),
            ("model binding", WriteTarget::ModelBinding),
            (
                "collaboration collab_1",
                WriteTarget::Collaboration("collab_1".into()),
            ),
            (
                "before_tool send_mail",
                WriteTarget::Other("before_tool send_mail".into()),
            ),
        ];

        for (text, target) in stored {
            assert_eq!(WriteTarget::from_stored(text), target);
            assert_eq!(target.to_string(), text);
        }
    }

    #[test]
    fn recorded_changes_leave_the_context_of_the_client_as_it_was() {
        let changes = crate::json::changes(&json!({"a": 1}), &json!({"a": 2}));

        for context in [Value::Null, json!({"If-Match": "7"})] {
            let mut write = StoredWrite {
                context: context.clone(),
                ..StoredWrite::default()
            };
            write.record_changes(&changes);

            assert_eq!(write.client_context(), context);
            assert_eq!(write.changes().as_ref(), Some(&changes));
        }
    }

    #[test]
    fn a_record_is_found_again_when_the_name_of_its_view_holds_the_separator() {
        let target = WriteTarget::Record {
            id: "7".into(),
            view: "work in progress".into(),
        };

        assert_eq!(WriteTarget::from_stored(&target.to_string()), target);
    }
}
