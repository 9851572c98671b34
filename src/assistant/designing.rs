//! The tools for designing an API: five that read the document, and the one that proposes a change to it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Scope,
    tool::{ANSWER_LIMIT, Definition, Output, Tool},
};
use crate::{
    cards::{
        Card, CardBody, Table,
        openapi::{self, Operation},
        ops::Op,
    },
    error::{Error, Result},
    json,
    workflows::{
        blocking,
        design::{Design, DocumentSnapshot},
    },
};

pub const INSTRUCTIONS: &str = "You are helping to design an OpenAPI document. You never change it yourself. The \
current document is the authority: read it with the spec tools, and read an operation before you edit it. For a broad \
request, first ask one clarifying question with ask_question, then show_plan, then propose_patch one card at a time, of \
two to five operations, for as long as the request stands. Change only the fragment that is meant, and do not propose \
what is there already. If you lack a fact, ask for it.";
const OPERATIONS_LISTED: usize = 150;
const OPERATIONS_PRESENTED: usize = 2000;

pub fn definitions(scope: &Scope) -> Vec<Definition> {
    [
        Definition::of::<Overview>,
        Definition::of::<ListOperations>,
        Definition::of::<PresentOperations>,
        Definition::of::<GetOperation>,
        Definition::of::<GetSchema>,
        Definition::of::<ProposePatch>,
    ]
    .map(|define| define(scope))
    .into()
}

impl Scope {
    async fn with_design<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Design, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (design, chat) = (
            self.design
                .clone()
                .ok_or_else(|| Error::failed("no document is open"))?,
            self.chat.get().cloned().unwrap_or_default(),
        );
        blocking(move || work(&design, &chat)).await
    }

    async fn snapshot(&self) -> Result<Arc<DocumentSnapshot>> {
        self.with_design(|design, _| design.current()).await
    }
}

/// What `value` refers to, for as long as there is room; the rest by name alone.
fn with_references(document: &Value, value: &Value) -> Value {
    let mut room = ANSWER_LIMIT.saturating_sub(value.to_string().len() + 2000);
    let entry = |(name, target): (&str, &Value)| {
        let left = room
            .checked_sub(name.len() + target.to_string().len())
            .inspect(|left| room = *left);
        (
            name.to_owned(),
            left.map_or("(left out for size)".into(), |_| target.clone()),
        )
    };
    openapi::referenced(document, value)
        .into_iter()
        .take(40)
        .map(entry)
        .collect()
}

/// Read the document's title, version, protocols, counts, tags, servers and security.
#[derive(Deserialize, JsonSchema)]
struct Overview {}

impl Tool for Overview {
    const NAME: &str = "spec.overview";

    async fn run(self, scope: &Scope) -> Result<Output> {
        let document = &scope.snapshot().await?.document;
        let protocol = |(name, operation): (Operation, &Value)| {
            [operation, &document["paths"][&name.path], document]
                .into_iter()
                .find_map(|holder| holder.get("x-protocol"))
                .map_or("http".to_owned(), json::plain)
        };
        let protocols: indexmap::IndexSet<_> =
            openapi::operations(document).map(protocol).collect();
        let names = |kind: &str| {
            Value::from_iter(
                openapi::entries(&document["components"][kind]).map(|(name, _)| name.clone()),
            )
        };
        let counts = json!({"paths": openapi::entries(&document["paths"]).count(), "operations": openapi::operations(document).count()});
        Ok(Output::Data(json!({
            "openapi": document["openapi"], "title": document["info"]["title"], "version": document["info"]["version"],
            "protocols": protocols, "counts": counts, "tags": document["tags"], "servers": document["servers"],
            "security": document["security"], "security_schemes": names("securitySchemes"), "schemas": names("schemas"),
            "extensions": Value::from_iter(openapi::extensions(document).map(|(key, value)| (key, value.clone()))),
        })))
    }
}

/// List the operations as METHOD /path, with their summaries and tags, 150 at a time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListOperations {
    /// Only those whose name, summary or tags hold this text.
    #[serde(default)]
    containing: String,
    /// How many to skip.
    #[serde(default)]
    offset: usize,
}

