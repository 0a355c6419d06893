//! `json`, `yaml` and `base64`, each with `encode` and `decode`.

use kfx_sdk::{Context, Document, decode_base64, encode_base64};
use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;
use starlark::values::{Heap, Value};

use crate::convert::{to_json, to_starlark};

pub fn register(globals: &mut GlobalsBuilder) {
    globals.namespace("json", json);
    globals.namespace("yaml", yaml);
    globals.namespace("base64", base64);
}

#[starlark_module]
fn json(globals: &mut GlobalsBuilder) {
    fn encode(value: Value, #[starlark(default = false)] pretty: bool) -> anyhow::Result<String> {
        let json = to_json(value, &[])?;
        Ok(if pretty { format!("{json:#}") } else { json.to_string() })
    }

    fn decode<'v>(text: &str, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        Ok(to_starlark(&serde_json::from_str(text).context("not valid JSON")?, heap))
    }
}

#[starlark_module]
fn yaml(globals: &mut GlobalsBuilder) {
    fn encode(value: Value, #[starlark(default = "")] like: &str) -> anyhow::Result<String> {
        let mut document = Document::parse(like).context("`like` is not valid YAML")?;
        document.set("", to_json(value, &[])?)?;
        Ok(document.to_string())
    }

    fn decode<'v>(text: &str, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        Ok(to_starlark(Document::parse(text).context("cannot decode this YAML")?.value(), heap))
    }
}

#[starlark_module]
fn base64(globals: &mut GlobalsBuilder) {
    fn encode(text: &str) -> anyhow::Result<String> {
        Ok(encode_base64(text))
    }

    fn decode(text: &str) -> anyhow::Result<String> {
        String::from_utf8(decode_base64(text)?).ok().context("the decoded bytes are not text")
    }
}
