//! The table of removed APIs, after Kubernetes' own deprecation guide.

use std::fmt::{self, Display};

use kfx_sdk::prelude::*;

use self::Migration::{Converted, Dropped, Renamed};
use crate::{autoscaling, crd, networking, policy, records, webhooks, workloads};

/// A minor version of Kubernetes 1.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Release(u32);

impl Release {
    pub const NEWEST: Self = Self(u32::MAX);

    /// Reads `1.34`, or a version as a cluster reports it, such as `v1.34.3-gke.1`.
    pub fn parse(text: &str) -> Result<Self> {
        let minor = text.trim_start_matches('v').strip_prefix("1.");
        let minor = minor.and_then(|rest| rest.split(['.', '+']).next()?.parse().ok());
        let minor = minor.with_context(|| format!("`{text}` is not a version of Kubernetes"));
        minor.map(Self).hint("write `kubernetes: \"1.34\"`")
    }
}

impl Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

pub struct Removal {
    /// The first that lacks the API.
    pub release: Release,
    pub migration: Migration,
}

/// A successor is an `apiVersion` that the removing release serves.
#[derive(Clone, Copy)]
pub enum Migration {
    Renamed(&'static str),
    /// The function is given the object's body, and the object with its old `apiVersion`.
    Converted(&'static str, fn(&mut Value, &Object)),
    Dropped {
        advice: &'static str,
    },
}

impl Migration {
    pub fn successor(self) -> Option<&'static str> {
        match self {
            Renamed(successor) | Converted(successor, _) => Some(successor),
            Dropped { .. } => None,
        }
    }
}

/// What became of the kind at this `apiVersion`, if `target` no longer serves it.
pub fn find(api_version: &str, kind: &str, target: Release) -> Option<Removal> {
    let (minor, migration) = early(api_version, kind).or_else(|| late(api_version, kind))?;
    let release = Release(minor);
    (release <= target).then_some(Removal { release, migration })
}

/// Up to 1.22.
fn early(api_version: &str, kind: &str) -> Option<(u32, Migration)> {
    Some(match (api_version, kind) {
        (
            "extensions/v1beta1" | "apps/v1beta1" | "apps/v1beta2",
            "Deployment" | "DaemonSet" | "ReplicaSet" | "StatefulSet",
        ) => (16, Converted("apps/v1", workloads::convert)),
        ("apps/v1beta1" | "apps/v1beta2", "ControllerRevision") => (16, Renamed("apps/v1")),
        ("extensions/v1beta1", "NetworkPolicy") => (16, Renamed("networking.k8s.io/v1")),
        ("extensions/v1beta1", "PodSecurityPolicy") => (16, Renamed("policy/v1beta1")),
        ("settings.k8s.io/v1alpha1", "PodPreset") => {
            (20, Dropped { advice: "set its fields with a patch, or with a PodDefault" })
        }
        ("batch/v2alpha1", "CronJob") => (21, Renamed("batch/v1")),
        ("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition") => {
            (22, Converted("apiextensions.k8s.io/v1", crd::convert))
        }
        (
            "admissionregistration.k8s.io/v1beta1",
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
        ) => (22, Converted("admissionregistration.k8s.io/v1", webhooks::convert)),
        ("extensions/v1beta1" | "networking.k8s.io/v1beta1", "Ingress") => {
            (22, Converted("networking.k8s.io/v1", networking::ingress))
        }
        ("certificates.k8s.io/v1beta1", "CertificateSigningRequest") => {
            (22, Converted("certificates.k8s.io/v1", records::signing_request))
        }
        ("authorization.k8s.io/v1beta1", _) => {
            (22, Converted("authorization.k8s.io/v1", records::access_review))
        }
        ("authentication.k8s.io/v1beta1", "TokenReview") => {
            (22, Renamed("authentication.k8s.io/v1"))
        }
        ("networking.k8s.io/v1beta1", "IngressClass") => (22, Renamed("networking.k8s.io/v1")),
        ("rbac.authorization.k8s.io/v1beta1", _) => (22, Renamed("rbac.authorization.k8s.io/v1")),
        ("apiregistration.k8s.io/v1beta1", _) => (22, Renamed("apiregistration.k8s.io/v1")),
        ("coordination.k8s.io/v1beta1", "Lease") => (22, Renamed("coordination.k8s.io/v1")),
        ("scheduling.k8s.io/v1beta1", "PriorityClass") => (22, Renamed("scheduling.k8s.io/v1")),
        (
            "storage.k8s.io/v1beta1",
            "StorageClass" | "CSIDriver" | "CSINode" | "VolumeAttachment",
        ) => (22, Renamed("storage.k8s.io/v1")),
        _ => return None,
    })
}

/// From 1.25 on.
fn late(api_version: &str, kind: &str) -> Option<(u32, Migration)> {
    Some(match (api_version, kind) {
        ("batch/v1beta1", "CronJob") => (25, Renamed("batch/v1")),
        ("node.k8s.io/v1beta1", "RuntimeClass") => (25, Renamed("node.k8s.io/v1")),
        ("events.k8s.io/v1beta1", "Event") => (25, Converted("events.k8s.io/v1", records::event)),
        ("policy/v1beta1", "PodDisruptionBudget") => (25, Converted("policy/v1", policy::budget)),
        ("policy/v1beta1", "PodSecurityPolicy") => {
            (25, Dropped { advice: "label the namespaces for Pod Security Admission instead" })
        }
        ("discovery.k8s.io/v1beta1", "EndpointSlice") => {
            (25, Converted("discovery.k8s.io/v1", networking::endpoint_slice))
        }
        ("autoscaling/v2beta1", _) => (25, Converted("autoscaling/v2", autoscaling::convert)),
        ("autoscaling/v2beta2", _) => (26, Renamed("autoscaling/v2")),
        ("storage.k8s.io/v1beta1", "CSIStorageCapacity") => (27, Renamed("storage.k8s.io/v1")),
        ("flowcontrol.apiserver.k8s.io/v1beta1", _) => {
            (26, Renamed("flowcontrol.apiserver.k8s.io/v1beta2"))
        }
        ("flowcontrol.apiserver.k8s.io/v1beta2", _) => {
            (29, Converted("flowcontrol.apiserver.k8s.io/v1", policy::flow_control))
        }
        ("flowcontrol.apiserver.k8s.io/v1beta3", _) => {
            (32, Converted("flowcontrol.apiserver.k8s.io/v1", policy::flow_control))
        }
        _ => return None,
    })
}
