//! The config file's format: reading it with mistakes placed by line and key, and adding a connection to it.

use std::{fs, path::Path};

use indexmap::IndexMap;
use reqwest::header::HeaderName;
use serde::Deserialize;

use super::{
    AckPolicy, Address, AgentKind, Connection, Dialect, EVA, Eva, EventOptions, HALL,
    LangGraphOptions, Overrides, Remap, TokenSource, module::Module,
};
use crate::{
    error::{Error, ErrorContext, Result},
    files,
};

const SIZE_LIMIT: u64 = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Contents {
    pub actor: Option<String>,
    pub theme: Option<String>,
    pub bell: bool,
    pub ascii: bool,
    pub mouse: bool,
    keys: IndexMap<String, IndexMap<String, Keys>>,
    pub viewer: Option<String>,
    pub download_dir: Option<String>,
    pub events: EventOptions,
    agents: IndexMap<String, Table>,
    hall: Option<Table>,
    eva: Option<Table>,
    module: Module,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    url: Address,
    token_env: Option<String>,
    token_command: Option<String>,
    token_file: Option<String>,
    token_header: Option<String>,
    ca_file: Option<String>,
    client_cert: Option<String>,
    proxy: Option<String>,
    #[serde(default)]
    read_only: bool,
    #[serde(default)]
    dialect: IndexMap<String, toml::Value>,
    ack: Option<AckPolicy>,
    kind: Option<String>,
    assistant: Option<String>,
    claim: Option<bool>,
    model: Option<String>,
    share_agent_data: Option<Sharing>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "write true, false, or a list of agents' names")]
enum Sharing {
    All(bool),
    Only(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "write a key in quotes, or a list of them")]
enum Keys {
    One(String),
    Several(Vec<String>),
}

pub struct ConfigFile<'a> {
    path: &'a Path,
    text: String,
}

impl<'a> ConfigFile<'a> {
    /// A file that does not exist reads as an empty one.
    pub fn read(path: &'a Path) -> Result<Self> {
        let text = if path.exists() {
            files::read_text(path, SIZE_LIMIT)
        } else {
            Ok(String::new())
        };
        Ok(Self {
            path,
            text: text.map_err(|error| Error::usage(error.to_string()))?,
        })
    }

    pub fn contents(&self) -> Result<Contents> {
        let document = toml::Deserializer::parse(&self.text).map_err(|error| {
            let offset = error.span().unwrap_or_default().start;
            Error::usage(error.message()).context(self.place_at(offset, self.key_on_line(offset)))
        })?;
        serde_path_to_error::deserialize(document).map_err(|error| {
            let offset = error.inner().span().unwrap_or_default().start;
            Error::usage(error.inner().message())
                .context(self.place_at(offset, &error.path().to_string()))
        })
    }

    pub fn agents(&self, contents: &Contents) -> Result<Vec<Connection>> {
        let agent = |(name, table): (&String, &Table)| {
            if name == HALL && contents.hall.is_some() {
                return Err(
                    Error::usage("this name is the hall's").context(self.place(&["agents", name]))
                );
            }
            let connection = self.connection(name, &["agents", name], table, "the agent")?;
            Ok(connection.of_kind(self.agent_kind(name, table)?))
        };
        contents.agents.iter().map(agent).collect()
    }

    fn agent_kind(&self, name: &str, table: &Table) -> Result<AgentKind> {
        let mistake = |key: &str, fault: &str| {
            Error::usage(fault).context(self.place(&["agents", name, key]))
        };
        let kind = table
            .kind
            .as_deref()
            .unwrap_or("eacp")
            .parse()
            .map_err(|fault| mistake("kind", fault))?;

        let only_langgraph = "only an agent with kind = \"langgraph\" has this key";
        match kind {
            AgentKind::Eacp if table.assistant.is_some() => {
                Err(mistake("assistant", only_langgraph))
            }
            AgentKind::Eacp if table.claim.is_some() => Err(mistake("claim", only_langgraph)),
            AgentKind::Eacp => Ok(kind),
            AgentKind::LangGraph(_) if !table.dialect.is_empty() => Err(mistake(
                "dialect",
                "a LangGraph server has fixed field names, and takes no dialect",
            )),
            AgentKind::LangGraph(defaults) => Ok(AgentKind::LangGraph(LangGraphOptions {
                assistant: table.assistant.clone(),
                claim: table.claim.unwrap_or(defaults.claim),
            })),
        }
    }

