//! Follows the metadata of a whole collection for a long time, with kube's watcher.

use futures::{Stream, StreamExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{ApiResource, DynamicObject, PartialObjectMeta};
use kube::client::Body;
use kube::core::GroupVersionKind;
use kube::runtime::watcher::{self, Event};
use tower::{BoxError, service_fn};

use super::{Api, ApiError, Collection, Reason};

/// A watch is renewed this often, so that a dead connection is noticed.
const WATCH_SECONDS: u32 = 30;

pub enum MetadataEvent {
    /// All the objects, as the first event and whenever the watch has had to start over.
    Listed(Vec<ObjectMeta>),
    Changed(ObjectMeta),
    Deleted(ObjectMeta),
}

impl Api {
    /// The stream has no end and does not pause after an error, so drop it at the first one.
    pub fn watch_metadata(
        &self,
        from: &Collection,
    ) -> impl Stream<Item = Result<MetadataEvent, ApiError>> + use<> {
        let resource = &from.resource;
        // Only the path is made from this, so the kind does not matter.
        let kind = GroupVersionKind::gvk(&resource.group, &resource.version, "");
        let resource = ApiResource::from_gvk_with_plural(&kind, &resource.plural);
        let objects: kube::Api<PartialObjectMeta<DynamicObject>> = match &from.namespace {
            Some(namespace) => kube::Api::namespaced_with(self.kube_client(), namespace, &resource),
            None => kube::Api::all_with(self.kube_client(), &resource),
        };
        let mut listed = Vec::new();
        let events = watcher::watcher(objects, watcher::Config::default().timeout(WATCH_SECONDS));
        events.filter_map(move |event| {
            std::future::ready(match event {
                Ok(Event::Init) => {
                    listed.clear();
                    None
                }
                Ok(Event::InitApply(object)) => {
                    listed.push(object.metadata);
                    None
                }
                Ok(Event::InitDone) => Some(Ok(MetadataEvent::Listed(std::mem::take(&mut listed)))),
                Ok(Event::Apply(object)) => Some(Ok(MetadataEvent::Changed(object.metadata))),
                Ok(Event::Delete(object)) => Some(Ok(MetadataEvent::Deleted(object.metadata))),
                Err(error) => Some(Err(classify(&error))),
            })
        })
    }

    /// Sends each request with the credential that is valid at that moment.
    fn kube_client(&self) -> kube::Client {
        let clients = self.clients.clone();
        let send = service_fn(move |request: http::Request<Body>| {
            let clients = clients.clone();
            async move {
                let client = clients.valid().await.map_err(|error| error.message)?;
                // A list and a watch have no body.
                Ok::<_, BoxError>(client.send(request.map(|_| Vec::new())).await?)
            }
        });
        kube::Client::new(send, self.namespace.as_str())
    }
}

/// Only a refusal of the list is told apart. After any other failure, listing again may help.
fn classify(error: &watcher::Error) -> ApiError {
    let reason = match error {
        watcher::Error::InitialListFailed(kube::Error::Api(status)) => match status.code {
            403 => Reason::Forbidden,
            404 => Reason::NotFound,
            _ => Reason::Busy,
        },
        _ => Reason::Unreachable,
    };
    ApiError::new(reason, error.to_string())
}
