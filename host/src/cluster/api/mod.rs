//! The Kubernetes API, as far as kfx uses it. Only this module knows `kube` and HTTP.
//!
//! Every call may be repeated, so each is idempotent or guarded by a precondition.

mod client;
mod credentials;
mod discovery;
mod error;
pub mod kubeconfig;
mod proxy;
mod read;
mod resource;
mod route;
mod server;
mod tls;
mod transport;
mod watcher;
mod write;

pub use discovery::Discovery;
pub use error::{ApiError, Reason, is_deprecation_of};
pub use read::{Filter, Metadata};
pub use resource::{Collection, Resource};
pub use transport::{Api, BACKOFF};
pub use watcher::MetadataEvent;
pub use write::{Apply, MANAGER, PATCH_MANAGER, Propagation};
