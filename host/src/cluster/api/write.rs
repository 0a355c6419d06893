//! The requests that change the cluster, or ask whether they could.

use std::fmt::Write;

use http::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::read::View;
use super::transport::{Call, JSON};
use super::{Api, ApiError, Collection, Metadata, Reason, Resource};
use crate::resource::Scope;

/// The field manager.
pub const MANAGER: &str = "kfx";
/// The manager of what kfx writes to an object in any other way, until an apply takes it over.
pub const PATCH_MANAGER: &str = "kfx-patch";

const DRY_RUN: &str = "&dryRun=All";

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
    /// A server-side apply. It also returns the server's warnings.
    pub async fn apply<T: View>(
        &self,
        to: &Collection,
        name: &str,
        body: &impl Serialize,
        how: Apply,
    ) -> Result<(T, Vec<String>), ApiError> {
        let mut call = write::<T>(MANAGER, Method::PATCH, to, Some(name), body);
        call.content_type = "application/apply-patch+yaml";
        call.body = as_yaml(call.body);
        if how.force {
            call.path += "&force=true";
        }
        if how.dry_run {
            call.path += DRY_RUN;
        }
        let reply = self.send(call).await?;
        // What the server says about a Secret may quote it.
        let warnings = reply.warnings().filter(|_| !to.holds_secrets());
        Ok((reply.json()?, warnings.map(|warning| self.redact(warning)).collect()))
    }

    /// A JSON merge patch. With a `resourceVersion`, it fails as stale if the object has another.
    pub async fn patch_metadata(
        &self,
        of: &Collection,
        name: &str,
        metadata: Value,
    ) -> Result<Metadata, ApiError> {
        let patch = json!({"metadata": metadata});
        let mut call = write::<Metadata>(MANAGER, Method::PATCH, of, Some(name), &patch);
        call.content_type = "application/merge-patch+json";
        self.send(call).await?.json()
    }

    pub async fn json_patch<T: View>(
        &self,
        of: &Collection,
        name: &str,
        operations: &[Value],
        dry_run: bool,
    ) -> Result<T, ApiError> {
        let mut call = write::<T>(PATCH_MANAGER, Method::PATCH, of, Some(name), &operations);
        call.content_type = "application/json-patch+json";
        call.path += if dry_run { DRY_RUN } else { "" };
        self.send(call).await?.json()
    }

    /// Fails as stale if the name is taken.
    pub async fn create(
        &self,
        to: &Collection,
        body: &impl Serialize,
        dry_run: bool,
    ) -> Result<(), ApiError> {
        let mut call = write::<Metadata>(PATCH_MANAGER, Method::POST, to, None, body);
        call.path += if dry_run { DRY_RUN } else { "" };
        self.send(call).await.map(drop)
    }

    /// As [`Self::create`], but ahead of any queue.
    pub async fn create_urgently<T: View>(
        &self,
        to: &Collection,
        body: &impl Serialize,
    ) -> Result<T, ApiError> {
        let call = write::<T>(MANAGER, Method::POST, to, None, body);
        self.send(Call { is_urgent: true, ..call }).await?.json()
    }

    /// Goes ahead of any queue. Fails as stale if the object has changed since `body` was read.
    pub async fn replace_urgently<T: View>(
        &self,
        to: &Collection,
        name: &str,
        body: &impl Serialize,
    ) -> Result<T, ApiError> {
        let call = write::<T>(MANAGER, Method::PUT, to, Some(name), body);
        self.send(Call { is_urgent: true, ..call }).await?.json()
    }

    /// Succeeds if the object with this `uid` is gone or going, even if a namesake is there.
    pub async fn delete(
        &self,
        from: &Collection,
        name: &str,
        uid: Option<&str>,
        propagation: Propagation,
    ) -> Result<(), ApiError> {
        let options = json!({"propagationPolicy": propagation, "preconditions": {"uid": uid}});
        let call = write::<Metadata>(MANAGER, Method::DELETE, from, Some(name), &options);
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
    ) -> Result<bool, ApiError> {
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
        let call = write::<Value>(MANAGER, Method::POST, &reviews.within(None), None, &review);
        let answer: Value = self.send(call).await?.json()?;
        Ok(answer["status"]["allowed"] == true)
    }
}

impl View for Value {}

fn write<T: View>(
    manager: &str,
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
        ..Call::get(format!("{path}?fieldManager={manager}"), T::ONE)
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
