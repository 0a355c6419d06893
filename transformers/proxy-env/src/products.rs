//! All that this transformer knows of particular products.

/// Containers that a proxy breaks, by name.
const EXEMPT: &[(&str, &str)] = &[
    ("istio-proxy", "an Istio gateway talks only to the mesh"),
    ("install-cni", "Istio's node agent talks only to the mesh"),
    ("katib-controller", "it dials users' namespaces, which may not exist yet"),
];

/// Why the container of this name must not have a proxy.
pub fn exemption(container: &str) -> Option<&'static str> {
    EXEMPT.iter().find(|(name, _)| *name == container).map(|(_, reason)| *reason)
}
