//! Checks the `[agents.NAME]`, `[hall]` and `[eva]` tables, and turns them into connections.

use std::path::PathBuf;

use reqwest::header::HeaderName;
use url::Url;

use super::{
    ConfigFile, RootTable,
    tables::{ConnectionTable, SharedAgents},
};
use crate::{
    config::{AgentKind, Connection, Dialect, EVA, EvaConfig, HALL, LangGraphOptions, TokenSource},
    error::{Error, Result},
};

const AGENTS: &str = "agents";

impl ConfigFile<'_> {
    /// The agents, in the order of the file.
    pub fn agents(&self, root: &RootTable) -> Result<Vec<Connection>> {
        let mut agents = Vec::new();

        for (name, table) in &root.agents {
            let key_path = [AGENTS, name];
            if name == HALL && root.hall.is_some() {
                let message = "the hall already has this name; give the agent another";
                return Err(self.mistake(&key_path, message));
            }

            let reader = TableReader::new(self, &key_path, table);
            let connection = reader.connection(name)?;
            agents.push(connection.with_kind(reader.agent_kind()?));
        }
        Ok(agents)
    }

    pub fn hall(&self, root: &RootTable) -> Result<Option<Connection>> {
        let Some(table) = &root.hall else {
            return Ok(None);
        };

        let connection = TableReader::new(self, &[HALL], table).connection(HALL)?;
        Ok(Some(connection.for_hall()))
    }

    /// Eva's settings. `agents` are the agents of this run, which a flag may have changed.
    pub fn eva(&self, root: &RootTable, agents: &[Connection]) -> Result<Option<EvaConfig>> {
        let Some(table) = &root.eva else {
            return Ok(None);
        };
        let reader = TableReader::new(self, &[EVA], table);
        reader.check_eva_kind()?;

        let shared_agents = match &table.share_agent_data {
            Some(SharedAgents::Only(names)) => {
                self.check_agent_names(root, names, &[EVA, "share_agent_data"])?;
                names.clone()
            }
            Some(SharedAgents::All(true)) => {
                agents.iter().map(|agent| agent.name.clone()).collect()
            }
            Some(SharedAgents::All(false)) | None => Vec::new(),
        };

        Ok(Some(EvaConfig {
            connection: reader.connection(EVA)?.for_eva(),
            model: table.model.clone(),
            effort: table.effort,
            offers_tools: table.tools.unwrap_or(true),
            shared_agents,
            shares_hall: table.share_hall.unwrap_or(false),
        }))
    }
}

/// Reads the values of one connection's table, and reports a wrong one with its line and key.
struct TableReader<'a> {
    file: &'a ConfigFile<'a>,
    /// The keys that lead to the table, such as `["agents", "mail"]`.
    key_path: &'a [&'a str],
    table: &'a ConnectionTable,
}

