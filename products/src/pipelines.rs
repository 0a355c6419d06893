//! Kubeflow Pipelines. All of its images have the release's tag.

use kfx_sdk::{Items, Value};

use crate::{DefaultImage, Product, Releases};

/// How the name of the cache server's image ends.
pub const CACHE_SERVER: [&str; 2] = ["kfp-cache-server", "cache-server"];
/// The workload whose script starts [`Rule::profile_images`] in every profile.
pub const PROFILE_CONTROLLER: &str = "kubeflow-pipelines-profile-controller";
/// The variable from which that script takes a tag, unless an image has one of its own.
pub const VERSION_VARIABLE: &str = "KFP_VERSION";

pub struct Rule {
    /// What the API server puts into each Workflow.
    pub step_images: &'static [DefaultImage],
    /// What the cache server runs in place of a step, where no manifest names it.
    pub cache_images: &'static [DefaultImage],
    pub profile_images: &'static [ProfileImage],
    /// The profile controller's script reads each image's two variables.
    pub script_reads_variables: bool,
    /// The label that is `"true"` on the pod of every step.
    pub step_label: &'static str,
    /// The API server copies its own proxy variables, expanded, into every Workflow.
    pub copies_proxy_variables: bool,
}

#[derive(Clone, Copy)]
pub struct ProfileImage {
    pub name_variable: &'static str,
    pub tag_variable: &'static str,
    pub name: &'static str,
}

const fn frontend(name: &'static str) -> ProfileImage {
    ProfileImage { name_variable: "FRONTEND_IMAGE", tag_variable: "FRONTEND_TAG", name }
}

const fn visualization(name: &'static str) -> ProfileImage {
    let name_variable = "VISUALIZATION_SERVER_IMAGE";
    ProfileImage { name_variable, tag_variable: "VISUALIZATION_SERVER_TAG", name }
}

pub const GCR_PROFILE_IMAGES: [ProfileImage; 2] = [
    frontend("gcr.io/ml-pipeline/frontend"),
    visualization("gcr.io/ml-pipeline/visualization-server"),
];
pub const GHCR_PROFILE_IMAGES: [ProfileImage; 2] = [
    frontend("ghcr.io/kubeflow/kfp-frontend"),
    visualization("ghcr.io/kubeflow/kfp-visualization-server"),
];

const fn steps(driver: &'static str, launcher: &'static str) -> [DefaultImage; 2] {
    [
        DefaultImage::variable("V2_DRIVER_IMAGE", driver),
        DefaultImage::variable("V2_LAUNCHER_IMAGE", launcher),
    ]
}

