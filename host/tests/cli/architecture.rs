//! The code keeps to `ARCHITECTURE.md`.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::repository;

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => {
            Vec::from_iter(path.extension().filter(|end| *end == "rs").map(|_| path.to_owned()))
        }
    }
}

#[test]
fn a_module_uses_only_those_listed_before_it() {
    let page = fs::read_to_string(repository().join("ARCHITECTURE.md")).unwrap();
    let table = page.split("\n## ").find(|section| section.starts_with("The host")).unwrap();
    let rows: Vec<&str> =
        table.lines().filter_map(|line| line.strip_prefix("| `")?.split(" |").next()).collect();
    let rank = |module: &str| {
        rows.iter().position(|row| row.split(['`', ',', ' ']).any(|name| name == module))
    };

    let source = repository().join("host/src");
    let uses = Regex::new(r"\bcrate::(\w+|\{[^}]*\})").unwrap();
    let roots = [source.join("lib.rs"), source.join("main.rs")];
    for file in rust_files(&source).iter().filter(|file| !roots.contains(file)) {
        let module = Path::new(file.strip_prefix(&source).unwrap().iter().next().unwrap())
            .file_stem()
            .unwrap();
        let own = rank(module.to_str().unwrap())
            .unwrap_or_else(|| panic!("{module:?} is not in the table"));
        for found in uses.captures_iter(&fs::read_to_string(file).unwrap()) {
            let used =
                found[1].split(|c: char| !c.is_alphanumeric()).filter(|name| !name.is_empty());
            assert!(
                used.filter_map(rank).all(|used| used <= own),
                "{} uses {}",
                file.display(),
                &found[0]
            );
        }
    }
}
