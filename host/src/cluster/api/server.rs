//! What a server says of itself and of its user.

use http::Method;
use serde_json::{Value, json};

use super::transport::{Call, JSON};
use super::{Api, ApiError, Metadata, Resource};
use crate::resource::Scope;
use crate::validation::KubernetesVersion;

impl Api {
    pub async fn version(&self) -> Option<KubernetesVersion> {
        self.git_version().await.ok()?.parse().ok()
    }

    /// As in `v1.34.3-eks-1`.
    pub async fn git_version(&self) -> Result<String, ApiError> {
        let version: Value = self.send(Call::get("/version".into(), JSON)).await?.json()?;
        Ok(version["gitVersion"].as_str().unwrap_or_default().to_owned())
    }

    /// Tells this cluster from any other, even one that later gets its address. It is the `uid` of
    /// `kube-system`, which not every user may read.
    pub async fn cluster_id(&self) -> Option<String> {
        let namespaces = Resource::built_in("", "namespaces", Scope::Cluster).within(None);
        self.get::<Metadata>(&namespaces, "kube-system").await.ok()??.metadata.uid
    }

    /// The user's name. Before Kubernetes 1.28 the server does not tell, so it is the kubeconfig's.
    pub async fn user(&self) -> String {
        const API: &str = "authentication.k8s.io/v1";
        let call = Call {
            method: Method::POST,
            body: json!({"apiVersion": API, "kind": "SelfSubjectReview"}).to_string(),
            ..Call::get(format!("/apis/{API}/selfsubjectreviews"), JSON)
        };
        let review: Value =
            self.send(call).await.and_then(|reply| reply.json()).unwrap_or_default();
        review["status"]["userInfo"]["username"].as_str().unwrap_or(&self.user_name).to_owned()
    }
}
