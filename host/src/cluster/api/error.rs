//! Why a request failed, sorted by what can be done about it.
//!
//! The status code alone does not tell: a 500 may be a webhook that is starting, or a field that
//! the schema lacks. The server says which only in its message, so this file reads the server's
//! words. No other file does.

use std::fmt;

use kube::core::Status;

use crate::diagnostic::{Diagnostic, ErrorKind};
use crate::resource::Identity;

#[derive(Clone, Debug)]
pub struct ApiError {
    pub reason: Reason,
    pub message: String,
    /// What the user can do, where the reason alone does not tell.
    pub hint: Option<String>,
    /// The object may have been changed all the same, so another attempt may find nothing to do.
    pub follows_a_change: bool,
    /// Of an immutable field of a StatefulSet or a claim, the server names no more than `spec`.
    pub names_only_spec: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// No answer came.
    Unreachable,
    /// The server sheds load, or is starting.
    Busy,
    /// A 500 that says nothing more.
    Internal,
    /// What the request relies on is on its way: a webhook, say.
    NotReady,
    NotFound,
    /// The object changed since it was read.
    Stale,
    /// A list's or a watch's position is too old.
    Expired,
    /// These managers own fields that the request would change.
    FieldManagerConflict(Vec<String>),
    Immutable,
    /// The object, as it would be, breaks one of the server's rules.
    Validation,
    /// An admission webhook or policy has refused it.
    Denied,
    /// Another Service has that node port or address.
    Allocated,
    /// The live object does not fit the schema of a version in its `managedFields`.
    Conversion,
    /// A webhook has side effects, so there can be no dry run.
    NoDryRun,
    Unauthorized,
    Forbidden,
    /// Refused for good.
    Invalid,
}

const NOT_READY: &[&str] = &[
    "failed calling webhook",
    "conversion webhook for",
    "because it is being terminated",
    "custom resource definition is terminating",
    "error looking up service account",
    "status unknown for quota",
];
const IMMUTABLE: &[&str] = &[
    "is immutable",
    "cannot change roleRef",
    "may not be changed",
    "may not change",
    "updates to statefulset spec",
    "updates to parameters are forbidden",
    "updates to provisioner are forbidden",
];
/// The server reports an object that does not fit its schema as its own failure.
const MISFIT: &[&str] = &["failed to create typed patch", "request is too large"];
const CONVERSION: &[&str] = &[
    "field not declared in schema",
    "failed to convert",
    "failed to create typed live",
    "failed to prune fields",
    "request to convert CR",
];
/// How a refusal says that something is taken.
const TAKEN: [&str; 5] = ["already", "conflict", "duplicate", "in use", "unique"];
const DENIED: &[&str] = &["denied the request", "denied request"];

impl ApiError {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { reason, message, hint: None, follows_a_change: false, names_only_spec: false }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// From a reply that is not a success. Its body is a `Status`, or else plain text.
    pub(super) fn from_reply(code: http::StatusCode, body: &[u8]) -> Self {
        let status: Status = serde_json::from_slice(body).unwrap_or_default();
        let says = |phrases: &[&str]| phrases.iter().any(|p| status.message.contains(p));
        let managers: Vec<_> = causes(&status)
            .filter(|cause| cause.reason == "FieldManagerConflict")
            .map(|cause| cause.message.split('"').nth(1).unwrap_or_default().into())
            .collect();
        let reason = match code.as_u16() {
            _ if says(NOT_READY) => Reason::NotReady,
            _ if says(&["does not support dry run"]) => Reason::NoDryRun,
            _ if says(DENIED) && says(IMMUTABLE) => Reason::Immutable,
            _ if says(DENIED) => Reason::Denied,
            401 => Reason::Unauthorized,
            403 if says(&["pvc can be resized"]) => Reason::Immutable,
            403 => Reason::Forbidden,
            404 => Reason::NotFound,
            409 if managers.is_empty() => Reason::Stale,
            409 => Reason::FieldManagerConflict(managers),
            410 => Reason::Expired,
            422 | 500 if says(&["is already allocated"]) => Reason::Allocated,
            422 if is_only_immutable(&status) => Reason::Immutable,
            422 => Reason::Validation,
            500 if says(&["duplicate nodePort"]) => Reason::Validation,
            429 | 502..=504 => Reason::Busy,
            500.. if says(MISFIT) => Reason::Invalid,
            500.. if says(CONVERSION) => Reason::Conversion,
            500.. => Reason::Internal,
            _ => Reason::Invalid,
        };
        let names_only_spec =
            reason == Reason::Immutable && fields(&status) == "spec" || says(&["resized"]);
        let message = match reason {
            // The server would print the whole of the old value, as Go source.
            Reason::Immutable if !fields(&status).is_empty() => {
                format!("{} cannot be changed", fields(&status))
            }
            _ if status.message.is_empty() => format!("the server answered {code}"),
            _ => status.message,
        };
        Self { names_only_spec, ..Self::new(reason, message) }
    }

