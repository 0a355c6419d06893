//! The real programs that kfx is tested against, shared by the tests and by `cargo xtask`.
//!
//! Nothing here skips: a program that is missing is an error that says how to get it. Only the
//! kubelet, which needs a node of its own, has a stand-in.

mod audit;
mod browser;
mod control_plane;
pub mod convergence;
pub mod kills;
pub mod kubelet;
mod process;
mod proxy;
mod registry;
mod tool;
pub mod validation;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

pub use audit::{Mark, Request};
pub use browser::Browser;
pub use control_plane::{ControlPlane, Options, Webhooks};
pub use process::{find_on_path, stdout_of, without_proxy};
pub use registry::Registry;
pub use tool::{GUEST_RUST_VERSION, Tool, dev_dir};

/// The checkout: the folder that holds the workspace's `Cargo.toml`.
pub fn project_root() -> &'static Path {
    let testbed = Path::new(env!("CARGO_MANIFEST_DIR"));
    testbed.parent().expect("testbed is inside the workspace")
}

/// The folder that holds the real manifest trees, such as `kubeflow-v1.10`. Unpacks them if need be.
pub fn corpus() -> Result<PathBuf> {
    let conformance = project_root().join("../shared/bin/conformance");
    let root = stdout_of(Command::new(conformance).arg("--root"))
        .context("the corpus is expected in ../shared, beside the checkout")?;
    Ok(root.trim_end().into())
}
