//! All that this transformer knows of particular products.

/// What an Istio gateway has for an image until the sidecar injector fills it in.
pub const INJECTED_IMAGE: &str = "auto";

/// Keys whose values nothing pulls from.
pub const UNREAD_KEYS: [&str; 4] = [
    // Knative's documentation, which its webhook checks against a checksum.
    "_example",
    // Istio's copies of its settings, for debugging.
    "merged-values",
    "original-values",
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// KServe appends to the tags in these kinds, so an image there cannot be pinned by digest.
pub const TAG_ONLY_KINDS: [&str; 2] = ["ClusterServingRuntime", "ServingRuntime"];

/// Images that are compiled into an operator: its container's name, a flag, and the default.
pub const FLAG_DEFAULTS: [(&str, &str, &str); 3] = [
    ("training-operator", "--pytorch-init-container-image", "alpine:3.10"),
    ("training-operator", "--mpi-kubectl-delivery-image", "kubeflow/kubectl-delivery:latest"),
    ("pytorch-operator", "--init-container-image", "alpine:3.10"),
];

/// The workload whose script starts the images in [`SCRIPT_DEFAULTS`] in every profile.
pub const SCRIPT_WORKLOAD: &str = "kubeflow-pipelines-profile-controller";

/// The variables for an image's name and tag, and the name's default in each generation, newest
/// first.
pub const SCRIPT_DEFAULTS: [(&str, &str, [&str; 2]); 2] = [
    (
        "FRONTEND_IMAGE",
        "FRONTEND_TAG",
        ["ghcr.io/kubeflow/kfp-frontend", "gcr.io/ml-pipeline/frontend"],
    ),
    (
        "VISUALIZATION_SERVER_IMAGE",
        "VISUALIZATION_SERVER_TAG",
        ["ghcr.io/kubeflow/kfp-visualization-server", "gcr.io/ml-pipeline/visualization-server"],
    ),
];

const REGISTRY_DOMAINS: [&str; 9] = [
    "azurecr.io",
    "docker.io",
    "ecr.aws",
    "gcr.io",
    "ghcr.io",
    "mcr.microsoft.com",
    "nvcr.io",
    "pkg.dev",
    "quay.io",
];

/// Whether the host is known to serve images and little else.
pub fn is_registry(host: &str) -> bool {
    let is_under = |domain| {
        host.strip_suffix(domain).is_some_and(|sub: &str| sub.is_empty() || sub.ends_with('.'))
    };
    host.starts_with("registry.")
        || host.contains(".dkr.ecr.")
        || REGISTRY_DOMAINS.into_iter().any(is_under)
}
