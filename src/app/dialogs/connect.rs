//! The form that adds the first connection and, with its token field alone, takes a new token.

use ratatui::layout::Rect;
use reqwest::header::HeaderName;

use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::{Effect, Exit, Reply, Request, RequestId},
        state::State,
    },
    config::{Address, AgentKind, Connection, TokenSource, token},
    error::{Error, Result},
    model::{draft::DraftKey, ids::ConnectionId},
    text,
    widgets::{Canvas, Line, Motion, Role, TextField, dialog_width, split_top, wrap},
    workflows::login::NewAgent,
};

const LABEL_WIDTH: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Kind,
    Address,
    Name,
    Actor,
    /// Shown only for a LangGraph server.
    TokenHeader,
    Token,
    File,
}

impl Part {
    fn label_and_help(self) -> (&'static str, &'static str) {
        match self {
            Self::Kind => ("Kind", "eacp, or langgraph for a LangGraph Agent Server"),
            Self::Address => (
                "Address",
                "Such as https://agent.internal/agent-api/v1. For a LangGraph server, such as http://127.0.0.1:2024, change Kind above",
            ),
            Self::TokenHeader => (
                "Token header",
                "Such as X-Api-Key. Leave it empty to send a bearer token, or no token",
            ),
            Self::Name => ("Name", "What you will call this agent, here and in --agent"),
            Self::Actor => ("Actor", "Who you are in the agent's audit log"),
            Self::Token => (
                "Token",
                "Not shown. It goes into the system's keyring, if there is one",
            ),
            Self::File => (
                "Use a file",
                "yes or no: where no keyring lasts, as on a jump host, keep the token in a private file (0600)",
            ),
        }
    }
}

pub struct Connect {
    /// The one that gets a new token. `None` adds an agent.
    connection: Option<ConnectionId>,
    title: String,
    fields: Vec<(Part, TextField)>,
    focus: usize,
    waiting: Option<RequestId>,
    status: Line,
    closed: bool,
}

impl Connect {
    pub fn first(state: &State) -> Self {
        let own = [
            (Part::Kind, AgentKind::Eacp.name()),
            (Part::Address, ""),
            (Part::Name, "agent"),
            (Part::Actor, &state.config.actor),
        ];
        let fields = own
            .into_iter()
            .map(|(part, usual)| {
                let kept = state
                    .drafts
                    .get(&DraftKey::first_connection(), part.label_and_help().0);
                (
                    part,
                    TextField::line(if kept.is_empty() { usual } else { kept }),
                )
            })
            .collect();

        // The kind has a default, so typing begins at the address.
        let mut form = Self {
            focus: 1,
            ..Self::new(None, "Connect to your first agent".to_owned(), fields)
        };
        form.follow_kind(state);
        form
    }

    /// Shows the field for the token's header if the kind is LangGraph, and hides it otherwise.
    fn follow_kind(&mut self, state: &State) {
        self.fields.retain(|(part, _)| *part != Part::TokenHeader);

        let is_langgraph = matches!(
            self.fields[0].1.text().trim().parse(),
            Ok(AgentKind::LangGraph(_))
        );
        if is_langgraph
            && let Some(position) = self
                .fields
                .iter()
                .position(|(part, _)| *part == Part::Token)
        {
            let kept = state.drafts.get(
                &DraftKey::first_connection(),
                Part::TokenHeader.label_and_help().0,
            );
            self.fields
                .insert(position, (Part::TokenHeader, TextField::line(kept)));
        }
    }

    pub fn new_token(id: ConnectionId, connection: &Connection) -> Self {
        Self::new(
            Some(id),
            format!(
                "A new token for {} at {}",
                connection.name,
                connection.address.host_and_port()
            ),
            Vec::new(),
        )
    }

    fn new(
        connection: Option<ConnectionId>,
        title: String,
        mut fields: Vec<(Part, TextField)>,
    ) -> Self {
        fields.extend([
            (Part::Token, TextField::secret()),
            (Part::File, TextField::line("yes")),
        ]);
        Self {
            connection,
            title,
            fields,
            focus: 0,
            waiting: None,
            status: Line::default(),
            closed: false,
        }
    }

    /// On a mistake, the focus goes to its field.
    fn read<T>(&mut self, part: Part, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let index = self
            .fields
            .iter()
            .position(|(own, _)| *own == part)
            .unwrap_or(0);
        parse(self.fields[index].1.text().trim())
            .inspect_err(|_| self.focus = index)
            .map_err(|error| error.context(part.label_and_help().0))
    }

