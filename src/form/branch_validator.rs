//! Checks a value against one branch or condition of a schema.

use std::collections::HashSet;

use jsonschema::{ValidationOptions, Validator};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};

use super::references::{BASE_URI, References, address_of, registry_of};
use crate::json;

/// One validator for all branches and conditions, so that what they share is compiled only once.
/// It validates an object whose key is the address of the subschema to check against.
pub struct BranchValidator {
    validator: Validator,
    addresses: HashSet<usize>,
}

impl BranchValidator {
    /// `checkable` is `root` without the references that cannot be resolved.
    pub fn compile(
        root: &Value,
        checkable: &Value,
        references: &References,
        options: ValidationOptions,
    ) -> Option<Self> {
        let mut addresses = HashSet::new();
        for (_, subschema) in references.subschemas(root) {
            addresses.extend(json::items(&subschema["anyOf"]).map(address_of));
            addresses.extend(json::items(&subschema["oneOf"]).map(address_of));
            addresses.extend(subschema.get("if").map(address_of));
        }

        let mut properties = Map::new();
        for (path, subschema) in references.subschemas(root) {
            let address = address_of(subschema);
            if addresses.contains(&address) {
                let reference = reference_to(&path.pointer());
                properties.insert(address.to_string(), json!({"$ref": reference}));
            }
        }

        let registry = registry_of(checkable)?;
        let schema = json!({"$id": "urn:eva-console:branches", "properties": properties});
        let validator = options.with_registry(&registry).build(&schema).ok()?;

        Some(Self {
            validator,
            addresses,
        })
    }

    pub fn accepts(&self, subschema: &Value, value: &Value) -> bool {
        let address = address_of(subschema);

        self.addresses.contains(&address)
            && self
                .validator
                .is_valid(&json!({address.to_string(): value}))
    }
}

fn reference_to(pointer: &str) -> String {
    let segments: Vec<String> = pointer
        .split('/')
        .map(|segment| utf8_percent_encode(segment, NON_ALPHANUMERIC).to_string())
        .collect();

    format!("{BASE_URI}#{}", segments.join("/"))
}
