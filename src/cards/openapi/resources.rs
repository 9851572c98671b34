//! The resources that a card affects. A resource is a component schema, such as `Product`.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;

use super::{ApiOperation, SCHEMA_REF_PREFIX, entries, references};

/// The schemas that were added, removed or edited, and then those that the changed operations use
/// or have stopped using.
pub fn affected(before: &Value, after: &Value, changed: &[ApiOperation]) -> Vec<String> {
    let old_schemas = &before["components"]["schemas"];
    let new_schemas = &after["components"]["schemas"];

    let mut names: IndexSet<&str> = entries(new_schemas)
        .chain(entries(old_schemas))
        .map(|(name, _)| name.as_str())
        .filter(|name| old_schemas.get(name) != new_schemas.get(name))
        .collect();

    for operation in changed {
        names.extend(schemas_used_by(operation, after));
        names.extend(schemas_used_by(operation, before));
    }

    names.into_iter().map(str::to_owned).collect()
}

/// Follows references to shared responses, bodies and parameters, but stops at each schema. In a
/// large API, the schemas behind a schema are most of the document.
fn schemas_used_by<'a>(operation: &ApiOperation, document: &'a Value) -> Vec<&'a str> {
    let Some(definition) = operation.definition_in(document) else {
        return Vec::new();
    };

    let mut to_visit = vec![definition];
    to_visit.extend(operation.path_item_in(document).get("parameters"));

    let mut followed = HashSet::new();
    let mut names = Vec::new();

    while let Some(value) = to_visit.pop() {
        for reference in references::find_all(value) {
            if let Some(pointer) = reference.strip_prefix(SCHEMA_REF_PREFIX) {
                names.extend(pointer.split('/').next());
            } else if followed.insert(reference) {
                to_visit.extend(references::follow(document, reference));
            }
        }
    }

    names
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::rules::changed_operations, *};

    fn shop() -> Value {
        json!({
            "paths": {"/products": {"get": {
                "responses": {"200": {"$ref": "#/components/responses/Listing"}},
            }}},
            "components": {
                "responses": {"Listing": {"schema": {"$ref": "#/components/schemas/Product"}}},
                "schemas": {
                    "Product": {"items": {"$ref": "#/components/schemas/Price"}},
                    "Price": {},
                },
            },
        })
    }

    fn affected_by(after: &Value) -> Vec<String> {
        affected(&shop(), after, &changed_operations(&shop(), after))
    }

    #[test]
    fn an_edited_schema_is_affected() {
        let mut after = shop();
        after["components"]["schemas"]["Price"]["type"] = json!("number");

        assert_eq!(affected_by(&after), ["Price"]);
    }

    #[test]
    fn an_edited_operation_affects_the_schema_of_its_shared_response() {
        let mut after = shop();
        after["paths"]["/products"]["get"]["summary"] = json!("List");

        assert_eq!(affected_by(&after), ["Product"]);
    }

    #[test]
    fn a_removed_operation_affects_the_schema_that_it_used() {
        let mut after = shop();
        after["paths"] = json!({});

        assert_eq!(affected_by(&after), ["Product"]);
    }
}