    /// As [`Self::from_reply`], less any text that may quote the object in a form that no
    /// redactor would know: as bytes, say, or with the values that it has now.
    pub(super) fn from_reply_about_secret(code: http::StatusCode, body: &[u8]) -> Self {
        use Reason::{Conversion, Denied, Immutable, Internal, Invalid, Validation};
        let mut fault = Self::from_reply(code, body);
        if matches!(fault.reason, Conversion | Denied | Immutable | Internal | Invalid | Validation)
        {
            let fields = fields(&serde_json::from_slice(body).unwrap_or_default());
            fault.message = match (&fault.reason, fields.as_str()) {
                (Immutable, "") => "it cannot be changed".into(),
                (Immutable, _) => format!("{fields} cannot be changed"),
                (_, "") => format!("the server answered {code}; its words may quote the Secret"),
                _ => format!("the server refuses {fields}; its words may quote the Secret"),
            };
        }
        fault
    }

    /// Whether the same request may succeed later.
    pub fn may_heal(&self) -> bool {
        use Reason::{Busy, NotFound, NotReady, Stale, Unreachable};
        matches!(self.reason, Unreachable | Busy | NotReady | NotFound | Stale)
    }

    /// Whether RBAC has refused a role or a binding that grants more than the user holds.
    pub fn is_privilege_escalation(&self) -> bool {
        self.reason == Reason::Forbidden && self.message.contains("attempting to grant")
    }

    /// The quota that has refused an object, and how much the object asked of it.
    pub fn exceeded_quota(&self) -> Option<&str> {
        Some(self.message.split_once("exceeded quota: ")?.1.split_once(", used: ")?.0)
    }

    /// Whether admission has refused `object` because `holder` has what it asks for.
    pub fn blames(&self, holder: &Identity, object: &Identity) -> bool {
        let message = self.message.to_lowercase();
        let qualified =
            holder.namespace.as_ref().map(|namespace| format!("{namespace}/{}", holder.name));
        let is_holder = |word: &str| {
            Some(word) == qualified.as_deref() || word == holder.name && holder.name != object.name
        };
        let words = message.split(|c: char| !c.is_alphanumeric() && !"-./".contains(c));
        matches!(self.reason, Reason::Denied | Reason::Forbidden)
            && TAKEN.iter().any(|phrase| message.contains(phrase))
            && words.map(|word| word.trim_end_matches('.')).any(is_holder)
    }

    /// This as the end of the command, which failed to do `task`.
    pub fn during(self, task: impl fmt::Display) -> Diagnostic {
        let kind = match self.reason {
            Reason::Unreachable => ErrorKind::Unreachable,
            Reason::Unauthorized => ErrorKind::Unauthorized,
            Reason::Forbidden => ErrorKind::Forbidden,
            Reason::Stale => ErrorKind::Conflict,
            _ => ErrorKind::Cluster,
        };
        let diagnostic =
            Diagnostic::new(format!("cannot {task}")).cause(&self.message).of_kind(kind);
        match self.reason {
            Reason::Unreachable => diagnostic.hint(self.hint.as_deref().unwrap_or(
                "check that the cluster is up, and that the kubeconfig's context is right",
            )),
            Reason::Unauthorized => {
                diagnostic.hint("sign in again, or choose another user with --context")
            }
            _ => diagnostic,
        }
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Whether a `Warning` header says that this version of a kind is deprecated.
pub fn is_deprecation_of(warning: &str, version: &str, kind: &str) -> bool {
    warning.contains(&format!("{version} {kind} is deprecated"))
}

/// An object that is invalid besides could be deleted, but not created again.
fn is_only_immutable(status: &Status) -> bool {
    let is_immutable = |message: &str| IMMUTABLE.iter().any(|phrase| message.contains(phrase));
    is_immutable(&status.message) && causes(status).all(|cause| is_immutable(&cause.message))
}

fn causes(status: &Status) -> impl Iterator<Item = &kube::core::response::StatusCause> {
    status.details.iter().flat_map(|details| &details.causes)
}

fn fields(status: &Status) -> String {
    let mut fields: Vec<_> = causes(status).map(|cause| cause.field.as_str()).collect();
    fields.retain(|field| !field.is_empty());
    fields.dedup();
    fields.join(", ")
}
