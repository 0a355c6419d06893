//! KServe, once KFServing, by the image of the storage initializer that downloads its models.

use kfx_sdk::Object;

use crate::{Product, Releases};

/// The ConfigMap that holds its settings, and the key of those for the storage initializer.
pub const CONFIG: &str = "inferenceservice-config";
pub const STORAGE_INITIALIZER_KEY: &str = "storageInitializer";

/// The group and the kind of the templates for the storage initializer's container.
pub const STORAGE_CONTAINER: (&str, &str) = ("serving.kserve.io", "ClusterStorageContainer");

/// The downloads that use the CA in `caBundleConfigMapName`.
#[derive(PartialEq)]
pub enum BundleServes {
    /// There is no such setting.
    Nothing,
    S3,
    AllButHdfsAndGit,
}

pub const STORAGE_INITIALIZER: Product<BundleServes> = Product {
    name: "KServe",
    images: &["storage-initializer"],
    containers: &[],
    releases: &[
        Releases::new("0.2", "0.11", BundleServes::Nothing),
        Releases::new("0.12", "0.19", BundleServes::S3),
        Releases::new("0.20", "0.20", BundleServes::AllButHdfsAndGit),
    ],
};

pub fn is_config(object: &Object) -> bool {
    object.is("", "ConfigMap") && object.name() == CONFIG
}
