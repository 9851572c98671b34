//! The fields of the connection form: what each is called, what it holds, and how it is parsed.

use reqwest::header::HeaderName;
use secrecy::SecretString;

use crate::{
    app::state::{State, drafts::Drafts},
    config::{Address, AgentKind, Connection, LangGraphOptions, TokenSource, token},
    error::{Error, Result},
    model::{draft::DraftKey, ids::ConnectionId},
    widgets::TextField,
    workflows::login::{LogIn, NewAgent},
};

const DEFAULT_NAME: &str = "agent";

/// One row of the connection form.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldId {
    Kind,
    Address,
    Name,
    Actor,
    /// Shown only for a LangGraph server.
    TokenHeader,
    Token,
    UseFile,
}

impl FieldId {
    /// The label is also the name under which the field's draft is stored.
    pub fn label(self) -> &'static str {
        match self {
            Self::Kind => "Kind",
            Self::Address => "Address",
            Self::Name => "Name",
            Self::Actor => "Actor",
            Self::TokenHeader => "Token header",
            Self::Token => "Token",
            Self::UseFile => "Use a file",
        }
    }

    /// What the form says while the field has the focus.
    pub fn help(self) -> &'static str {
        match self {
            Self::Kind => "eacp, or langgraph for a LangGraph Agent Server",
            Self::Address => {
                "Such as https://agent.internal/agent-api/v1. \
                 For a LangGraph server, such as http://127.0.0.1:2024, change Kind above"
            }
            Self::Name => "What you will call this agent, here and in --agent",
            Self::Actor => "Who you are in the agent's audit log",
            Self::TokenHeader => {
                "Such as X-Api-Key. Leave it empty to send a bearer token, or no token"
            }
            Self::Token => "Not shown. It goes into the system's keyring, if there is one",
            Self::UseFile => {
                "yes or no: whether to store the token in a private file (0600) \
                 if this machine has no permanent keyring, as on a jump host"
            }
        }
    }
}

/// A mistake in what the operator has typed, and the field that holds it.
pub struct FieldError {
    pub field: FieldId,
    pub error: Error,
}

/// Whether a new connection is tested before it is saved.
#[derive(Clone, Copy, PartialEq)]
pub enum SaveMode {
    TestFirst,
    Untested,
}

/// What the operator has chosen and typed.
pub struct FieldValues {
    pub kind: AgentKind,
    address: TextField,
    name: TextField,
    actor: TextField,
    token_header: TextField,
    token: TextField,
    use_file: TextField,
}

impl Default for FieldValues {
    fn default() -> Self {
        Self {
            kind: AgentKind::Eacp,
            address: TextField::line(""),
            name: TextField::line(""),
            actor: TextField::line(""),
            token_header: TextField::line(""),
            token: TextField::secret(),
            use_file: TextField::line("yes"),
        }
    }
}

// Editing.
impl FieldValues {
    /// The drafts of the first connection, with defaults for the fields that have none.
    pub fn from_drafts(state: &State) -> Self {
        let key = DraftKey::first_connection();
        let draft = |field: FieldId| state.drafts.get(&key, field.label());
        let draft_or = |field: FieldId, default: &str| match draft(field) {
            "" => TextField::line(default),
            text => TextField::line(text),
        };

        Self {
            kind: draft(FieldId::Kind).trim().parse().unwrap_or_default(),
            address: draft_or(FieldId::Address, ""),
            name: draft_or(FieldId::Name, DEFAULT_NAME),
            actor: draft_or(FieldId::Actor, &state.config.actor),
            token_header: draft_or(FieldId::TokenHeader, ""),
            ..Self::default()
        }
    }

    /// The same drafts, without what they say of an agent that has been added already.
    pub fn for_another_agent(state: &State) -> Self {
        let mut values = Self::from_drafts(state);
        values.actor = TextField::line(&state.config.actor);

        let name = values.name.text();
        let is_added = |agent: &Connection| agent.name == name.trim();
        if state.config.agents.iter().any(is_added) {
            values.address = TextField::line("");
            values.name = TextField::line("");
        } else if name == DEFAULT_NAME {
            values.name = TextField::line("");
        }

        values
    }

    /// `None` for the kind, which is chosen and not typed.
    pub fn text_field(&self, field: FieldId) -> Option<&TextField> {
        match field {
            FieldId::Kind => None,
            FieldId::Address => Some(&self.address),
            FieldId::Name => Some(&self.name),
            FieldId::Actor => Some(&self.actor),
            FieldId::TokenHeader => Some(&self.token_header),
            FieldId::Token => Some(&self.token),
            FieldId::UseFile => Some(&self.use_file),
        }
    }

