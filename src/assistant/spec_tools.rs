//! The tools for designing an API. Five read the OpenAPI document, and one proposes a change to it.
//!
//! The doc comments on the input types are written for the model.

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    card_tools::check_summary,
    design_step_tool::SuggestDesignStep,
    scope::ToolScope,
    size_limit::MAX_ANSWER_BYTES,
    tool::{Tool, ToolDefinition, ToolOutput},
};
use crate::{
    cards::{
        CardBody, TableCard,
        openapi::{self, ApiOperation, PathItem},
        ops::Op,
    },
    error::{Error, Result},
    json,
    workflows::design::Design,
};

pub const INSTRUCTIONS: &str = "You are helping to design an OpenAPI document. You never change \
    it yourself. The current document is the authority: read it with the spec tools, and read an \
    operation before you edit it. For a broad request, first ask one clarifying question with \
    ask_question, then show_plan, then propose_patch one card at a time, of two to five \
    operations, for as long as the request stands. Change only the fragment that is meant, and do \
    not propose what is there already. If you lack a fact, ask for it.";

const OPERATIONS_PER_PAGE: usize = 150;
const MAX_OPERATIONS_ON_CARD: usize = 2000;
const MAX_REFERENCES: usize = 40;
/// The part of an answer that is set aside for its keys, and for the references that do not fit.
const ANSWER_OVERHEAD_BYTES: usize = 2000;

/// Returns no tools if the chat is not about an OpenAPI document.
pub fn definitions(scope: &ToolScope) -> Vec<ToolDefinition> {
    if scope.design.is_none() {
        return Vec::new();
    }

    vec![
        ToolDefinition::of::<Overview>(scope),
        ToolDefinition::of::<ListOperations>(scope),
        ToolDefinition::of::<PresentOperations>(scope),
        ToolDefinition::of::<GetOperation>(scope),
        ToolDefinition::of::<GetSchema>(scope),
        ToolDefinition::of::<ProposeSpecPatch>(scope),
        ToolDefinition::of::<SuggestDesignStep>(scope),
    ]
}

/// Read the document's title, version, protocols, counts, tags, servers and security.
#[derive(Deserialize, JsonSchema)]
struct Overview {}

impl Tool for Overview {
    const NAME: &str = "spec.overview";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let document = &scope.snapshot().await?.document;

        let protocols: IndexSet<_> = openapi::operations(document)
            .map(|(name, operation)| protocol_of(document, &name, operation))
            .collect();
        let extensions: Value = openapi::extensions(document)
            .map(|(key, value)| (key, value.clone()))
            .collect();

        Ok(ToolOutput::Data(json!({
            "openapi": document["openapi"],
            "title": document["info"]["title"],
            "version": document["info"]["version"],
            "protocols": protocols,
            "counts": {
                "paths": openapi::entries(&document["paths"]).count(),
                "webhooks": openapi::entries(&document["webhooks"]).count(),
                "operations": openapi::operations(document).count(),
            },
            "tags": document["tags"],
            "servers": document["servers"],
            "security": document["security"],
            "security_schemes": component_names(document, "securitySchemes"),
            "schemas": component_names(document, "schemas"),
            "extensions": extensions,
        })))
    }
}

/// The `x-protocol` of the operation, or else of its path, or else of the whole document.
fn protocol_of(document: &Value, name: &ApiOperation, operation: &Value) -> String {
    let path_fields = name.path_item_in(document).shared_fields();
    let protocol = [operation, &path_fields, document]
        .into_iter()
        .find_map(|object| object.get("x-protocol"));

    match protocol {
        Some(protocol) => json::plain_text(protocol),
        None => "http".to_owned(),
    }
}

fn component_names<'a>(document: &'a Value, section: &str) -> Vec<&'a String> {
    openapi::entries(&document["components"][section])
        .map(|(name, _)| name)
        .collect()
}

/// List the operations as METHOD /path, with their summaries and tags, 150 at a time. A webhook
/// has webhook:NAME as its path.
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

