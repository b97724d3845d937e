//! The manifest's JSON Schema, for editors, from the same tables that check it.

use serde_json::{Map, Value, json};

use crate::schema::{self, Schema, Type};

pub fn json_schema() -> Value {
    let mut definitions = Map::new();
    let mut root = Map::new();
    for &(name, is_named, keys) in schema::TABLES {
        let reference = json!({ "$ref": format!("#/definitions/{name}") });
        let definition =
            if name == "variables" { of_type(Type::Variable) } else { table(properties(keys), &reference) };
        definitions.insert(name.to_owned(), definition);
        root.insert(name.to_owned(), if is_named { json!({ "type": "object", "properties": { "when": { "type": "object" } }, "additionalProperties": reference }) } else { reference });
    }
    definitions.insert("file".to_owned(), table(properties(schema::FILE), &json!({ "$ref": "#/definitions/file" })));
    root.insert("include".to_owned(), of_type(Type::List));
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
            Some(name) => {
                let inner = properties.entry(name).or_insert_with(|| table(Map::new(), &json!({ "type": "object" })));
                for (key, value) in own {
                    inner["properties"][key] = value;
                }
            }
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
        Type::Text | Type::Crt => text,
        Type::Default => json!({ "type": ["boolean", "string", "integer", "array"] }),
        Type::Version => json!({ "type": ["string", "integer"] }),
        Type::Commands => list(list(json!({ "type": ["string", "integer"] }))),
        Type::Files => {
            json!({ "type": "object", "properties": { "when": { "type": "object" } }, "additionalProperties": { "$ref": "#/definitions/file" } })
        }
        Type::Choice(choices) => one_of(choices),
        Type::Axis => list(json!({ "type": ["string", "integer", "boolean"] })),
        Type::Matrix => {
            json!({ "type": "object", "properties": { "when": { "type": "object" } }, "additionalProperties": of_type(Type::Axis) })
        }
        Type::Switch => json!({ "type": ["boolean", "string", "integer"] }),
        Type::List | Type::Exports | Type::Standard => list(text),
        Type::Words | Type::Variable => list(json!({ "type": ["string", "integer"] })),
        Type::Buckets => {
            let keys = json!({ "name": text, "sources": list(text.clone()) });
            json!({ "type": "array", "items": { "properties": keys, "required": ["name", "sources"], "additionalProperties": false } })
        }
    }
}
