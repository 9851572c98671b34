//! Lists a server's assistants, and finds the one that the operator means.

use serde_json::json;
use uuid::Uuid;

use super::{Server, wire::Assistant};
use crate::{
    config::address,
    error::{Error, ErrorKind, Result},
    model::{list::PAGE_SIZE, settings::Profile},
    net::Call,
};

const MOST_ASSISTANTS: usize = 5000;
const NAMES_IN_A_MESSAGE: usize = 20;

impl Server {
    /// At most `limit` assistants, in the server's order.
    pub(super) async fn assistants(&self, limit: usize) -> Result<Vec<Assistant>> {
        let mut assistants: Vec<Assistant> = Vec::new();

        while assistants.len() < limit {
            let query = json!({"limit": PAGE_SIZE, "offset": assistants.len()});
            let page: Vec<Assistant> = self.read(&Call::post("/assistants/search", &query)).await?;

            let is_last_page = page.len() < PAGE_SIZE;
            assistants.extend(page);
            if is_last_page {
                break;
            }
        }
        Ok(assistants)
    }

    pub(super) async fn list_profiles(&self) -> Result<Vec<Profile>> {
        let mut profiles: Vec<Profile> = self
            .all_assistants()
            .await?
            .iter()
            .map(profile_of)
            .collect();
        profiles.sort_by(|one, other| one.name.cmp(&other.name));

        Ok(profiles)
    }

    async fn all_assistants(&self) -> Result<Vec<Assistant>> {
        let assistants = self.assistants(MOST_ASSISTANTS + 1).await?;
        if assistants.len() > MOST_ASSISTANTS {
            let error = Error::failed(format!("the server has over {MOST_ASSISTANTS} assistants"));
            return Err(error.with_hint("Set assistant to the id of one in the config"));
        }
        Ok(assistants)
    }

    pub(super) async fn assistant(&self, id: &str) -> Result<Assistant> {
        self.read(&Call::get(address::path(&["assistants", id])?))
            .await
    }

    /// The newest version comes first.
    pub(super) async fn versions(
        &self,
        id: &str,
        limit: usize,
        offset: u64,
    ) -> Result<Vec<Assistant>> {
        let path = address::path(&["assistants", id, "versions"])?;

        self.read(&Call::post(
            path,
            &json!({"limit": limit, "offset": offset}),
        ))
        .await
    }

    /// `wanted` is an id or a name. With `None`, the server must have exactly one assistant.
    pub(super) async fn find_assistant(&self, wanted: Option<&str>) -> Result<Assistant> {
        if let Some(id) = wanted.filter(|wanted| Uuid::try_parse(wanted).is_ok()) {
            return self.assistant(id).await;
        }

        let (mut matching, others): (Vec<_>, Vec<_>) = self
            .all_assistants()
            .await?
            .into_iter()
            .partition(|assistant| wanted.is_none_or(|name| profile_of(assistant).name == name));

        match (wanted, matching.len()) {
            (_, 1) => Ok(matching.remove(0)),
            (None, 0) => Err(Error::new(
                ErrorKind::NotOffered,
                "this server has no assistants",
            )),
            (None, count) => {
                let problem = format!("this server has {count} assistants");
                Err(choice_needed(problem, &names_of(&matching)))
            }
            (Some(name), 0) => {
                let problem = format!("this server has no assistant named {name}");
                Err(choice_needed(problem, &names_of(&others)))
            }
            (Some(name), count) => {
                let problem = format!("this server has {count} assistants named {name}");
                Err(choice_needed(problem, &ids_of(&matching)))
            }
        }
    }
}

fn choice_needed(problem: String, choices: &str) -> Error {
    let hint = format!("Name one with --assistant, or as assistant in the config: {choices}");

    Error::new(ErrorKind::ProfileNeeded, problem).with_hint(hint)
}

fn ids_of(assistants: &[Assistant]) -> String {
    let ids: Vec<&str> = assistants
        .iter()
        .map(|assistant| assistant.assistant_id.as_str())
        .collect();

    ids.join(", ")
}

pub fn profile_of(assistant: &Assistant) -> Profile {
    let name = if assistant.name.is_empty() {
        &assistant.graph_id
    } else {
        &assistant.name
    };

    Profile {
        id: assistant.assistant_id.clone(),
        name: name.clone(),
        description: format!("graph {}  {}", assistant.graph_id, assistant.description)
            .trim_end()
            .to_owned(),
    }
}

/// The first names, as a list for a message.
pub fn names_of(assistants: &[Assistant]) -> String {
    let mut names: Vec<String> = assistants
        .iter()
        .map(|assistant| profile_of(assistant).name)
        .collect();
    names.sort();

    if names.len() > NAMES_IN_A_MESSAGE {
        names.truncate(NAMES_IN_A_MESSAGE);
        names.push("…".to_owned());
    }
    names.join(", ")
}
