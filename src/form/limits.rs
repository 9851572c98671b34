//! Bounds the work that a schema can cause, before the validator or a form is given it.
//!
//! References let a small schema apply a huge number of subschemas to one value, or apply them
//! without end. A schema that refers to itself only for the values inside, as a tree does, is fine.

use std::{collections::HashMap, fmt};

use serde_json::Value;

use super::{
    Schema,
    references::{References, address_of},
    shape::Shape,
};
use crate::json::{self, Step};

/// The most subschemas that may lead one to the next, all for the same value.
const MAX_CHAIN: usize = 64;
/// The most steps that one subschema may take for one value.
const MAX_STEPS_FOR_VALUE: usize = 20_000;
/// The most steps that all subschemas may take together, and that listing errors may take.
const MAX_STEPS: usize = 1_000_000;
/// The validator recurses once for each link of a chain at each level of a document.
const MAX_RECURSION: usize = 640;
/// The most times that a pattern may go back and try another way, for one value.
pub const MAX_BACKTRACKS: usize = 5_000;
/// Listing errors may take this many steps, and more for each value of the document.
const BASE_LISTING_STEPS: usize = 40_000;
const LISTING_STEPS_PER_VALUE: usize = 500;

/// A branch is tried and then applied. The `unevaluated` keywords also take a second pass.
const TWO_PASS_KEYWORDS: [&str; 4] = [
    "anyOf",
    "oneOf",
    "unevaluatedProperties",
    "unevaluatedItems",
];

/// The limit that a schema is past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excess {
    Loop,
    Chain,
    StepsForValue,
    Steps,
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loop => write!(f, "its references form a loop"),
            Self::Chain => write!(f, "it chains over {MAX_CHAIN} subschemas for one value"),
            Self::StepsForValue => {
                write!(f, "it takes over {MAX_STEPS_FOR_VALUE} steps for one value")
            }
            Self::Steps => write!(f, "it takes over {MAX_STEPS} steps in all"),
        }
    }
}

/// What it takes to apply a subschema to one value, without the values inside that value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    steps: usize,
    chain: usize,
}

impl Cost {
    /// The most steps and the longest chain that any subschema of a schema has.
    pub fn highest(root: &Value, references: &References) -> Result<Self, Excess> {
        let mut meter = Meter {
            root,
            references,
            costs: HashMap::new(),
        };
        let mut highest = Self::default();
        let mut total_steps = 0;

        for (_, subschema) in references.subschemas(root) {
            let cost = meter.measure(subschema, 1)?;
            highest.steps = highest.steps.max(cost.steps);
            highest.chain = highest.chain.max(cost.chain);

            total_steps += cost.steps;
            if total_steps > MAX_STEPS {
                return Err(Excess::Steps);
            }
        }

        Ok(highest)
    }

    /// How many rows of this cost a form can lay out quickly.
    pub fn affordable_rows(self) -> usize {
        MAX_STEPS / self.steps.max(1)
    }

    /// Whether the validator can check `document` without overflowing the stack.
    pub fn allows_depth_of(self, document: &Value) -> bool {
        self.chain * json::depth(document) <= MAX_RECURSION
    }
}

/// Measures each subschema of one schema once.
struct Meter<'a> {
    root: &'a Value,
    references: &'a References,
    /// The cost of each subschema by its address, or `None` while it is being measured.
    costs: HashMap<usize, Option<Cost>>,
}

impl Meter<'_> {
    fn measure(&mut self, subschema: &Value, depth: usize) -> Result<Cost, Excess> {
        if let Some(known) = self.costs.get(&address_of(subschema)) {
            return known.ok_or(Excess::Loop);
        }
        if depth > MAX_CHAIN {
            return Err(Excess::Chain);
        }
        self.costs.insert(address_of(subschema), None);

        let mut cost = Cost {
            steps: 1 + json::entries(&subschema["patternProperties"]).count(),
            chain: 1,
        };

        let mut applied = self.references.targets(self.root, subschema);
        applied.extend(applied_in_place(subschema));

        let repeats = TWO_PASS_KEYWORDS
            .iter()
            .any(|keyword| subschema.get(keyword).is_some());
        let passes = if repeats { 2 } else { 1 };

        for next in applied {
            let next_cost = self.measure(next, depth + 1)?;
            cost.steps = cost.steps.saturating_add(passes * next_cost.steps);
            cost.chain = cost.chain.max(next_cost.chain + 1);
        }

        if cost.chain > MAX_CHAIN {
            return Err(Excess::Chain);
        }
        if cost.steps > MAX_STEPS_FOR_VALUE {
            return Err(Excess::StepsForValue);
        }

        self.costs.insert(address_of(subschema), Some(cost));
        Ok(cost)
    }
}

/// The subschemas written inside `subschema` that apply to the same value as it does.
fn applied_in_place(subschema: &Value) -> Vec<&Value> {
    let mut found = Vec::new();

    for (keyword, value) in json::entries(subschema) {
        match keyword.as_str() {
            "not" | "if" | "then" | "else" => found.push(value),
            "allOf" | "anyOf" | "oneOf" | "dependentSchemas" | "dependencies" => {
                found.extend(json::children(value));
            }
            _ => {}
        }
    }

    found
}

/// Why `document` must not be given to the validator, as the rest of a sentence about it.
pub fn obstacle_to_checking(schema: &Schema, document: &Value) -> Option<String> {
    if let Some(excess) = schema.excess {
        return Some(format!(
            "cannot be checked, because the schema is too complex: {excess}"
        ));
    }
    if !schema.highest_cost.allows_depth_of(document) {
        return Some(
            "cannot be checked, because it is nested too deeply for its schema".to_owned(),
        );
    }

    None
}

/// Whether the validator can quickly list all errors of `document`. To list them it follows every
/// way through the schema, and in a tree the ways can multiply at each level.
pub fn can_list_errors(schema: &Schema, document: &Value) -> bool {
    let value_count = json::leaves(document).len();
    let max_steps = MAX_STEPS.min(BASE_LISTING_STEPS + LISTING_STEPS_PER_VALUE * value_count);

    let mut to_visit = vec![(schema.root(), document)];
    let mut steps = 0;

    while let Some((subschema, value)) = to_visit.pop() {
        let waiting_before = to_visit.len();

        let mut applied = schema.targets(subschema);
        applied.extend(applied_in_place(subschema));
        to_visit.extend(applied.into_iter().map(|next| (next, value)));

        let shape = Shape::of_only(schema, subschema);
        let keys = json::entries(value).map(|(key, child)| (Step::Key(key.clone()), child));
        let items = json::items(value).enumerate();
        let items = items.map(|(index, item)| (Step::Index(index), item));

        for (step, child) in keys.chain(items) {
            let subschemas = shape.child_subschemas(&step);
            to_visit.extend(subschemas.into_iter().map(|next| (next, child)));
            steps += 1;
        }

        steps += to_visit.len() - waiting_before;
        if steps > max_steps {
            return false;
        }
    }

    true
}
