//! The requests that change the cluster, or ask whether they could.

use std::fmt::Write;

use http::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::read::View;
use super::transport::{Call, JSON};
use super::{Api, Collection, Fault, Metadata, Reason, Resource};
use crate::resource::Scope;

/// The field manager.
pub const MANAGER: &str = "kfx";

#[derive(Clone, Copy, Default)]
pub struct Apply {
    pub force: bool,
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Propagation {
    Background,
    Orphan,
}

impl Api {
    /// A server-side apply.
    pub async fn apply<T: View>(
        &self,
        to: &Collection,
        name: &str,
        body: &impl Serialize,
        how: Apply,
    ) -> Result<T, Fault> {
        let mut call = write::<T>(Method::PATCH, to, Some(name), body);
        call.content_type = "application/apply-patch+yaml";
        call.body = as_yaml(call.body);
        if how.force {
            call.path += "&force=true";
        }
        if how.dry_run {
            call.path += "&dryRun=All";
        }
        self.send(call).await?.json()
    }

    /// A JSON merge patch. With a `resourceVersion`, it fails as stale if the object has another.
    pub async fn patch_metadata(
        &self,
        of: &Collection,
        name: &str,
        metadata: Value,
    ) -> Result<Metadata, Fault> {
        let patch = json!({"metadata": metadata});
        let mut call = write::<Metadata>(Method::PATCH, of, Some(name), &patch);
        call.content_type = "application/merge-patch+json";
        self.send(call).await?.json()
    }

    /// What the server would make of a JSON patch. It stores nothing.
    pub async fn rehearse_patch<T: View>(
        &self,
        of: &Collection,
        name: &str,
        operations: &[Value],
    ) -> Result<T, Fault> {
        let mut call = write::<T>(Method::PATCH, of, Some(name), &operations);
        call.content_type = "application/json-patch+json";
        call.path += "&dryRun=All";
        self.send(call).await?.json()
    }

    /// Replaces the object `name`, or without one creates an object, ahead of any queue. Fails as
    /// stale if someone else got there first.
    pub async fn put<T: View>(
        &self,
        to: &Collection,
        name: Option<&str>,
        body: &impl Serialize,
    ) -> Result<T, Fault> {
        let method = name.map_or(Method::POST, |_| Method::PUT);
        let mut call = write::<T>(method, to, name, body);
        call.is_urgent = true;
        self.send(call).await?.json()
    }

    /// Succeeds if the object with this `uid` is gone or going, even if a namesake is there.
    pub async fn delete(
        &self,
        from: &Collection,
        name: &str,
        uid: Option<&str>,
        propagation: Propagation,
    ) -> Result<(), Fault> {
        let options = json!({"propagationPolicy": propagation, "preconditions": {"uid": uid}});
        let call = write::<Metadata>(Method::DELETE, from, Some(name), &options);
        match self.send(Call { accept: JSON, ..call }).await {
            Err(fault) if !matches!(fault.reason, Reason::NotFound | Reason::Stale) => Err(fault),
            _ => Ok(()),
        }
    }

    /// Whether the user may do `verb` to the object `name`, or without one to any in `collection`.
    pub async fn allows(
        &self,
        verb: &str,
        collection: &Collection,
        name: Option<&str>,
    ) -> Result<bool, Fault> {
        const GROUP: &str = "authorization.k8s.io";
        let review = json!({
            "apiVersion": format!("{GROUP}/v1"),
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": {
                "verb": verb,
                "group": collection.resource.group,
                "resource": collection.resource.plural,
                "namespace": collection.namespace,
                "name": name,
            }},
        });
        let reviews = Resource::built_in(GROUP, "selfsubjectaccessreviews", Scope::Cluster);
        let call = write::<Value>(Method::POST, &reviews.within(None), None, &review);
        let answer: Value = self.send(call).await?.json()?;
        Ok(answer["status"]["allowed"] == true)
    }
}

impl View for Value {}

fn write<T: View>(
    method: Method,
    to: &Collection,
    name: Option<&str>,
    body: &impl Serialize,
) -> Call {
    let path = name.map_or_else(|| to.path(), |name| to.path_of(name));
    Call {
        method,
        body: serde_json::to_string(body).expect("an object has a JSON form"),
        is_about_secret: to.holds_secrets(),
        ..Call::get(format!("{path}?fieldManager={MANAGER}"), T::ONE)
    }
}

/// The server reads an apply as YAML, which refuses or folds some characters that JSON allows.
fn as_yaml(json: String) -> String {
    let is_special = |c| {
        matches!(
            c,
            '\x7f'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    if !json.contains(is_special) {
        return json;
    }
    json.chars().fold(String::new(), |mut yaml, c| {
        match is_special(c) {
            true => write!(yaml, "\\u{:04x}", u32::from(c)).expect("a string takes any text"),
            false => yaml.push(c),
        }
        yaml
    })
}
