//! Ingresses and EndpointSlices.

use kfx_sdk::prelude::*;

use crate::fields::{default, each, rename, set, take};

pub fn ingress(ingress: &mut Value, _: &Object) {
    rename(ingress, "/spec/backend", "/spec/defaultBackend");
    ingress.pointer_mut("/spec/defaultBackend").into_iter().for_each(backend);
    for path in each(ingress, "/spec/rules").flat_map(|rule| each(rule, "/http/paths")) {
        default(path, "/pathType", "ImplementationSpecific");
        path.get_mut("backend").into_iter().for_each(backend);
    }
}

fn backend(backend: &mut Value) {
    rename(backend, "/serviceName", "/service/name");
    let Some(port) = take(backend, "/servicePort") else { return };
    match port.as_u64().or_else(|| port.as_str()?.parse().ok()) {
        Some(number) => set(backend, "/service/port/number", number),
        None => set(backend, "/service/port/name", port),
    }
}

pub fn endpoint_slice(slice: &mut Value, _: &Object) {
    for endpoint in each(slice, "/endpoints") {
        rename(endpoint, "/topology/kubernetes.io~1hostname", "/nodeName");
        rename(endpoint, "/topology/topology.kubernetes.io~1zone", "/zone");
        // The server would discard any other key: `deprecatedTopology` cannot be written.
        take(endpoint, "/topology");
    }
}
