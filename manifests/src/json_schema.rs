//! The manifest's JSON Schema, for editors, from the same tables that check it.

use serde_json::{Map, Value, json};

use crate::schema::{self, Schema, Type};

pub fn json_schema() -> Value {
    let mut definitions = Map::new();
    let mut root = Map::new();
    for &(name, is_named, keys) in schema::TABLES {
        let reference = json!({ "$ref": format!("#/definitions/{name}") });
        definitions.insert(name.to_owned(), table(properties(keys), &reference));
        root.insert(name.to_owned(), if is_named { json!({ "type": "object", "properties": { "when": { "type": "object" } }, "additionalProperties": reference }) } else { reference });
    }
    let mut schema = table(root, &json!({ "$ref": "#" }));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "opforge.toml".into();
    schema["definitions"] = definitions.into();
    schema
}

/// A table with these keys, and with the same again under each condition.
fn table(mut properties: Map<String, Value>, itself: &Value) -> Value {
    properties.insert("when".to_owned(), json!({ "type": "object", "additionalProperties": itself }));
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

fn properties(keys: Schema) -> Map<String, Value> {
    let mut properties = Map::new();
    for (prefix, keys) in keys {
        let own = keys.iter().map(|(key, kind)| ((*key).to_owned(), of_type(*kind)));
        match prefix.strip_suffix('.') {
            Some(name) => properties.extend([(name.to_owned(), table(own.collect(), &json!({ "type": "object" })))]),
            None => properties.extend(own),
        }
    }
    properties
}

fn of_type(kind: Type) -> Value {
    let list = |item: Value| json!({ "anyOf": [{ "type": "array", "items": item }, item] });
    let text = json!({ "type": "string" });
    let one_of =
        |choices: &[&str]| json!({ "anyOf": [{ "enum": choices }, { "type": "string", "pattern": "\\{\\{" }] });
    match kind {
        Type::Text | Type::Standard | Type::Crt => text,
        Type::Choice(choices) => one_of(choices),
        Type::Switch | Type::Scalar => json!({ "type": ["boolean", "string", "integer"] }),
        Type::List | Type::Exports => list(text),
        Type::Words => list(json!({ "type": ["string", "integer"] })),
        Type::Buckets => {
            let keys = json!({ "name": text, "sources": list(text.clone()) });
            json!({ "type": "array", "items": { "properties": keys, "required": ["name", "sources"], "additionalProperties": false } })
        }
    }
}