    pub fn hall(&self, contents: &Contents) -> Result<Option<Connection>> {
        contents
            .hall
            .as_ref()
            .map(|table| self.connection(HALL, &[HALL], table, "the hall"))
            .transpose()
    }

    /// `agents` are those of this run, which a flag may have narrowed or replaced.
    pub fn eva(&self, contents: &Contents, agents: &[Connection]) -> Result<Option<Eva>> {
        let Some(table) = &contents.eva else {
            return Ok(None);
        };
        let mistake =
            |key: &str, fault: &str| Err(Error::usage(fault).context(self.place(&[EVA, key])));
        match (table.kind.as_deref().unwrap_or("kernel"), &table.model) {
            ("openai", Some(_)) | ("kernel", None) => {}
            ("openai", None) => {
                return mistake("kind", "a gateway needs a model: add model = \"NAME\"");
            }
            ("kernel", Some(_)) => {
                return mistake(
                    "model",
                    "a kernel chooses its own model; for a gateway, add kind = \"openai\"",
                );
            }
            _ => return mistake("kind", "write kernel or openai"),
        }
        let shared_agents = match &table.share_agent_data {
            Some(Sharing::Only(names)) => {
                self.known_agents(contents, names, &[EVA, "share_agent_data"])?
            }
            Some(Sharing::All(true)) => agents.iter().map(|agent| agent.name.clone()).collect(),
            Some(Sharing::All(false)) | None => Vec::new(),
        };
        let connection = Connection {
            is_token_optional: true,
            ..self.connection(EVA, &[EVA], table, "Eva")?
        };
        Ok(Some(Eva {
            connection,
            model: table.model.clone(),
            shared_agents,
        }))
    }

    pub fn remaps(&self, contents: &Contents) -> Vec<Remap> {
        let all = contents.keys.iter().flat_map(|(context, actions)| {
            actions
                .iter()
                .map(move |(action, keys)| (context, action, keys))
        });
        Vec::from_iter(all.map(|(context, action, keys)| Remap {
            name: format!("{context}.{action}"),
            keys: match keys {
                Keys::One(key) => vec![key.clone()],
                Keys::Several(keys) => keys.clone(),
            },
            origin: self.place(&["keys", context, action]),
        }))
    }

    pub fn module(&self, contents: &Contents, overrides: &Overrides) -> Result<Module> {
        let mut module = contents.module.clone();
        module.socket = module
            .socket
            .map(|socket| self.locate(&socket.to_string_lossy()));
        self.known_agents(contents, &module.agents, &["module", "agents"])?;
        // The opt-in is for the agent that the file gives that name, and not for one that a flag puts in its place.
        module.agents.retain(|_| overrides.agent_url.is_none());
        Ok(module)
    }

    fn known_agents(
        &self,
        contents: &Contents,
        names: &[String],
        keys: &[&str],
    ) -> Result<Vec<String>> {
        match names
            .iter()
            .find(|name| !contents.agents.contains_key(*name))
        {
            Some(unknown) => {
                Err(Error::usage(format!("no agent is named {unknown}")).context(self.place(keys)))
            }
            None => Ok(names.to_vec()),
        }
    }

