//! Builds a `Shape`: follows references, and decides which alternatives and conditions apply.

use std::{cmp::Reverse, collections::HashSet, slice};

use serde_json::Value;

use super::{Shape, Variant};
use crate::{
    form::{
        Schema,
        json_types::is_of_type,
        references::{address_of, is_unknown},
    },
    json,
};

/// Branches that are nested deeper than this are ignored.
const MAX_BRANCH_DEPTH: usize = 6;

/// Which branches of a schema's alternatives and conditions to follow.
#[derive(Clone, Copy)]
enum Follow<'v> {
    /// The branches that apply to one field.
    Applicable(FieldState<'v>),
    /// All of them, for questions that must err on the safe side.
    Every,
}

/// What decides which branches apply to a field.
#[derive(Clone, Copy)]
struct FieldState<'v> {
    value: Option<&'v Value>,
    /// The operator's choice, which outranks the variant that best fits the value.
    chosen_variant: Option<usize>,
}

impl FieldState<'_> {
    fn without_choice(self) -> Self {
        Self {
            chosen_variant: None,
            ..self
        }
    }
}

/// One branch of a `oneOf` or an `anyOf`.
struct Branch<'a> {
    subschema: &'a Value,
    /// The shape that the branch has by itself.
    shape: Shape<'a>,
}

/// How well a value, which may be half edited, fits a branch. Earlier fields outrank later ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    is_valid: bool,
    has_right_type: bool,
    /// The number of the branch's tags that the value has right, less the number that it has wrong.
    tag_score: isize,
    /// How many of the branch's properties the value has.
    known_keys: usize,
}

impl Branch<'_> {
    fn fit(&self, value: &Value) -> Fit {
        let mut fit = Fit {
            is_valid: self.shape.schema.accepts(self.subschema, value),
            has_right_type: self
                .shape
                .type_name()
                .is_some_and(|name| is_of_type(value, name)),
            tag_score: 0,
            known_keys: 0,
        };

        for (key, property) in self.shape.properties() {
            let Some(actual) = value.get(key) else {
                continue;
            };

            fit.known_keys += 1;
            match self.shape.only_allowed_value(property) {
                Some(tag) if tag == *actual => fit.tag_score += 1,
                Some(_) => fit.tag_score -= 1,
                None => {}
            }
        }

        fit
    }
}

impl<'a> Shape<'a> {
    /// The shape of a field that `subschemas` describe. With no `chosen_variant`, the variant is
    /// the one that best fits `value`.
    pub fn of(
        schema: &'a Schema,
        subschemas: &[&'a Value],
        value: Option<&Value>,
        chosen_variant: Option<usize>,
    ) -> Self {
        let field = FieldState {
            value,
            chosen_variant,
        };

        let mut shape = Self::collect(schema, subschemas, Follow::Applicable(field), 0);
        if shape.variants.is_empty() && shape.options.is_empty() {
            shape.add_type_variants(field);
        }

        shape
    }

    /// A shape that includes the branches of every alternative and condition.
    pub fn of_every_branch(schema: &'a Schema, subschemas: &[&'a Value]) -> Self {
        Self::collect(schema, subschemas, Follow::Every, 0)
    }

    /// A shape of one subschema, without those that it leads to.
    pub fn of_only(schema: &'a Schema, subschema: &'a Value) -> Self {
        Self {
            subschemas: vec![subschema],
            has_every_branch: true,
            ..Self::empty(schema)
        }
    }

    fn empty(schema: &'a Schema) -> Self {
        Self {
            schema,
            subschemas: Vec::new(),
            nullable: false,
            options: Vec::new(),
            variants: Vec::new(),
            variant: 0,
            branch_depth: 0,
            added: HashSet::new(),
            has_every_branch: false,
            is_unknown: schema.excess.is_some() && schema.marks_secrets,
        }
    }