    pub fn text_field_mut(&mut self, field: FieldId) -> Option<&mut TextField> {
        match field {
            FieldId::Kind => None,
            FieldId::Address => Some(&mut self.address),
            FieldId::Name => Some(&mut self.name),
            FieldId::Actor => Some(&mut self.actor),
            FieldId::TokenHeader => Some(&mut self.token_header),
            FieldId::Token => Some(&mut self.token),
            FieldId::UseFile => Some(&mut self.use_file),
        }
    }

    pub fn switch_kind(&mut self) {
        self.kind = match self.kind {
            AgentKind::Eacp => AgentKind::LangGraph(LangGraphOptions::default()),
            AgentKind::LangGraph(_) => AgentKind::Eacp,
        };
    }

    /// Stores the field as a draft, unless it is about the token or may hold another secret.
    pub fn save_draft(&self, field: FieldId, drafts: &mut Drafts) {
        let text = self.text(field);

        let may_be_stored = match field {
            FieldId::Token | FieldId::UseFile => false,
            // An address is refused if it holds a password, and must then not be stored either.
            FieldId::Address => parse_address(&text).is_ok(),
            FieldId::Kind | FieldId::Name | FieldId::Actor | FieldId::TokenHeader => true,
        };
        if may_be_stored {
            drafts.set(&DraftKey::first_connection(), field.label(), text);
        }
    }

    fn text(&self, field: FieldId) -> String {
        match self.text_field(field) {
            Some(text_field) => text_field.text(),
            None => self.kind.name().to_owned(),
        }
    }
}

// Parsing.
impl FieldValues {
    pub fn to_login(&self, connection: ConnectionId) -> Result<LogIn, FieldError> {
        let may_use_file = self.parse(FieldId::UseFile, parse_yes_or_no)?;
        let token = self.parse(FieldId::Token, token::parse)?;

        Ok(LogIn {
            connection,
            token,
            may_use_file,
        })
    }

    pub fn to_new_agent(&self, mode: SaveMode) -> Result<NewAgent, FieldError> {
        let may_use_file = self.parse(FieldId::UseFile, parse_yes_or_no)?;
        let address = self.parse(FieldId::Address, parse_address)?;
        let connection = self.parse(FieldId::Name, |name| {
            Connection::with_defaults(&parse_required(name)?, address, TokenSource::Stored)
        })?;
        let actor = self.parse(FieldId::Actor, parse_required)?;

        let mut connection = connection.with_kind(self.kind.clone());
        if connection.kind != AgentKind::Eacp {
            connection.token_header = self.parse(FieldId::TokenHeader, parse_header_name)?;
        }

        let test_first = mode == SaveMode::TestFirst;
        let token = if test_first && !connection.is_token_optional {
            Some(self.parse(FieldId::Token, token::parse)?)
        } else {
            self.parse(FieldId::Token, parse_optional_token)?
        };

        Ok(NewAgent {
            connection,
            actor: Some(actor),
            token,
            may_use_file,
            test_first,
        })
    }

    /// Parses the field's trimmed text. An error begins with the field's label.
    fn parse<T>(
        &self,
        field: FieldId,
        parser: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T, FieldError> {
        parser(self.text(field).trim()).map_err(|error| FieldError {
            field,
            error: error.context(field.label()),
        })
    }
}

fn parse_address(text: &str) -> Result<Address> {
    Address::try_from(text.to_owned()).map_err(Error::usage)
}

fn parse_required(text: &str) -> Result<String> {
    if text.is_empty() {
        return Err(Error::usage("this field is required"));
    }

    Ok(text.to_owned())
}

fn parse_yes_or_no(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "y" | "yes" => Ok(true),
        "n" | "no" => Ok(false),
        _ => Err(Error::usage("write yes or no")),
    }
}

fn parse_optional_token(text: &str) -> Result<Option<SecretString>> {
    if text.is_empty() {
        return Ok(None);
    }

    token::parse(text).map(Some)
}

fn parse_header_name(text: &str) -> Result<Option<HeaderName>> {
    if text.is_empty() {
        return Ok(None);
    }

    HeaderName::try_from(text)
        .map(Some)
        .map_err(|_| Error::usage("this takes the name of a header, such as X-Api-Key"))
}