const V1_0: Rule = Rule {
    step_images: &[],
    cache_images: &[DefaultImage::fixed("alpine:latest")],
    profile_images: &GCR_PROFILE_IMAGES,
    script_reads_variables: false,
    step_label: "pipelines.kubeflow.org/cache_enabled",
    copies_proxy_variables: false,
};
const V1_5: Rule = Rule { cache_images: &[], ..V1_0 };
const V1_7: Rule = Rule { script_reads_variables: true, ..V1_5 };
const V2_0: Rule = Rule {
    step_images: &[
        DefaultImage::fixed("gcr.io/ml-pipeline/kfp-driver"),
        DefaultImage::fixed("gcr.io/ml-pipeline/kfp-launcher"),
    ],
    step_label: "pipelines.kubeflow.org/v2_component",
    ..V1_7
};
const V2_0_5: Rule = Rule {
    step_images: &steps(
        "gcr.io/ml-pipeline/kfp-driver@sha256:8e60086b04d92b657898a310ca9757631d58547e76bbbb8bfc376d654bef1707",
        "gcr.io/ml-pipeline/kfp-launcher@sha256:80cf120abd125db84fa547640fd6386c4b2a26936e0c2b04a7d3634991a850a4",
    ),
    ..V2_0
};
const V2_1: Rule = Rule {
    step_images: &steps(
        "gcr.io/ml-pipeline/kfp-driver@sha256:f308b24f51df1165592563b1892fad50f9faaaf314b4ac0638e37aeee3aa8f2c",
        "gcr.io/ml-pipeline/kfp-launcher@sha256:c639c51cf19749922fe3f750968e7e32c2a418c73e30ddfd7162ba1a16bad0d0",
    ),
    ..V2_0
};
const V2_2: Rule = Rule {
    step_images: &steps(
        "gcr.io/ml-pipeline/kfp-driver@sha256:3c0665cd36aa87e4359a4c8b6271dcba5bdd817815cd0496ed12eb5dde5fd2ec",
        "gcr.io/ml-pipeline/kfp-launcher@sha256:8fe5e6e4718f20b021736022ad3741ddf2abd82aa58c86ae13e89736fdc3f08f",
    ),
    ..V2_0
};
const V2_3: Rule = Rule {
    step_images: &steps(
        "gcr.io/ml-pipeline/kfp-driver@sha256:dc8b56a2eb071f30409828a8884d621092e68385af11a6c06aa9e9fbcfbb19de",
        "gcr.io/ml-pipeline/kfp-launcher@sha256:bef55a344574a25c557256d7c66cb19edacfd2008d694e5b6bb5b612d59feae0",
    ),
    ..V2_0
};
const V2_4: Rule = Rule {
    step_images: &steps("ghcr.io/kubeflow/kfp-driver:2.4.0", "ghcr.io/kubeflow/kfp-launcher:2.4.0"),
    ..V2_0
};
const V2_4_1: Rule = Rule {
    step_images: &steps("ghcr.io/kubeflow/kfp-driver:2.4.1", "ghcr.io/kubeflow/kfp-launcher:2.4.1"),
    profile_images: &GHCR_PROFILE_IMAGES,
    ..V2_0
};
const V2_5: Rule = Rule {
    step_images: &steps(
        "ghcr.io/kubeflow/kfp-driver:latest",
        "ghcr.io/kubeflow/kfp-launcher:latest",
    ),
    copies_proxy_variables: true,
    ..V2_4_1
};
pub const LATEST: Rule = Rule { profile_images: &[GHCR_PROFILE_IMAGES[0]], ..V2_5 };

/// By its API server.
pub const PIPELINES: Product<Rule> = Product {
    name: "Kubeflow Pipelines",
    images: &["kfp-api-server", "ml-pipeline/api-server"],
    containers: &["ml-pipeline-api-server"],
    releases: &[
        Releases::new("0.2", "1.0", V1_0),
        Releases::new("1.5", "1.5", V1_5),
        Releases::new("1.7", "1.8", V1_7),
        Releases::new("2.0.0", "2.0.4", V2_0),
        Releases::new("2.0.5", "2.0.5", V2_0_5),
        Releases::new("2.1", "2.1", V2_1),
        Releases::new("2.2", "2.2", V2_2),
        Releases::new("2.3", "2.3", V2_3),
        Releases::new("2.4.0", "2.4.0", V2_4),
        Releases::new("2.4.1", "2.4.1", V2_4_1),
        Releases::new("2.5", "2.14", V2_5),
        Releases::new("2.15", "2.16", LATEST),
    ],
};

/// The API server's container, if the list has it.
pub fn api_server(items: &Items) -> Option<Value> {
    let mut deployments = items.iter().filter(|object| object.kind() == "Deployment");
    deployments.find_map(|deployment| {
        let containers = deployment.get("/spec/template/spec/containers")?;
        containers.as_array()?.iter().find(|container| PIPELINES.runs_in(container)).cloned()
    })
}

/// The rule for the release in the list. With no API server there, it is the latest.
pub fn rule(items: &Items) -> &'static Rule {
    let server = api_server(items).unwrap_or_default();
    PIPELINES.rule_in(&server, items).unwrap_or(&LATEST)
}