    fn collect(
        schema: &'a Schema,
        subschemas: &[&'a Value],
        follow: Follow,
        branch_depth: usize,
    ) -> Self {
        let mut shape = Self {
            branch_depth,
            has_every_branch: matches!(follow, Follow::Every),
            ..Self::empty(schema)
        };

        for subschema in subschemas {
            shape.add(subschema, follow);
        }

        if shape.declared_types().any(|name| name == "null") {
            shape.nullable = true;
        }
        shape.add_listed_options();

        shape
    }

    /// Makes options of the values in `const` or `enum`.
    fn add_listed_options(&mut self) {
        let values = match (self.keyword("const"), self.keyword("enum")) {
            (Some(constant), _) => slice::from_ref(constant),
            (None, Some(Value::Array(values))) => values.as_slice(),
            _ => return,
        };

        for value in values {
            if value.is_null() {
                self.nullable = true;
            } else {
                self.options.push((value.clone(), json::plain_text(value)));
            }
        }
    }

    /// If `type` lists several types besides null, makes each of them a variant.
    fn add_type_variants(&mut self, field: FieldState) {
        let types: Vec<&str> = self
            .declared_types()
            .filter(|name| *name != "null")
            .collect();
        if types.len() < 2 {
            return;
        }

        let chosen_type = field.chosen_variant.filter(|index| *index < types.len());
        let type_of_value = field
            .value
            .and_then(|value| types.iter().position(|name| is_of_type(value, name)));

        self.variant = chosen_type.or(type_of_value).unwrap_or(0);
        self.variants = types.into_iter().map(Variant::Type).collect();
    }

    /// Adds a subschema, and all the subschemas that it leads to.
    fn add(&mut self, subschema: &'a Value, follow: Follow) {
        self.is_unknown |= is_unknown(subschema);
        if !subschema.is_object() {
            return;
        }

        let is_new = self.added.insert(address_of(subschema));
        if !is_new {
            return;
        }
        self.subschemas.push(subschema);

        if self.schema.excess.is_some() {
            return;
        }

        for target in self.schema.targets(subschema) {
            self.add(target, follow);
        }

        for member in json::items(&subschema["allOf"]) {
            self.add(member, follow);
        }

        match follow {
            Follow::Applicable(field) => self.add_applicable_branches(subschema, field),
            Follow::Every => self.add_every_branch(subschema),
        }
    }

    fn add_every_branch(&mut self, subschema: &'a Value) {
        for keyword in ["anyOf", "oneOf"] {
            for branch in json::items(&subschema[keyword]) {
                self.add(branch, Follow::Every);
            }
        }

        self.add(&subschema["if"], Follow::Every);
        self.add(&subschema["then"], Follow::Every);
        self.add(&subschema["else"], Follow::Every);

        for (_, dependent) in dependent_subschemas(subschema) {
            self.add(dependent, Follow::Every);
        }
    }

    fn add_applicable_branches(&mut self, subschema: &'a Value, field: FieldState) {
        let follow = Follow::Applicable(field);

        for keyword in ["oneOf", "anyOf"] {
            self.add_alternatives(&subschema[keyword], field);
        }

        if let Some(condition) = subschema.get("if") {
            let is_met = field
                .value
                .is_some_and(|value| self.schema.accepts(condition, value));
            let keyword = if is_met { "then" } else { "else" };
            self.add(&subschema[keyword], follow);
        }

        for (key, dependent) in dependent_subschemas(subschema) {
            if field.value.is_some_and(|value| value.get(key).is_some()) {
                self.add(dependent, follow);
            }
        }
    }

    /// Handles the list of branches under a `oneOf` or an `anyOf`.
    fn add_alternatives(&mut self, alternatives: &'a Value, field: FieldState) {
        if self.branch_depth > MAX_BRANCH_DEPTH {
            return;
        }

        let mut branches = Vec::new();
        for subschema in json::items(alternatives) {
            let follow = Follow::Applicable(field.without_choice());
            let shape = Self::collect(self.schema, &[subschema], follow, self.branch_depth + 1);

            // A branch may mark a secret even if it is left out below.
            self.is_unknown |=
                shape.is_unknown || (shape.is_secret() && !shape.describes_a_value());

            // A branch that describes no value, such as one with only `required`, is left out.
            if shape.describes_a_value() {
                branches.push(Branch { subschema, shape });
            } else if shape.nullable {
                self.nullable = true;
            }
        }

        let are_all_options = branches
            .iter()
            .all(|branch| !branch.shape.options.is_empty() && branch.shape.variants.is_empty());
        match branches.as_slice() {
            [] => {}
            [only] => self.add(only.subschema, Follow::Applicable(field)),
            _ if are_all_options => self.add_options_of(branches),
            _ => self.add_one_of(&branches, field),
        }
    }

    /// Whether the shape says anything about a value other than null.
    fn describes_a_value(&self) -> bool {
        self.type_name().is_some() || !self.options.is_empty() || !self.variants.is_empty()
    }

    /// Merges branches that are each a fixed set of values into one set of options.
    fn add_options_of(&mut self, branches: Vec<Branch<'a>>) {
        for Branch { mut shape, .. } in branches {
            // The title of a branch with one value is that value's label.
            if let Some(title) = shape.text("title")
                && let [(_, label)] = shape.options.as_mut_slice()
            {
                *label = title.to_owned();
            }

            self.options.extend(shape.options);
        }
    }

    /// Adds one of several branches. The first such set of branches becomes the field's variants,
    /// which the operator can choose from. In any later set, the field's value decides.
    fn add_one_of(&mut self, branches: &[Branch<'a>], field: FieldState) {
        if !self.variants.is_empty() {
            let index = best_fitting(branches, field.value);
            self.add(branches[index].subschema, Follow::Applicable(field));
            return;
        }

        let chosen_index = field.chosen_variant.filter(|index| *index < branches.len());
        let index = chosen_index.unwrap_or_else(|| best_fitting(branches, field.value));

        self.variant = index;
        self.variants = branches
            .iter()
            .map(|branch| Variant::Branch(branch.subschema))
            .collect();

        self.add(
            branches[index].subschema,
            Follow::Applicable(field.without_choice()),
        );
    }
}

/// The index of the branch that best fits the value. In a tie, the first branch wins.
fn best_fitting(branches: &[Branch], value: Option<&Value>) -> usize {
    let Some(value) = value else {
        return 0;
    };

    (0..branches.len())
        .max_by_key(|&index| (branches[index].fit(value), Reverse(index)))
        .unwrap_or(0)
}

/// The subschemas that apply only if an object has a certain key, each with that key.
fn dependent_subschemas(subschema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    json::entries(&subschema["dependentSchemas"]).chain(json::entries(&subschema["dependencies"]))
}