impl Tool for ListOperations {
    const NAME: &str = "spec.listOperations";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let document = &scope.snapshot().await?.document;
        let search_text = self.containing.to_lowercase();

        let matching: Vec<_> = operation_rows(document)
            .map(|row| row.join(" | "))
            .filter(|line| line.to_lowercase().contains(&search_text))
            .collect();
        let page: Vec<_> = matching
            .iter()
            .skip(self.offset)
            .take(OPERATIONS_PER_PAGE)
            .collect();

        let mut data = json!({"total": matching.len(), "operations": page});
        let unread = unread_path_items(document);
        if !unread.is_empty() {
            data["paths_that_cannot_be_read"] = Value::Object(unread);
        }
        Ok(ToolOutput::Data(data))
    }
}

/// The first page of the paths whose `$ref` does not lead into this file, each with that `$ref`.
fn unread_path_items(document: &Value) -> Map<String, Value> {
    PathItem::all(document)
        .filter_map(|item| Some((item.name.clone(), item.unread_reference()?.into())))
        .take(OPERATIONS_PER_PAGE)
        .collect()
}

/// One row for each operation: its method and path, its summary, and its tags.
fn operation_rows(document: &Value) -> impl Iterator<Item = [String; 3]> {
    openapi::operations(document).map(|(name, operation)| {
        let summary = operation["summary"].as_str().unwrap_or_default();
        let tags = match operation["tags"].as_array() {
            Some(tags) => tags.iter().map(json::plain_text).collect(),
            None => Vec::new(),
        };

        [name.to_string(), summary.to_owned(), tags.join(", ")]
    })
}

/// Show the operator all the operations, as a card that is only to be read.
#[derive(Deserialize, JsonSchema)]
struct PresentOperations {}

impl Tool for PresentOperations {
    const NAME: &str = "spec.presentOperations";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let document = &scope.snapshot().await?.document;

        let total = openapi::operations(document).count();
        let rows: Vec<_> = operation_rows(document)
            .take(MAX_OPERATIONS_ON_CARD)
            .map(|row| Vec::from(row.map(Value::from)))
            .collect();

        let table = TableCard {
            title: format!("{} of {total} operations", rows.len()),
            columns: ["Operation", "Summary", "Tags"].map(str::to_owned).into(),
            rows,
        };
        Ok(ToolOutput::card(CardBody::Table(table)))
    }
}

/// Read one operation whole, with what it refers to. You must, before you edit it. The answer's
/// patch_path says where it is in the document.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetOperation {
    method: String,
    path: String,
}

impl Tool for GetOperation {
    const NAME: &str = "spec.getOperation";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let name = ApiOperation {
            method: self.method.to_lowercase(),
            path: self.path,
        };

        let data = scope
            .with_design(|design, chat_id| read_operation(design, chat_id, name))
            .await?;
        Ok(ToolOutput::Data(data))
    }
}

/// Reads an operation, and records that this chat has read it and so may propose changes to it.
fn read_operation(design: &Design, chat_id: &str, mut name: ApiOperation) -> Result<Value> {
    let document = &design.current()?.document;

    // The model may give a webhook's name as the document spells it.
    if name.definition_in(document).is_none() && document["webhooks"].get(&name.path).is_some() {
        name.path.insert_str(0, openapi::WEBHOOK_PREFIX);
    }

    let path_item = name.path_item_in(document);
    let operation = match path_item.get(&name.method) {
        Some(operation) if openapi::is_method(&name.method) => operation,
        _ => return Err(Error::failed(format!("there is no {name}"))),
    };

    // The other fields of the path, such as its parameters, apply to this operation too.
    let mut data = json!({"operation": operation, "path_item": path_item.shared_fields()});
    data["referenced"] = referenced_values(document, &data);

    if let Some(location) = path_item.location_of(&name.method) {
        data["patch_path"] = json!(location.steps());
    }

    design.record_operation_read(chat_id, name, operation.clone())?;
    Ok(data)
}

