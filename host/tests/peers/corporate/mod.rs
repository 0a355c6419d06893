//! `examples/corporate` on each Kubeflow release in the corpus, and real programs in its pods.

mod certificate;
mod login;
mod pod_defaults;
mod proxy;
mod releases;
mod review;
mod tree;
