//! What a tool is. One type gives its description, its schema and its parser, so the three cannot drift apart.

use futures_util::{FutureExt, future::BoxFuture};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Scope;
use crate::{
    cards::Card,
    clients::chat::{INPUT_DEPTH_LIMIT, ToolSpec},
    error::{Error, Result},
    text,
};

const INPUT_LIMIT: usize = 256 << 10;
pub const ANSWER_LIMIT: usize = 24 << 10;

/// The type's doc comment is what the model reads about it.
pub trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const ENDS_TURN: bool = false;
    /// How a surface of Eva's shows a call: a picture, and a few words in which `{field}` is that input.
    const LOOKS: (&str, &str) = ("", "");

    fn run(self, scope: &Scope) -> impl Future<Output = Result<Output>> + Send;
}

pub enum Output {
    Data(Value),
    Card(Card),
}

pub struct Definition {
    pub spec: ToolSpec,
    pub icon: &'static str,
    pub brief: &'static str,
    run: for<'a> fn(&'a Value, &'a Scope) -> BoxFuture<'a, Result<Output>>,
}

impl Definition {
    pub fn of<T: Tool>(scope: &Scope) -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
        let mut schema = settings.into_generator().into_root_schema_for::<T>();
        schema.remove("title");
        let description = schema
            .remove("description")
            .and_then(|text| Some(text.as_str()?.replace('\n', " ")))
            .unwrap_or_default();
        schema
            .ensure_object()
            .entry("properties")
            .or_insert(json!({}));
        let mut schema = schema.to_value();
        scope.name_agents_in(&mut schema);
        Self {
            spec: ToolSpec {
                name: T::NAME,
                description,
                schema,
                ends_turn: T::ENDS_TURN,
            },
            icon: T::LOOKS.0,
            brief: T::LOOKS.1,
            run: |input, scope| async { parse::<T>(input)?.run(scope).await }.boxed(),
        }
    }

    pub async fn run(&self, input: &Value, scope: &Scope) -> Result<Output> {
        (self.run)(input, scope).await
    }
}

fn parse<T: Tool>(input: &Value) -> Result<T> {
    if crate::json::depth(input) > INPUT_DEPTH_LIMIT {
        return Err(Error::usage(format!(
            "the input is nested over {INPUT_DEPTH_LIMIT} deep"
        )));
    }
    if input.to_string().len() > INPUT_LIMIT {
        return Err(Error::usage(format!(
            "the input is over the limit of {}",
            text::size(INPUT_LIMIT as u64)
        )));
    }
    let input = if input.is_null() {
        json!({})
    } else {
        input.clone()
    };
    serde_path_to_error::deserialize(input).map_err(|fault| {
        Error::usage(format!(
            "the input does not fit the schema of {}: {fault}",
            T::NAME
        ))
    })
}

/// As JSON text within the limit. Long texts are cut first, then long lists, and each cut says so.
pub fn bounded(data: &Value) -> String {
    let attempts = [
        (usize::MAX, usize::MAX),
        (2000, usize::MAX),
        (300, 100),
        (300, 40),
        (120, 15),
        (80, 5),
    ];
    let mut texts = attempts
        .into_iter()
        .map(|(cells, items)| shortened(data, cells, items).to_string());
    texts
        .find(|text| text.len() <= ANSWER_LIMIT)
        .unwrap_or_else(|| json!({"too_large": crate::json::outline(data)}).to_string())
}

fn shortened(data: &Value, cells: usize, items: usize) -> Value {
    let left_out = |count: usize| {
        (count > items)
            .then(|| Value::from(format!("({} more are left out for size)", count - items)))
    };
    match data {
        Value::String(text) if text.len() > cells => text::clip(text, cells).into(),
        Value::Array(list) => list
            .iter()
            .take(items)
            .map(|item| shortened(item, cells, items))
            .chain(left_out(list.len()))
            .collect(),
        Value::Object(map) => {
            let room = items.saturating_mul(4);
            let kept = map
                .iter()
                .take(room)
                .map(|(key, item)| (key.clone(), shortened(item, cells, items)));
            kept.chain(
                (map.len() > room)
                    .then(|| ("…".to_owned(), "(more keys are left out for size)".into())),
            )
            .collect()
        }
        other => other.clone(),
    }
}