impl<'a> TableReader<'a> {
    fn new(file: &'a ConfigFile<'a>, key_path: &'a [&'a str], table: &'a ConnectionTable) -> Self {
        Self {
            file,
            key_path,
            table,
        }
    }

    /// The connection, as one to an EACP agent. The caller adapts it to any other service.
    fn connection(&self, name: &str) -> Result<Connection> {
        let table = self.table;
        self.check_keys_are_allowed()?;

        let token_header = self.token_header()?;
        let token_file = self.file_path("token_file", table.token_file.as_deref())?;
        let ca_file = self.file_path("ca_file", table.ca_file.as_deref())?;
        let client_cert = self.file_path("client_cert", table.client_cert.as_deref())?;

        Ok(Connection {
            name: name.to_owned(),
            address: table.url.clone(),
            kind: AgentKind::Eacp,
            token: self.token_source(token_file)?,
            token_header,
            ca_file,
            client_cert,
            proxy: self.proxy()?,
            read_only: table.read_only,
            dialect: self.dialect()?.into(),
            service_label: "the agent",
            ack: table.ack.unwrap_or_default(),
            is_token_optional: false,
        })
    }

    /// Refuses a key that belongs to another kind of table.
    fn check_keys_are_allowed(&self) -> Result<()> {
        let table = self.table;
        let restricted_keys: [(&str, bool, &[&str]); 9] = [
            ("ack", table.ack.is_some(), &[HALL]),
            ("kind", table.kind.is_some(), &[EVA, AGENTS]),
            ("model", table.model.is_some(), &[EVA]),
            ("effort", table.effort.is_some(), &[EVA]),
            ("tools", table.tools.is_some(), &[EVA]),
            ("share_agent_data", table.share_agent_data.is_some(), &[EVA]),
            ("share_hall", table.share_hall.is_some(), &[EVA]),
            ("assistant", table.assistant.is_some(), &[AGENTS]),
            ("claim", table.claim.is_some(), &[AGENTS]),
        ];

        let section = self.key_path[0];
        for (key, is_set, allowed_sections) in restricted_keys {
            if is_set && !allowed_sections.contains(&section) {
                let message = format!("only [{}] has this key", allowed_sections.join("] or ["));
                return Err(self.mistake(&[key], &message));
            }
        }

        Ok(())
    }

    fn token_header(&self) -> Result<Option<HeaderName>> {
        let Some(name) = &self.table.token_header else {
            return Ok(None);
        };

        let message = "this takes the name of a header, such as X-Api-Key";
        let header =
            HeaderName::try_from(name).map_err(|_| self.mistake(&["token_header"], message))?;
        Ok(Some(header))
    }

    fn file_path(&self, key: &str, written: Option<&str>) -> Result<Option<PathBuf>> {
        let Some(written) = written else {
            return Ok(None);
        };

        if written.trim().is_empty() {
            return Err(self.mistake(&[key], "this takes the path of a file"));
        }
        Ok(Some(self.file.resolve_path(written)))
    }

    fn token_source(&self, token_file: Option<PathBuf>) -> Result<TokenSource> {
        match (&self.table.token_env, &self.table.token_command, token_file) {
            (None, None, None) => Ok(TokenSource::Stored),
            (Some(name), None, None) => self.token_variable(name),
            (None, Some(command), None) => Ok(TokenSource::Command(command.clone())),
            (None, None, Some(path)) => Ok(TokenSource::File(path)),
            _ => Err(self.mistake(&[], "keep one of token_env, token_command and token_file")),
        }
    }

    fn token_variable(&self, name: &str) -> Result<TokenSource> {
        let is_variable_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_variable_name {
            let message =
                "this takes the name of a variable, such as MAIL_TOKEN, and not the token";
            return Err(self.mistake(&["token_env"], message));
        }

        Ok(TokenSource::Variable(name.to_owned()))
    }

    fn proxy(&self) -> Result<Option<String>> {
        let Some(proxy) = &self.table.proxy else {
            return Ok(None);
        };

        let is_supported = Url::parse(proxy)
            .is_ok_and(|url| matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h"));
        if !is_supported {
            let message = "write it as http://HOST:PORT, https://HOST:PORT, socks5://HOST:PORT \
                           or socks5h://HOST:PORT";
            return Err(self.mistake(&["proxy"], message));
        }
        Ok(Some(proxy.clone()))
    }

    fn dialect(&self) -> Result<Dialect> {
        Dialect::with_overrides(self.table.dialect.clone())
            .map_err(|error| self.mistake(&["dialect", &error.entry], &error.problem))
    }

    fn agent_kind(&self) -> Result<AgentKind> {
        let table = self.table;
        let kind = match &table.kind {
            Some(name) => name
                .parse()
                .map_err(|message| self.mistake(&["kind"], message))?,
            None => AgentKind::Eacp,
        };

        let only_langgraph = "only an agent with kind = \"langgraph\" has this key";
        match kind {
            AgentKind::Eacp if table.assistant.is_some() => {
                Err(self.mistake(&["assistant"], only_langgraph))
            }
            AgentKind::Eacp if table.claim.is_some() => {
                Err(self.mistake(&["claim"], only_langgraph))
            }
            AgentKind::Eacp => Ok(kind),
            AgentKind::LangGraph(_) if !table.dialect.is_empty() => Err(self.mistake(
                &["dialect"],
                "a LangGraph server has fixed field names, and takes no dialect",
            )),
            AgentKind::LangGraph(defaults) => Ok(AgentKind::LangGraph(LangGraphOptions {
                assistant: table.assistant.clone(),
                claim: table.claim.unwrap_or(defaults.claim),
            })),
        }
    }

    /// Checks that `[eva]` names a model if, and only if, it describes a gateway.
    fn check_eva_kind(&self) -> Result<()> {
        let kind = self.table.kind.as_deref().unwrap_or("kernel");

        match (kind, &self.table.model) {
            ("openai", Some(_)) | ("kernel", None) => Ok(()),
            ("openai", None) => {
                Err(self.mistake(&["kind"], "a gateway needs a model: add model = \"NAME\""))
            }
            ("kernel", Some(_)) => Err(self.mistake(
                &["model"],
                "a kernel chooses its own model; for a gateway, add kind = \"openai\"",
            )),
            _ => Err(self.mistake(&["kind"], "write kernel or openai")),
        }
    }

    /// An error about the value at `inner_path` in this table. An empty path means the table.
    fn mistake(&self, inner_path: &[&str], message: &str) -> Error {
        let full_path = [self.key_path, inner_path].concat();
        self.file.mistake(&full_path, message)
    }
}
