//! What Helm has left on the objects that it installed.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::cluster::desired::Item;
use crate::cluster::installation::annotation;
use crate::cluster::well_known::is_crd;
use crate::resource::Fields;

/// The namespace and the name of the release that `live` is part of.
pub fn release(live: &ObjectMeta) -> Option<(&str, &str)> {
    annotation(live, "meta.helm.sh/release-namespace")
        .zip(annotation(live, "meta.helm.sh/release-name"))
}

/// Helm goes by the name of its program, which may have a version in it. Flux has its own.
pub fn is_manager(name: &str) -> bool {
    name.starts_with("helm") && name != "helm-controller"
}

/// Whether `item` is the config's form of what Helm installed as `live`. Helm marks no CRD of `crds/`.
pub fn is_same_release(item: &Item, live: &ObjectMeta) -> bool {
    let labels = item.body.field("metadata").field("labels");
    let names = ["app.kubernetes.io/instance", "release"].map(|key| labels.field(key).text());
    match release(live) {
        Some((_, name)) => item.application.as_deref() == Some(name) || names.contains(&Some(name)),
        None => is_crd(&item.identity),
    }
}