/// The targets of the `$ref`s in `value`, by reference. A target that would not fit in the answer
/// together with `value` is only named.
fn referenced_values(document: &Value, value: &Value) -> Value {
    let used_bytes = value.to_string().len() + ANSWER_OVERHEAD_BYTES;
    let mut free_bytes = MAX_ANSWER_BYTES.saturating_sub(used_bytes);

    let references = openapi::referenced_values(document, value);
    let mut targets = Map::new();

    for (reference, target) in references.into_iter().take(MAX_REFERENCES) {
        let size = reference.len() + target.to_string().len();

        if size <= free_bytes {
            free_bytes -= size;
            targets.insert(reference.to_owned(), target.clone());
        } else {
            targets.insert(reference.to_owned(), "(left out for size)".into());
        }
    }

    Value::Object(targets)
}

/// Read one component schema whole, with what it refers to.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetSchema {
    name: String,
}

impl Tool for GetSchema {
    const NAME: &str = "spec.getSchema";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let document = &scope.snapshot().await?.document;

        // The model may give a whole `$ref` instead of a name.
        let name = self.name.trim_start_matches(openapi::SCHEMA_REF_PREFIX);
        let Some(schema) = document["components"]["schemas"].get(name) else {
            return Err(Error::failed(format!("there is no schema {name}")));
        };

        let data = json!({"schema": schema, "referenced": referenced_values(document, schema)});
        Ok(ToolOutput::Data(data))
    }
}

/// Propose one change to the document as a card, of at most five operations. The operator applies
/// or rejects it. A value for an operation that exists is merged into it, and a parameter is known
/// by its in and its name. Any other list gains items with add, and is replaced with replace. To
/// put a definition in the place of a $ref, replace the object that holds the $ref.
#[derive(Deserialize, JsonSchema)]
struct ProposeSpecPatch {
    /// Always "spec".
    #[serde(default)]
    target: Option<String>,
    /// One line for the operator.
    summary: String,
    ops: Vec<Op>,
}

impl Tool for ProposeSpecPatch {
    const NAME: &str = "propose_patch";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        check_summary(&self.summary)?;
        if self.target.is_some_and(|target| target != "spec") {
            return Err(Error::usage("target: write \"spec\""));
        }

        let patch = scope
            .with_design(|design, chat_id| design.propose(chat_id, self.summary, self.ops))
            .await?;
        Ok(ToolOutput::card(CardBody::Patch(patch.into())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pet_shop() -> Value {
        json!({
            "openapi": "3.1.0",
            "paths": {
                "/pets": {"$ref": "#/components/pathItems/Pets"},
                "/far": {"$ref": "far.yaml"},
            },
            "webhooks": {"sold": {"post": {}}},
            "components": {"pathItems": {"Pets": {"get": {}}}},
        })
    }

    fn patch_path_of(method: &str, path: &str) -> Value {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("api.json");
        std::fs::write(&file, pet_shop().to_string()).unwrap();

        let design = Design::open(&file).unwrap();
        let name = ApiOperation {
            method: method.to_owned(),
            path: path.to_owned(),
        };
        read_operation(&design, "chat", name).unwrap()["patch_path"].clone()
    }

    #[test]
    fn an_operation_behind_a_reference_says_where_it_is() {
        let expected = json!(["components", "pathItems", "Pets", "get"]);

        assert_eq!(patch_path_of("get", "/pets"), expected);
    }

    #[test]
    fn a_webhook_is_read_with_or_without_its_prefix() {
        for name in ["webhook:sold", "sold"] {
            assert_eq!(
                patch_path_of("post", name),
                json!(["webhooks", "sold", "post"])
            );
        }
    }

    #[test]
    fn a_path_in_another_file_is_named() {
        let unread = Value::Object(unread_path_items(&pet_shop()));

        assert_eq!(unread, json!({"/far": "far.yaml"}));
    }
}