fn rows(document: &Value) -> impl Iterator<Item = [String; 3]> {
    openapi::operations(document).map(|(name, operation)| {
        let tags: Vec<_> = operation["tags"]
            .as_array()
            .into_iter()
            .flatten()
            .map(json::plain)
            .collect();
        [
            name.to_string(),
            operation["summary"].as_str().unwrap_or_default().to_owned(),
            tags.join(", "),
        ]
    })
}

impl Tool for ListOperations {
    const NAME: &str = "spec.listOperations";

    async fn run(self, scope: &Scope) -> Result<Output> {
        let (document, wanted) = (
            &scope.snapshot().await?.document,
            self.containing.to_lowercase(),
        );
        let all: Vec<_> = rows(document)
            .map(|row| row.join(" | "))
            .filter(|row| row.to_lowercase().contains(&wanted))
            .collect();
        Ok(Output::Data(
            json!({"total": all.len(), "operations": Vec::from_iter(all.iter().skip(self.offset).take(OPERATIONS_LISTED))}),
        ))
    }
}

/// Show the operator all the operations, as a card that is only to be read.
#[derive(Deserialize, JsonSchema)]
struct PresentOperations {}

impl Tool for PresentOperations {
    const NAME: &str = "spec.presentOperations";

    async fn run(self, scope: &Scope) -> Result<Output> {
        let document = &scope.snapshot().await?.document;
        let shown: Vec<_> = rows(document)
            .take(OPERATIONS_PRESENTED)
            .map(|row| row.map(Value::from).into())
            .collect();
        let title = format!(
            "{} of {} operations",
            shown.len(),
            openapi::operations(document).count()
        );
        Ok(Output::Card(Card::new(CardBody::Table(Table {
            title,
            columns: ["Operation", "Summary", "Tags"].map(str::to_owned).into(),
            rows: shown,
        }))))
    }
}

/// Read one operation whole, with what it refers to. You must, before you edit it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetOperation {
    method: String,
    path: String,
}

impl Tool for GetOperation {
    const NAME: &str = "spec.getOperation";

    async fn run(self, scope: &Scope) -> Result<Output> {
        let name = Operation {
            method: self.method.to_lowercase(),
            path: self.path,
        };
        scope.with_design(move |design, chat| {
            let document = &design.current()?.document;
            let operation = name.within(document).filter(|_| openapi::METHODS.contains(&name.method.as_str()));
            let operation = operation.ok_or_else(|| Error::failed(format!("there is no {name}")))?;
            let shared = openapi::entries(&document["paths"][&name.path]).filter(|(key, _)| !openapi::METHODS.contains(&key.as_str()));
            let mut read = json!({"operation": operation, "path_item": Value::from_iter(shared.map(|(key, value)| (key, value.clone())))});
            read["referenced"] = with_references(document, &read);
            design.note_read(chat, name, operation.clone()).map(|()| Output::Data(read))
        }).await
    }
}

/// Read one component schema whole, with what it refers to.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetSchema {
    name: String,
}

impl Tool for GetSchema {
    const NAME: &str = "spec.getSchema";

    async fn run(self, scope: &Scope) -> Result<Output> {
        let (document, name) = (
            &scope.snapshot().await?.document,
            self.name.trim_start_matches(openapi::SCHEMAS),
        );
        let schema = document["components"]["schemas"]
            .get(name)
            .ok_or_else(|| Error::failed(format!("there is no schema {name}")))?;
        Ok(Output::Data(
            json!({"schema": schema, "referenced": with_references(document, schema)}),
        ))
    }
}

/// Propose one change to the document as a card, of at most five operations. The operator applies or rejects it.
/// A value for an operation that exists is merged into it, and a parameter is known by its in and its name.
#[derive(Deserialize, JsonSchema)]
struct ProposePatch {
    /// Always "spec".
    #[serde(default)]
    target: Option<String>,
    /// One line for the operator.
    summary: String,
    ops: Vec<Op>,
}

impl Tool for ProposePatch {
    const NAME: &str = "propose_patch";

    async fn run(self, scope: &Scope) -> Result<Output> {
        super::offering::check_summary(&self.summary)?;
        if self.target.is_some_and(|target| target != "spec") {
            return Err(Error::usage("target: write \"spec\""));
        }
        let patch = scope
            .with_design(|design, chat| design.propose(chat, self.summary, self.ops))
            .await?;
        Ok(Output::Card(Card::new(CardBody::Patch(patch.into()))))
    }
}