    fn request(&mut self, try_first: bool) -> Result<Request> {
        let filled = |text: &str| {
            if text.is_empty() {
                Err(Error::usage("it is empty"))
            } else {
                Ok(text.to_owned())
            }
        };
        let in_file = self.read(Part::File, |text| match text.to_lowercase().as_str() {
            "y" | "yes" => Ok(true),
            "n" | "no" => Ok(false),
            _ => Err(Error::usage("write yes or no")),
        })?;
        if let Some(connection) = self.connection {
            return Ok(Request::Login {
                connection,
                token: self.read(Part::Token, token::parse)?,
                in_file,
            });
        }

        let kind: AgentKind = self.read(Part::Kind, |text| text.parse().map_err(Error::usage))?;
        let address = self.read(Part::Address, |text| {
            Address::try_from(text.to_owned()).map_err(Error::usage)
        })?;
        let name = self.read(Part::Name, filled)?;
        let actor = self.read(Part::Actor, filled)?;

        let mut connection = Connection::plain(&name, address, TokenSource::Stored)?.of_kind(kind);
        if connection.kind != AgentKind::Eacp {
            connection.token_header = self.read(Part::TokenHeader, parse_header_name)?;
        }

        let needs_token = try_first && !connection.is_token_optional;
        let token = self.read(Part::Token, |text| {
            (needs_token || !text.is_empty())
                .then(|| token::parse(text))
                .transpose()
        })?;
        Ok(Request::AddAgent(Box::new(NewAgent {
            connection,
            actor,
            token,
            in_file,
            try_first,
        })))
    }
}

fn parse_header_name(text: &str) -> Result<Option<HeaderName>> {
    if text.is_empty() {
        return Ok(None);
    }

    HeaderName::try_from(text)
        .map(Some)
        .map_err(|_| Error::usage("this takes the name of a header, such as X-Api-Key"))
}

impl Component for Connect {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Connect, KeyContext::Field]
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        self.connection.is_none() || !matches!(action, Action::Demo | Action::SaveUntried)
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Confirm && self.focus + 1 == self.fields.len()).then_some("connect")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        let count = self.fields.len();
        match action {
            Action::Back => self.closed = true,
            _ if self.waiting.is_some() || !self.offers(action, &cx.state) => {}
            Action::Demo => cx.emit(Effect::Exit(Exit::Demo)),
            Action::Move(Motion::Up) => self.focus = (self.focus + count - 1) % count,
            Action::Move(_) => self.focus = (self.focus + 1) % count,
            Action::Confirm if self.focus + 1 < count => self.focus += 1,
            Action::Confirm | Action::SaveUntried => {
                match self.request(action == Action::Confirm) {
                    Ok(request) => {
                        (self.waiting, self.status) =
                            (Some(cx.ask(request)), Line::muted("Connecting…"))
                    }
                    Err(error) => self.status = Line::error(&error),
                }
            }
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.fields[self.focus].1)
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        if let (Part::Kind, field) = &mut self.fields[self.focus] {
            // Typing replaces the default.
            let text = field.text();
            if let Some(typed) = text
                .strip_prefix(AgentKind::Eacp.name())
                .filter(|typed| !typed.is_empty())
            {
                field.set_text(typed);
            }
            self.follow_kind(&cx.state);
        }

        // An address may hold a password, which is refused and must not be stored either.
        if let (
            part @ (Part::Kind | Part::Address | Part::Name | Part::Actor | Part::TokenHeader),
            field,
        ) = &self.fields[self.focus]
            && (*part != Part::Address || Address::try_from(field.text()).is_ok())
        {
            cx.state.drafts.set(
                &DraftKey::first_connection(),
                part.label_and_help().0,
                field.text(),
            );
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let Broadcast::OldReply(ticket, reply) = broadcast else {
            return;
        };
        match reply {
            _ if self.waiting.take_if(|own| own == ticket).is_none() => {}
            Ok(Reply::Done(said)) if self.connection.is_none() => {
                cx.emit(Effect::Exit(Exit::Restart(said.clone())))
            }
            Ok(Reply::Done(said)) => {
                cx.report(&Ok(said.clone()));
                self.closed = true;
            }
            Ok(_) => {}
            Err(error) => self.status = Line::error(error),
        }
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let width = dialog_width(area, 76);
        let intro = [
            Line::plain("No agent is configured yet. ")
                .and(
                    Role::Key,
                    state.keymap.key(KeyContext::Connect, Action::Demo),
                )
                .and(Role::Text, " starts the demo instead."),
            Line::default(),
        ];
        let intro = if self.connection.is_none() {
            &intro[..]
        } else {
            &[]
        };
        let notes = wrap(
            &[
                Line::default(),
                Line::muted(self.fields[self.focus].0.label_and_help().1),
                self.status.clone(),
            ],
            width,
        );
        let inner = canvas.dialog(
            area,
            &self.title,
            width,
            intro.len() + self.fields.len() + notes.len().max(4),
        );
        let mut rest = canvas.paragraph(inner, intro);
        for (index, (part, field)) in self.fields.iter().enumerate() {
            let (row, focused);
            ((row, rest), focused) = (split_top(rest, 1), index == self.focus);
            let label = format!(
                "{}{} ",
                if focused { "▸ " } else { "  " },
                text::pad(part.label_and_help().0, LABEL_WIDTH)
            );
            field.draw_labelled(
                canvas,
                row,
                &Line::new(if focused { Role::Key } else { Role::Muted }, label),
                focused,
            );
        }
        canvas.paragraph(rest, &notes);
    }
}