    fn connection(
        &self,
        name: &str,
        keys: &[&str],
        table: &Table,
        service: &'static str,
    ) -> Result<Connection> {
        let mistake = |below: &[&str], fault: &str| {
            Error::usage(fault).context(self.place(&[keys, below].concat()))
        };
        // Each row is a key, the tables that may have it, and whether this table has it.
        let particular: [(&str, &[&str], bool); 6] = [
            ("ack", &[HALL], table.ack.is_some()),
            ("kind", &[EVA, "agents"], table.kind.is_some()),
            ("model", &[EVA], table.model.is_some()),
            ("share_agent_data", &[EVA], table.share_agent_data.is_some()),
            ("assistant", &["agents"], table.assistant.is_some()),
            ("claim", &["agents"], table.claim.is_some()),
        ];
        for (key, owners, is_set) in particular {
            if is_set && !owners.contains(&keys[0]) {
                return Err(mistake(
                    &[key],
                    &format!("only [{}] has this key", owners.join("] or [")),
                ));
            }
        }
        let token_header = table
            .token_header
            .as_deref()
            .map(HeaderName::try_from)
            .transpose();
        let token_header = token_header.map_err(|_| {
            mistake(
                &["token_header"],
                "this takes the name of a header, such as X-Api-Key",
            )
        })?;
        let paths = [
            ("token_file", &table.token_file),
            ("ca_file", &table.ca_file),
            ("client_cert", &table.client_cert),
        ];
        if let Some((key, _)) = paths
            .into_iter()
            .find(|(_, path)| path.as_ref().is_some_and(|path| path.trim().is_empty()))
        {
            return Err(mistake(&[key], "this takes the path of a file"));
        }
        let mut sources = [
            table.token_env.clone().map(TokenSource::Variable),
            table.token_command.clone().map(TokenSource::Command),
            table
                .token_file
                .as_deref()
                .map(|file| TokenSource::File(self.locate(file))),
        ]
        .into_iter()
        .flatten();
        let token = sources.next().unwrap_or(TokenSource::Stored);
        if sources.next().is_some() {
            return Err(mistake(
                &[],
                "keep one of token_env, token_command and token_file",
            ));
        }
        if table
            .token_env
            .as_ref()
            .is_some_and(|name| !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
        {
            return Err(mistake(
                &["token_env"],
                "this takes the name of a variable, such as MAIL_TOKEN, and not the token",
            ));
        }
        if table.proxy.as_ref().is_some_and(|proxy| !is_proxy(proxy)) {
            let fix = "write it as http://HOST:PORT, https://HOST:PORT, socks5://HOST:PORT or socks5h://HOST:PORT";
            return Err(mistake(&["proxy"], fix));
        }
        let dialect = Dialect::with(table.dialect.clone())
            .map_err(|error| mistake(&["dialect", &error.entry], &error.problem))?;
        Ok(Connection {
            name: name.to_owned(),
            address: table.url.clone(),
            kind: AgentKind::Eacp,
            token,
            token_header,
            ca_file: table.ca_file.as_deref().map(|file| self.locate(file)),
            client_cert: table.client_cert.as_deref().map(|file| self.locate(file)),
            proxy: table.proxy.clone(),
            read_only: table.read_only,
            dialect: dialect.into(),
            service,
            ack: table.ack.unwrap_or_default(),
            is_token_optional: false,
        })
    }

    /// A relative path starts at the config file, so that it means the same from any folder.
    pub fn locate(&self, typed: &str) -> std::path::PathBuf {
        self.path
            .parent()
            .unwrap_or(Path::new(""))
            .join(files::expand_home(typed))
    }

    /// The file, line and key of a value, for a message about it.
    pub fn place(&self, keys: &[&str]) -> String {
        let document = toml_edit::Document::parse(self.text.as_str()).ok();
        let item = document.as_ref().and_then(|document| {
            keys.iter()
                .try_fold(document.as_item(), |item, key| item.get(key))
        });
        self.place_at(
            item.and_then(toml_edit::Item::span)
                .unwrap_or_default()
                .start,
            &keys.join("."),
        )
    }

    // The line itself is never quoted: someone may have put a token on it.
    fn place_at(&self, offset: usize, key: &str) -> String {
        let line = self
            .text
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count()
            + 1;
        let key = if key.is_empty() {
            String::new()
        } else {
            format!(", key {key}")
        };
        format!("{}, line {line}{key}", self.path.display())
    }

    fn key_on_line(&self, offset: usize) -> &str {
        let start = self
            .text
            .get(..offset)
            .and_then(|before| before.rfind('\n'))
            .map_or(0, |newline| newline + 1);
        let line = self.text[start..].lines().next().unwrap_or_default().trim();
        line.strip_prefix('[')
            .and_then(|table| table.split(']').next())
            .or_else(|| Some(line.split_once('=')?.0.trim()))
            .unwrap_or_default()
    }
}

fn is_proxy(text: &str) -> bool {
    url::Url::parse(text)
        .is_ok_and(|url| matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h"))
}

/// Adds an agent and the actor, keeping whatever else the file holds.
pub fn add_agent(path: &Path, connection: &Connection, actor: &str) -> Result<()> {
    let doing = format!("cannot update {}", path.display());
    let mut document: toml_edit::DocumentMut =
        ConfigFile::read(path)?.text.parse().context(&doing)?;
    document.insert("actor", toml_edit::value(actor));
    let mut implicit = toml_edit::Table::new();
    implicit.set_implicit(true);
    let agents = document
        .entry("agents")
        .or_insert(implicit.into())
        .as_table_like_mut();
    let mut agent = toml_edit::Table::new();
    if connection.kind != AgentKind::Eacp {
        agent.insert("kind", toml_edit::value(connection.kind.name()));
    }
    agent.insert("url", toml_edit::value(connection.address.as_str()));
    if let Some(header) = &connection.token_header {
        agent.insert("token_header", toml_edit::value(header.as_str()));
    }
    agents
        .ok_or("agents is not a table")
        .context(&doing)?
        .insert(&connection.name, agent.into());
    fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).context(&doing)?;
    // Writing to the resolved path keeps a link into a dotfiles folder a link.
    files::save(
        &fs::canonicalize(path).unwrap_or(path.to_owned()),
        document.to_string().as_bytes(),
        true,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agents(text: &str) -> Result<Vec<Connection>> {
        let file = ConfigFile {
            path: Path::new("/etc/config.toml"),
            text: text.to_owned(),
        };
        file.agents(&file.contents()?)
    }

    #[test]
    fn a_mistake_names_its_line_and_key() {
        let head = "actor = \"me\"\n[agents.mail]\nurl = \"http://h\"\n";
        let mistakes = [
            (
                "token = \"hunter\"",
                "line 4, key agents.mail.token: unknown field",
            ),
            (
                "read_only = \"yes\"",
                "line 4, key agents.mail.read_only: invalid type",
            ),
            ("token_env = hunter", "line 4, key token_env:"),
            (
                "token_env = \"hunter-2\"",
                "line 4, key agents.mail.token_env: this takes the name",
            ),
            (
                "kind = \"openai\"",
                "line 4, key agents.mail.kind: write eacp or langgraph",
            ),
            (
                "claim = false",
                "line 4, key agents.mail.claim: only an agent with kind = \"langgraph\"",
            ),
            (
                "token_header = \"Key: hunter\"",
                "line 4, key agents.mail.token_header: this takes the name",
            ),
            ("[agents.mail]", "line 4, key agents.mail: duplicate"),
            (
                "proxy = \"localhost:1080\"",
                "line 4, key agents.mail.proxy: write it as",
            ),
            (
                "token_env = \"A\"\ntoken_file = \"b\"",
                "line 2, key agents.mail: keep one",
            ),
            (
                "[agents.mail.dialect]\nlist_item = []",
                "line 5, key agents.mail.dialect.list_item: no such",
            ),
            (
                "[agents.mail.dialect]\n\ncase_id = [\"a.b\"]",
                "line 6, key agents.mail.dialect.case_id: \"a.b\" is not",
            ),
            (
                "[agents.other]\nurl = \"http://u:hunter@h\"",
                "line 5, key agents.other.url: the address must",
            ),
        ];
        for (tail, wanted) in mistakes {
            let error = agents(&format!("{head}{tail}\n")).unwrap_err();
            assert!(
                error.message.contains(wanted) && !error.message.contains("hunter"),
                "{error}"
            );
            assert_eq!(error.exit_code(), 2);
        }
    }

    #[test]
    fn agents_keep_the_order_of_the_file_and_paths_start_at_it() {
        let found = agents(
            "[agents.z]\nurl = \"http://z/\"\nca_file = \"ca.pem\"\n[agents.a]\nurl = \"http://a\"",
        )
        .unwrap();
        assert_eq!([&found[0].name, &found[1].name], ["z", "a"]);
        assert_eq!(found[0].ca_file.as_deref(), Some(Path::new("/etc/ca.pem")));
    }

    #[test]
    fn adding_an_agent_keeps_comments() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.toml");
        fs::write(&path, "# mine\ntheme = \"dark\"\n").unwrap();
        let address = "http://h/".to_owned().try_into().unwrap();
        add_agent(
            &path,
            &Connection::plain("почта 1", address, TokenSource::Stored).unwrap(),
            "a\"b",
        )
        .unwrap();
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.starts_with("# mine\ntheme = \"dark\"\n"));
        assert_eq!(agents(&text).unwrap()[0].name, "почта 1");
    }
}
