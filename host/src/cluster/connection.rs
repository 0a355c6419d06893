//! The connection to a cluster, and the installation in it that the operations are about.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::api::{Api, kubeconfig};
use super::cancellation::Cancellation;
use super::installation::{Installation, Selection};
use crate::build::Config;
use crate::config::ClusterTarget;
use crate::diagnostic::{Diagnostic, Error, ErrorKind};
use crate::resource::{Scope, Text};
use crate::ui::{Ui, Warnings};

/// Which cluster to connect to. By default, the one that kubectl would choose.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ConnectOptions {
    pub(crate) kubeconfig: Option<PathBuf>,
    pub(crate) context: Option<String>,
    pub(crate) scope: Option<Scope>,
    pub(crate) ui: Ui,
}

impl ConnectOptions {
    /// The kubeconfig, in place of those in `KUBECONFIG` or `~/.kube/config`.
    pub fn kubeconfig(self, path: impl Into<PathBuf>) -> Self {
        Self { kubeconfig: Some(path.into()), ..self }
    }

    /// The kubeconfig's context, in place of its current one.
    pub fn context(self, name: impl Into<String>) -> Self {
        Self { context: Some(name.into()), ..self }
    }

    /// Where progress and the server's warnings go.
    pub fn ui(self, ui: Ui) -> Self {
        Self { ui, ..self }
    }
}

/// The cluster that the kubeconfig names. Nobody has signed in to it yet.
pub struct Endpoint {
    kubeconfig: kubeconfig::Config,
    path: Option<PathBuf>,
    scope: Option<Scope>,
    warnings: Warnings,
}

impl Endpoint {
    pub fn find(options: ConnectOptions) -> Result<Self, Error> {
        let ConnectOptions { kubeconfig: path, context, scope, ui } = options;
        let warnings = Warnings::passed_to(ui);
        let kubeconfig = kubeconfig::load(path.as_deref(), context.as_deref(), &warnings);
        Ok(Self { kubeconfig: kubeconfig.map_err(unusable)?, path, scope, warnings })
    }

    /// In the context of the config's target, unless `options` name another.
    pub fn of_config(config: &Config, mut options: ConnectOptions) -> Result<Self, Error> {
        let Some(target) = config.target().map_err(Error::new)? else { return Self::find(options) };
        let given = options.context.take().filter(|name| !name.is_empty());
        let is_given = given.is_some() || config.options.namespace.is_some();
        let endpoint =
            Self::find(ConnectOptions { context: given.or(target.context.clone()), ..options })?;
        if let Some(other) = endpoint.other_target(config) {
            let (name, context) = (&target.name, &endpoint.kubeconfig.context_name);
            let mixed = Diagnostic::new(format!(
                "the target {name} would go to the installation of the target {} in the context {context}",
                other.name
            ));
            if !is_given {
                return Err(Error::new(
                    mixed.hint(format!("give {name} a `context` of its own, or pass --context")),
                ));
            }
            mixed.warn(&endpoint.warnings);
        }
        Ok(endpoint)
    }

