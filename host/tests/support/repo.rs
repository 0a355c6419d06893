//! A small repo of manifests, for a test to serve.

use flate2::Compression;
use flate2::write::GzEncoder;

/// The files of a repo whose folder `app` makes the ConfigMap `name`.
pub fn repo_files(name: &str) -> [(&'static str, String); 2] {
    [
        ("app/kustomization.yaml", "resources: [map.yaml]\n".to_owned()),
        ("app/map.yaml", format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")),
    ]
}

/// That repo, packed as GitHub would.
pub fn tarball(name: &str) -> Vec<u8> {
    pack(repo_files(name))
}

pub fn pack(files: impl IntoIterator<Item = (&'static str, String)>) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("repo-1.0/{path}"), text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

/// A KfDef for that repo at `uri`.
pub fn kfdef(uri: &str) -> String {
    format!(
        "apiVersion: kfdef.apps.kubeflow.org/v1
kind: KfDef
spec:
  repos:
  - {{name: repo, uri: '{uri}'}}
  applications:
  - name: app
    kustomizeConfig:
      repoRef: {{name: repo, path: app}}
"
    )
}

impl super::Project {
    /// A project with that KfDef in `kfdef.yaml`, and an empty cache.
    pub fn of_repo(uri: &str) -> Self {
        Self::new().with_own_cache().file("kfdef.yaml", kfdef(uri))
    }

    /// The name of the ConfigMap that it builds.
    #[track_caller]
    pub fn built_name(&self, flags: &[&str]) -> String {
        let objects = self.build([&["kfdef.yaml"], flags].concat());
        objects[0]["metadata"]["name"].as_str().unwrap().to_owned()
    }

    pub fn empty_cache(&self) {
        std::fs::remove_dir_all(self.path(".cache")).unwrap();
    }
}
