//! Reads the actions that a case allows, and gives each the name of its route.

use serde_json::Value;

use super::case_actions::{CORRECT, REPLACE, RESOLVE, RESUME, SELECT_PREFIX};
use crate::{config::Dialect, json};

/// The keys under which an action that is an object may have its name.
const NAME_KEYS: [&str; 5] = ["action", "id", "name", "type", "rel"];

/// The first word of an action's name, and the route that it stands for.
const ROUTES_BY_VERB: [(&str, &str); 7] = [
    ("resolve", RESOLVE),
    ("resume", RESUME),
    ("correct", CORRECT),
    ("correction", CORRECT),
    ("corrections", CORRECT),
    ("replace", REPLACE),
    ("replacement", REPLACE),
];

/// The last segment of each allowed route. Returns `None` if the case does not list its actions.
///
/// They may be a list of names, a list of objects, or an object with a flag for each name.
pub(super) fn routes(case: &Value, dialect: &Dialect) -> Option<Vec<String>> {
    let names: Vec<&str> = match dialect.cases.allowed_actions.find(case)? {
        Value::Array(entries) => entries.iter().filter_map(name_if_allowed).collect(),
        Value::Object(flags) => flags
            .iter()
            .filter(|(_, flag)| is_allowed(flag))
            .map(|(name, _)| name.as_str())
            .collect(),
        _ => return None,
    };

    Some(names.into_iter().filter_map(route_of).collect())
}

fn name_if_allowed(entry: &Value) -> Option<&str> {
    if !is_allowed(entry) {
        return None;
    }

    let mut names = NAME_KEYS.iter().filter_map(|key| json::field(entry, key));
    entry.as_str().or_else(|| names.find_map(Value::as_str))
}

fn is_allowed(entry: &Value) -> bool {
    let is_switched_off = ["enabled", "allowed"]
        .iter()
        .any(|key| json::field(entry, key) == Some(&Value::Bool(false)));

    !entry.is_null() && *entry != false && !is_switched_off
}

/// `CASE_ACTION_SELECT_PROGRAM` and `selectProgram` both give `select-program`. A selection that
/// names no kind gives the prefix alone.
fn route_of(name: &str) -> Option<String> {
    if name.starts_with(SELECT_PREFIX) {
        return Some(name.to_owned());
    }

    json::readings(name).find_map(|reading| {
        let words = kebab_case(reading);
        let (verb, object) = words.split_once('-').unwrap_or((&words, ""));
        if verb == "select" {
            return Some(format!("{SELECT_PREFIX}{object}"));
        }

        let (_, route) = ROUTES_BY_VERB.iter().find(|(known, _)| *known == verb)?;
        Some((*route).to_owned())
    })
}

/// A kind of candidate as a route spells it. An enum's value, such as `KIND_COST_CENTRE`, becomes
/// `cost-centre`. A kind in lower case is left as it is.
pub(super) fn kind_in_route(kind: &str) -> String {
    if !kind.contains(char::is_uppercase) {
        return kind.to_owned();
    }

    kebab_case(json::readings(kind).last().unwrap_or(kind))
}

fn kebab_case(name: &str) -> String {
    json::snake_case(name).replace('_', "-")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn allowed_actions_are_read_in_any_spelling_and_layout() {
        let layouts = [
            json!(["CASE_ACTION_CORRECT", "CASE_ACTION_SELECT_COST_CENTRE"]),
            json!(["correctFields", "SelectCostCentre", "escalate"]),
            json!({"corrections": true, "select_cost_centre": true, "resume": false}),
            json!([
                {"name": "corrections"},
                {"name": "select-cost-centre"},
                {"name": "resolve", "enabled": false},
            ]),
        ];

        for actions in layouts {
            let case = json!({"availableActions": actions});

            let found = routes(&case, &Dialect::standard()).unwrap();

            assert_eq!(found, ["corrections", "select-cost-centre"], "{case}");
        }
    }
}
