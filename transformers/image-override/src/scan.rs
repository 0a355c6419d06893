//! Walks one object, and the YAML or JSON in its strings, rewriting each reference on the way.

use std::mem;

use kfx_sdk::prelude::*;

use crate::image::Image;
use crate::key::{Evidence, Verdict};
use crate::rules::Rules;
use crate::{Found, Settings, defaults, products};

/// Keys that hold base64 or labels, which can look like anything, and what controllers write.
const SKIPPED_KEYS: [&str; 5] = ["binaryData", "labels", "matchLabels", "selector", "status"];
/// How many strings deep a document may lie.
const MAX_NESTING: usize = 4;

pub struct Scan<'a> {
    pub object: &'a Object,
    pub found: Vec<Found>,
    pub settings: &'a Settings,
    rules: &'a Rules<'a>,
    /// The keys on the way to the current value.
    path: Vec<String>,
    nesting: usize,
    /// Whether a bare name belongs to a hub that is set elsewhere in the document.
    pub has_hub: bool,
}

/// A key and its value: an entry of a map, a variable in `env`, or a parameter.
pub type Field<'a> = (String, &'a mut Value);

impl<'a> Scan<'a> {
    pub fn new(object: &'a Object, rules: &'a Rules, settings: &'a Settings) -> Self {
        Self {
            object,
            rules,
            settings,
            found: Vec::new(),
            path: Vec::new(),
            nesting: 0,
            has_hub: false,
        }
    }

    /// What the reference becomes. A read-only object's images are only reported.
    pub fn rewrite(&self, image: &Image) -> Image {
        if !self.object.is_writable() {
            return image.clone();
        }
        let new = self.rules.rewrite(image);
        if new.digest != image.digest
            && new.digest.is_some()
            && products::TAG_ONLY_KINDS.contains(&self.object.kind())
        {
            self.complain(format!("`{image}` must keep a tag here, so it gets no digest"));
            return Image { name: new.name, tag: new.tag.or(image.tag.clone()), digest: None };
        }
        new
    }

    /// Where the reference goes by `registries` and `mirror` alone.
    pub fn relocate(&self, image: &Image) -> Image {
        if self.object.is_writable() { self.rules.relocate(image) } else { image.clone() }
    }

    /// Rewrites and records a whole reference.
    pub fn replace(&mut self, from: Image) -> String {
        let to = self.rewrite(&from);
        let text = to.to_string();
        self.found.push(Found { from, to });
        text
    }

    pub fn suspect(&self, text: &str, reason: &str) {
        self.complain(format!("`{text}` may be an image, but {reason}, so it is left as it is"));
    }

    pub fn complain(&self, message: String) {
        let message = if self.path.is_empty() {
            message
        } else {
            format!("{}: {message}", self.path.join("."))
        };
        match (self.object.is_writable(), self.settings.strict) {
            (false, _) => {}
            (true, false) => self.object.warn(message),
            (true, true) => self.object.error(message),
        }
    }

    /// Scans an object, or the root of a document.
    pub fn value(&mut self, root: &mut Value) {
        let has_hub = crate::split::has_hub(root);
        let outer = mem::replace(&mut self.has_hub, has_hub);
        self.walk(root, Evidence::None);
        self.has_hub = outer;
    }

    fn walk(&mut self, value: &mut Value, evidence: Evidence) {
        match value {
            Value::Object(map) => {
                self.fields(map.iter_mut().map(|(key, value)| (key.clone(), value)).collect());
                self.hub(value);
            }
            Value::Array(list) if list.iter().all(is_variable) => {
                let variables = list.iter_mut().filter_map(|variable| {
                    Some((variable["name"].as_str()?.to_owned(), variable.get_mut("value")?))
                });
                self.fields(variables.collect());
            }
            Value::Array(list) => self.list(list, evidence),
            Value::String(text) => self.string(text, evidence),
            _ => {}
        }
    }

    fn fields(&mut self, mut fields: Vec<Field>) {
        fields.retain(|(key, _)| {
            !SKIPPED_KEYS.contains(&key.as_str())
                && !products::UNREAD_KEYS.contains(&key.as_str())
                && !defaults::owns(self.object, key)
        });
        let parent = self.path.last().cloned().unwrap_or_default();
        let done = self.split(&mut fields, &parent);
        for (_, (key, value)) in fields.into_iter().enumerate().filter(|(i, _)| !done.contains(i)) {
            let evidence = Evidence::of(&key, &parent);
            self.path.push(key);
            self.walk(value, evidence);
            self.path.pop();
        }
    }

    /// In a command line, an item takes its meaning from the flag before it.
    fn list(&mut self, list: &mut [Value], evidence: Evidence) {
        let mut flag = None;
        for item in list {
            let evidence = flag.take().unwrap_or(evidence);
            match item {
                Value::String(text)
                    if text.starts_with('-') && !text.contains(char::is_whitespace) =>
                {
                    match text.split_once('=') {
                        Some((name, value)) => {
                            let mut value = value.to_owned();
                            self.string(&mut value, Evidence::of(name, ""));
                            *text = format!("{name}={value}");
                        }
                        None => flag = Some(Evidence::of(text, "")),
                    }
                }
                item => self.walk(item, evidence),
            }
        }
    }

    fn string(&mut self, text: &mut String, evidence: Evidence) {
        let word = text.trim();
        match evidence.judge(word) {
            Verdict::Image(image) => *text = text.replacen(word, &self.replace(image), 1),
            Verdict::Suspect(_) if self.has_hub && Image::parse(word).is_some() => {}
            Verdict::Suspect(reason) => self.suspect(word, reason),
            Verdict::Other if Image::parse(word).is_some() => {}
            Verdict::Other if evidence > Evidence::None || has_trace(text) => {
                *text = self.documents(text).unwrap_or_else(|| self.text(text, evidence));
            }
            Verdict::Other => {}
        }
    }

    /// None if the text is not YAML or JSON.
    fn documents(&mut self, text: &str) -> Option<String> {
        let may_be = text.contains('\n') || text.starts_with(['{', '[']);
        if !may_be || self.nesting == MAX_NESTING {
            return None;
        }
        let mut documents = Document::parse_all(text).ok()?;
        if documents.iter().any(|document| document.value().is_string()) {
            return None;
        }
        self.nesting += 1;
        for document in &mut documents {
            let before = self.found.len();
            let edited = document.edit(|root| {
                self.value(root);
                Ok(())
            });
            if let Err(error) = edited {
                self.found[before..].iter_mut().for_each(|found| found.to = found.from.clone());
                self.complain(format!("its images are left as they are: {error}"));
            }
        }
        self.nesting -= 1;
        Some(documents.iter().map(Document::as_str).collect())
    }
}

/// An entry of `env`, or a parameter of a workflow.
fn is_variable(item: &Value) -> bool {
    let is_known =
        |key: &String| matches!(key.as_str(), "name" | "value" | "valueFrom" | "description");
    item["name"].is_string() && item.as_object().is_some_and(|map| map.keys().all(is_known))
}

/// Text that fails this quick test has no reference, and need not be parsed.
pub fn has_trace(text: &str) -> bool {
    let traces = ["mage", "MAGE", "hub", "@sha", ".io/", ".com/", ".dev/", ".aws/", "registry"];
    traces.iter().any(|trace| text.contains(trace))
}
