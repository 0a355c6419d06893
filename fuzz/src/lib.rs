//! The parsers that kfx wrote. Their crates export nothing, so their files are compiled again here.

#[path = "../../host/src/diagnostic/mod.rs"]
pub mod diagnostic;
#[path = "../../host/src/render/kustomize/generate/env_file.rs"]
pub mod env_file;
#[path = "../../host/src/explain/mod.rs"]
pub mod explain;
#[path = "../../host/src/files.rs"]
pub mod files;
#[path = "../../transformers/image-override/src/image.rs"]
pub mod image;
#[path = "../../host/src/limits.rs"]
pub mod limits;
#[path = "../../host/src/resource/mod.rs"]
pub mod resource;
#[path = "../../host/src/terminal.rs"]
pub mod terminal;