    /// The target whose installation this is, if that is not the chosen one.
    pub fn other_target<'a>(&self, config: &'a Config) -> Option<&'a ClusterTarget> {
        let (chosen, context) = (config.target().ok()??, &self.kubeconfig.context_name);
        let namespace = config.options.namespace.as_ref().or(chosen.namespace.as_ref());
        // Two targets that name one place are no mistake. Only their values differ.
        let mut others = config
            .targets()
            .iter()
            .filter(|it| (&it.context, &it.namespace) != (&chosen.context, &chosen.namespace));
        others.find(|it| {
            it.context.as_ref().map_or(chosen.context.is_none(), |own| own == context)
                && it.namespace.as_ref() == namespace
        })
    }

    pub fn server(&self) -> &str {
        &self.kubeconfig.server
    }

    /// Without `namespace`, it is in that of the kubeconfig's context.
    pub fn installation(&self, name: &str, namespace: Option<&str>) -> Installation {
        let namespace = namespace.unwrap_or(&self.kubeconfig.namespace);
        Installation { name: name.into(), namespace: namespace.into() }
    }

    pub async fn connect(
        self,
        installation: Installation,
        applications: Vec<String>,
    ) -> Result<Cluster, Error> {
        let selection = Selection { scope: self.scope, applications };
        let (kubeconfig, context) = (self.path.clone(), self.kubeconfig.context_name.clone());
        let api = Arc::new(self.sign_in().await?);
        Ok(Cluster {
            api,
            cancellation: Cancellation::default(),
            installation,
            selection,
            kubeconfig,
            context,
        })
    }

    pub(super) async fn sign_in(self) -> Result<Api, Error> {
        Api::new(self.kubeconfig, self.warnings).await.map_err(unusable)
    }
}

/// As in `context prod (https://192.0.2.1:6443)`.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kubeconfig::Config { context_name, server, .. } = &self.kubeconfig;
        match context_name.as_str() {
            "" => write!(f, "this pod's cluster ({server})"),
            name => write!(f, "context {name} ({server})"),
        }
    }
}

fn unusable(fault: Diagnostic) -> Error {
    Error::new(fault.of_kind(ErrorKind::Kubeconfig))
}

/// A connection to a cluster, for one installation. A clone shares the connection.
///
/// Its futures run on the caller's Tokio runtime, which needs its I/O and time drivers.
#[derive(Clone)]
pub struct Cluster {
    pub(super) api: Arc<Api>,
    pub(super) cancellation: Cancellation,
    pub(crate) installation: Installation,
    pub(super) selection: Selection,
    /// For Helm, which makes a connection of its own to look things up.
    pub(super) kubeconfig: Option<PathBuf>,
    pub(super) context: String,
}

impl Cluster {
    /// Connects for the installation that `config` names, in the context of its target if it has one.
    ///
    /// It reads the kubeconfig and gets a credential, but sends the cluster nothing yet. As with
    /// kubectl, a credential plugin inherits the process's standard input and error.
    pub async fn connect(config: &Config, options: ConnectOptions) -> Result<Self, Error> {
        let name = config.name().map_err(Error::new)?;
        let endpoint = Endpoint::of_config(config, options)?;
        let installation = endpoint.installation(name, config.namespace());
        endpoint.connect(installation, config.options.applications.clone()).await
    }

    /// Ends every present and future call on this connection with [`ErrorKind::Cancelled`].
    ///
    /// It returns once a run that is writing has released the installation's Lease, so that run's
    /// future must go on being polled. The next run finishes the work. Dropping a run's future is
    /// safe too, but the next run then waits up to 30 seconds for the Lease to expire.
    pub async fn cancel(&self) {
        self.cancellation.cancel().await;
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    pub(crate) fn server(&self) -> &str {
        &self.api.server
    }

    /// Where an object of `config` goes if it names no namespace.
    pub(super) fn default_namespace(&self, config: &Config) -> Text {
        namespace_or_default(config.default_namespace(), &self.api)
    }

    /// Applying another installation's config here would prune all that this one has.
    pub(super) fn check_installation(&self, config: &Config) -> Result<(), Diagnostic> {
        let Installation { name, namespace } = &self.installation;
        if config.name()? == name
            && namespace_or_default(config.namespace(), &self.api) == *namespace
        {
            return Ok(());
        }
        Err(Diagnostic::new("the config now names another installation")
            .hint("restore its name and namespace, or start kfx again"))
    }
}

/// `namespace`, or else that of the kubeconfig's context.
fn namespace_or_default(namespace: Option<&str>, api: &Api) -> Text {
    namespace.map_or_else(|| api.namespace.clone(), Text::from)
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("installation", &self.installation).finish_non_exhaustive()
    }
}
