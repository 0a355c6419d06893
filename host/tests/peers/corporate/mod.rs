//! `examples/corporate` on each Kubeflow release in the corpus, and real programs in its pods.

mod login;
mod pod_defaults;
mod proxy;
mod releases;
mod certificate;
mod tree;
