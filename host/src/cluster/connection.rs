//! The connection to a cluster, and the installation in it that the operations are about.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::api::Api;
use super::cancellation::Cancellation;
use super::installation::{Installation, Selection};
use crate::build::Config;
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

/// A connection to a cluster, for one installation. A clone shares the connection.
///
/// Its futures run on the caller's Tokio runtime, which needs its I/O and time drivers.
#[derive(Clone)]
pub struct Cluster {
    pub(super) api: Arc<Api>,
    pub(super) cancellation: Cancellation,
    pub(crate) installation: Installation,
    pub(super) selection: Selection,
}

impl Cluster {
    /// Connects for the installation that `config` names.
    ///
    /// It reads the kubeconfig and gets a credential, but sends the cluster nothing yet. As with
    /// kubectl, a credential plugin inherits the process's standard input and error.
    pub async fn connect(config: &Config, options: ConnectOptions) -> Result<Self, Error> {
        let ConnectOptions { kubeconfig, context, scope, ui } = options;
        let name = config.name().map_err(Error::new)?.into();
        let api =
            Api::new(kubeconfig.as_deref(), context.as_deref(), Warnings::passed_to(ui)).await;
        let api = api.map_err(|fault| Error::new(fault.of_kind(ErrorKind::Kubeconfig)))?;
        Ok(Self {
            installation: Installation {
                name,
                namespace: namespace_or_default(config.namespace(), &api),
            },
            api: Arc::new(api),
            cancellation: Cancellation::default(),
            selection: Selection { scope, applications: config.options.applications.clone() },
        })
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
