//! The settings of kfctl's cloud plugins, as far as they change what is rendered.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::decode_except;
use crate::diagnostic::Diagnostic;
use crate::resource::{Located, Node};
use crate::ui::Warnings;

pub const GCP: &str = "KfGcpPlugin";
pub const AWS: &str = "KfAwsPlugin";

const GCP_PROVISIONING: [&str; 8] = [
    "auth",
    "deleteStorage",
    "deploymentManagerConfig",
    "enableWorkloadIdentity",
    "skipInitProject",
    "useBasicAuth",
    "username",
    "zone",
];

const AWS_PROVISIONING: [&str; 4] =
    ["enablePodIamPolicy", "managedCluster", "managedObjectStorage", "roles"];

/// Empty if it is not given.
type Setting = Located<String>;

#[derive(Clone, Debug)]
pub enum Plugin {
    Gcp(Box<Gcp>),
    Aws(Box<Aws>),
    /// The kind of one that changes no object.
    Other(String),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Gcp {
    pub project: Setting,
    pub email: Setting,
    pub ip_name: Setting,
    pub hostname: Setting,
    pub create_pipeline_persistent_storage: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Aws {
    pub auth: Auth,
    pub region: Setting,
    pub enable_node_group_log: bool,
    pub managed_relation_database: Option<Database>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Auth {
    pub basic_auth: Option<BasicAuth>,
    pub cognito: Option<Cognito>,
    pub oidc: Option<Oidc>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct BasicAuth {
    pub username: Setting,
    /// Text, or before Kubeflow 1.1 a reference to a secret.
    pub password: Node,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cognito {
    pub cognito_user_pool_arn: Setting,
    pub cognito_user_pool_domain: Setting,
    pub cognito_app_client_id: Setting,
    pub cert_arn: Setting,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Oidc {
    pub oidc_issuer: Setting,
    pub oidc_authorization_endpoint: Setting,
    pub oidc_token_endpoint: Setting,
    pub oidc_user_info_endpoint: Setting,
    pub cert_arn: Setting,
    #[serde(rename = "oAuthClientId")]
    _client_id: IgnoredAny,
    #[serde(rename = "oAuthClientSecret")]
    _client_secret: IgnoredAny,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Database {
    pub host: Setting,
    pub port: Setting,
    pub username: Setting,
    pub password: Setting,
}

pub(super) fn decode(plugin: &Node, warnings: &Warnings) -> Result<Located<Plugin>, Diagnostic> {
    #[derive(Deserialize)]
    struct Envelope {
        kind: String,
        #[serde(default)]
        spec: Node,
    }

    let Envelope { kind, spec } = decode_except(plugin, &["apiVersion", "metadata"], warnings)?;
    let value = match kind.as_str() {
        GCP => Plugin::Gcp(decode_except(&spec, &GCP_PROVISIONING, warnings)?),
        AWS => Plugin::Aws(decode_except(&spec, &AWS_PROVISIONING, warnings)?),
        _ => Plugin::Other(kind),
    };
    Ok(Located { value, origin: plugin.origin })
}

impl Plugin {
    pub fn kind(&self) -> &str {
        match self {
            Self::Gcp(_) => GCP,
            Self::Aws(_) => AWS,
            Self::Other(kind) => kind,
        }
    }
}
