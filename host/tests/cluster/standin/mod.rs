//! Stands in for the kubelet and for the controllers that are pods, since no pod runs here.
//!
//! It acts only when the real thing could: a workload is not ready until what it mounts exists.
//! So an install whose order would deadlock on a cluster deadlocks here too.

mod controllers;
mod tests;
mod webhook;
mod world;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use kube::Client;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, Patch};
use kube::config::{Config, Kubeconfig};
use kube::runtime::watcher;
use serde_json::Value;
use testbed::ControlPlane;
use tokio::runtime::Runtime;
use tokio::time::sleep;

use controllers::{Action, Controllers};
use webhook::MockWebhooks;
pub use webhook::{Call, self_signed};
use world::World;

const TICK: Duration = Duration::from_millis(200);

/// Group, version and kind. A custom kind is watched from when its CRD arrives.
const WATCHED: &[(&str, &str, &str)] = &[
    ("", "v1", "ConfigMap"),
    ("", "v1", "Namespace"),
    ("", "v1", "PersistentVolumeClaim"),
    ("", "v1", "Secret"),
    ("", "v1", "Service"),
    ("", "v1", "ServiceAccount"),
    ("admissionregistration.k8s.io", "v1", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io", "v1", "ValidatingWebhookConfiguration"),
    ("apiregistration.k8s.io", "v1", "APIService"),
    ("apps", "v1", "DaemonSet"),
    ("apps", "v1", "Deployment"),
    ("apps", "v1", "StatefulSet"),
    ("batch", "v1", "Job"),
    ("cert-manager.io", "v1", "Certificate"),
    ("cert-manager.io", "v1alpha2", "Certificate"),
    ("kubeflow.org", "v1beta1", "Profile"),
];

/// Works until it is dropped. The audit log leaves out what it does.
pub struct StandIn {
    _runtime: Runtime,
    webhooks: MockWebhooks,
}

impl StandIn {
    pub fn start(plane: &ControlPlane) -> Self {
        Self::start_slow(plane, Duration::ZERO)
    }

    /// Each workload takes `start_up` to become ready, and its webhooks as long to answer.
    pub fn start_slow(plane: &ControlPlane, start_up: Duration) -> Self {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        let client = runtime.block_on(connect(&plane.kubeconfig_for(ControlPlane::CONTROLLERS)));
        let world = Arc::new(Mutex::new(World::default()));
        let webhooks = MockWebhooks::start(plane, world.clone());
        for &(group, version, kind) in WATCHED {
            let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
            runtime.spawn(watch(client.clone(), resource, world.clone()));
        }
        let controllers = Controllers { start_up, ca_bundle: webhooks.ca_bundle() };
        runtime.spawn(reconcile(client, controllers, world));
        Self { _runtime: runtime, webhooks }
    }

    /// From now on, every webhook gives the response that `review` makes of the request.
    pub fn review_with(&self, review: impl FnMut(&Value) -> Value + Send + 'static) {
        self.webhooks.review_with(Box::new(review));
    }

    /// The API server's calls to admission webhooks, on a control plane with `Webhooks::On`.
    pub fn webhook_calls(&self) -> Vec<Call> {
        self.webhooks.calls()
    }
}

async fn connect(kubeconfig: &Path) -> Client {
    let kubeconfig = Kubeconfig::read_from(kubeconfig).unwrap();
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &<_>::default()).await.unwrap();
    config.proxy_url = None;
    config.try_into().unwrap()
}

async fn watch(client: Client, resource: ApiResource, world: Arc<Mutex<World>>) {
    let api = Api::<DynamicObject>::all_with(client, &resource);
    let mut events = watcher(api, watcher::Config::default()).boxed();
    while let Some(event) = events.next().await {
        match event {
            Ok(event) => world.lock().unwrap().observe(&resource, event),
            Err(_) => sleep(3 * TICK).await,
        }
    }
}

async fn reconcile(client: Client, controllers: Controllers, world: Arc<Mutex<World>>) {
    loop {
        sleep(TICK).await;
        let actions = controllers.actions(&mut world.lock().unwrap());
        for action in actions {
            // What fails is still to do at the next tick.
            if let Err(error) = perform(&client, &action).await {
                eprintln!("stand-in: {error}");
            }
        }
    }
}

async fn perform(client: &Client, action: &Action) -> kube::Result<DynamicObject> {
    let (Action::Create(value) | Action::Patch(value) | Action::PatchStatus(value)) = action;
    let object: DynamicObject = serde_json::from_value(value.clone()).unwrap();
    let resource = ApiResource::from_gvk(&object.types.as_ref().unwrap().try_into().unwrap());
    let api = match &object.metadata.namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
        None => Api::all_with(client.clone(), &resource),
    };
    let (name, options) = (world::name(value), <_>::default());
    match action {
        Action::Create(_) => api.create(&<_>::default(), &object).await,
        Action::Patch(_) => api.patch(name, &options, &Patch::Strategic(value)).await,
        Action::PatchStatus(_) => api.patch_status(name, &options, &Patch::Merge(value)).await,
    }
}
