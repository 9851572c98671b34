//! An agent's OpenAPI 3 or Swagger 2 document, with its paths matched to the protocol's routes.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::schema::{Field, Schema, resolve};
use crate::json;

/// The routes by which the agent's part of a document is recognised. It must have two of them.
const LANDMARKS: [&str; 6] = [
    "manifest",
    "attention-cases",
    "settings",
    "jobs",
    "commands",
    "events",
];
const LEAST_LANDMARKS: usize = 2;

/// A document that describes the agent.
pub struct ApiDocument {
    /// The path at which the document is served.
    pub location: String,
    content: Value,
    /// What the document's paths have before the protocol's routes, such as `/agent-api/v1`.
    prefix: String,
}

/// One method of one path.
pub struct Operation<'a> {
    root: &'a Value,
    path_item: &'a Value,
    operation: &'a Value,
}

impl ApiDocument {
    /// Returns `None` unless `content` is an API's document and describes the agent at `base_path`.
    pub fn new(content: Value, location: &str, base_path: &str) -> Option<Self> {
        content.get("openapi").or(content.get("swagger"))?;

        let prefixes = agent_prefixes(&content);
        let is_agents_own = segments(location).starts_with(&segments(base_path));

        let prefix = match prefixes.as_slice() {
            // A proxy may have changed the path, but what is under the agent's address is its own.
            [only] if is_agents_own => only,
            _ => prefixes
                .iter()
                .filter(|prefix| leads_to_agent(&content, prefix, base_path))
                .max_by_key(|prefix| segments(prefix).len())?,
        };

        Some(Self {
            location: location.to_owned(),
            prefix: prefix.clone(),
            content,
        })
    }

    /// The operations at a route of the protocol. In `route`, a `*` ends a segment that may go on
    /// in any way, as in `/attention-cases/*/select-*`.
    pub fn operations(&self, method: &str, route: &str) -> Vec<Operation<'_>> {
        let pattern = format!("{}{route}", self.prefix);
        let mut operations = Vec::new();

        for (path, path_item) in json::entries(&self.content["paths"]) {
            let path_item = resolve(&self.content, path_item);

            if matches_route(path, &pattern)
                && let Some(operation) = path_item.get(method)
            {
                operations.push(Operation {
                    root: &self.content,
                    path_item,
                    operation,
                });
            }
        }

        operations
    }
}

impl<'a> Operation<'a> {
    /// A parameter that is an object stands for its fields, each of which is sent by itself.
    pub fn query_parameters(&self) -> Vec<Field<'a>> {
        let mut parameters = Vec::new();

        for parameter in self.parameters_in("query") {
            if parameter.schema.has_fields() {
                parameters.extend(parameter.schema.fields());
            } else {
                parameters.push(parameter);
            }
        }

        parameters
    }

    /// The fields of the request's body. `media_type` is part of a name, such as `json`.
    pub fn body(&self, media_type: &str) -> Option<Schema<'a>> {
        let content = &resolve(self.root, &self.operation["requestBody"])["content"];
        let described = json::entries(content).find(|(name, _)| name.contains(media_type));

        match described {
            Some((_, body)) => Some(Schema::read(self.root, &body["schema"])),
            None => self.swagger_body(),
        }
    }

    /// Swagger 2 lists a body, or each part of a form, among the parameters.
    fn swagger_body(&self) -> Option<Schema<'a>> {
        if let Some(body) = self.parameters_in("body").pop() {
            return Some(body.schema);
        }

        let parts = self.parameter_objects("formData");
        (!parts.is_empty()).then(|| Schema::of_form(self.root, &parts))
    }

    fn parameters_in(&self, place: &str) -> Vec<Field<'a>> {
        let field = |parameter: &'a Value| {
            // In Swagger 2, a parameter is its own schema.
            let schema = parameter.get("schema").unwrap_or(parameter);

            Some(Field {
                name: parameter["name"].as_str()?,
                is_required: parameter["required"] == true,
                schema: Schema::read(self.root, schema),
            })
        };

        self.parameter_objects(place)
            .into_iter()
            .filter_map(field)
            .collect()
    }

    fn parameter_objects(&self, place: &str) -> Vec<&'a Value> {
        json::items(&self.operation["parameters"])
            .chain(json::items(&self.path_item["parameters"]))
            .map(|parameter| resolve(self.root, parameter))
            .filter(|parameter| parameter["in"] == place)
            .collect()
    }
}

/// Each prefix under which the document has the routes of an agent.
fn agent_prefixes(content: &Value) -> Vec<String> {
    let mut landmarks_by_prefix = IndexMap::<&str, IndexSet<&str>>::new();

    for (path, _) in json::entries(&content["paths"]) {
        if let Some((prefix, last)) = path.trim_end_matches('/').rsplit_once('/')
            && let Some(landmark) = LANDMARKS.iter().find(|name| json::same_name(name, last))
        {
            landmarks_by_prefix
                .entry(prefix)
                .or_default()
                .insert(landmark);
        }
    }

    landmarks_by_prefix
        .into_iter()
        .filter(|(_, landmarks)| landmarks.len() >= LEAST_LANDMARKS)
        .map(|(prefix, _)| prefix.to_owned())
        .collect()
}

/// Whether the agent's address ends as the document's paths begin, on one of its servers. Several
/// agents may share an origin, and one's document must not shape another's writes.
fn leads_to_agent(content: &Value, prefix: &str, base_path: &str) -> bool {
    let servers = json::items(&content["servers"]).map(|server| &server["url"]);
    let mut server_paths: Vec<&str> = servers
        .chain([&content["basePath"]])
        .filter_map(Value::as_str)
        .map(path_of)
        .collect();
    if server_paths.is_empty() {
        server_paths.push("");
    }

    let base = segments(base_path);
    server_paths.into_iter().any(|server_path| {
        let documented = [segments(server_path), segments(prefix)].concat();
        let mut pairs = documented.iter().rev().zip(base.iter().rev());

        documented.len() <= base.len()
            && pairs.all(|(own, given)| own.contains('{') || own.eq_ignore_ascii_case(given))
    })
}

/// The path of a server's address. The address may be relative, or hold variables.
fn path_of(address: &str) -> &str {
    match address.split_once("//") {
        Some((_, rest)) => rest.split_once('/').map_or("", |(_, path)| path),
        None => address,
    }
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !part.is_empty()).collect()
}

fn matches_route(path: &str, pattern: &str) -> bool {
    let path = segments(path);
    let pattern = segments(pattern);

    let is_match = |(segment, wanted): (&&str, &&str)| match wanted.strip_suffix('*') {
        Some(start) => segment.starts_with(start),
        None => json::same_name(segment, wanted),
    };
    path.len() == pattern.len() && path.iter().zip(&pattern).all(is_match)
}
