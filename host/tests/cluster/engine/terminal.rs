//! What a person sees and is asked. `script` lends kfx a terminal.

use std::fs::File;
use std::process::Command;

use super::manifests::*;
use super::site::{Site, assert_says};
use crate::support::Outcome;

/// Both streams come back as stdout.
fn typing(site: &Site, line: &str, answer: &str) -> Outcome {
    let kfx = site.command(line);
    let line = format!("stty cols 120 rows 40; exec {:?} {line} config.yaml", kfx.get_program());
    site.project.write("keys", format!("{answer}\n"));
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
    script.env_clear().env("TERM", "xterm");
    script.envs(kfx.get_envs().filter_map(|(name, value)| Some((name, value?))));
    script.current_dir(site.project.root()).stdin(File::open(site.project.path("keys")).unwrap());
    site.project.run(&mut script)
}

#[test]
#[ignore = "needs an API server"]
fn a_terminal_gets_progress_by_application_and_a_coloured_diff() {
    let site = Site::new("watching", &[DEPLOYMENT, ACCOUNT]);
    assert_says(&typing(&site, "diff", "").stdout, &["\x1b[32m+kind: Deployment"]);
    let screen = typing(&site, "run --timeout 4s", "").stdout;
    let is_bar = |line: &str| line.contains("  app ") && line.contains("1/2");
    assert!(
        screen.split('\r').any(|line| is_bar(line) && line.contains("0 of 2 pods")),
        "{screen}"
    );
}

#[test]
#[ignore = "needs an API server"]
fn delete_asks_first_and_takes_no_for_an_answer() {
    let site =
        Site::new("asked", &[ACCOUNT, &with_metadata(&secret(""), "annotations: {kfx/keep: x}")]);
    site.run();
    let questions = [
        ("delete", "Really delete 1 object of asked/asked", "serviceaccount/web"),
        ("delete --delete-data", "1 of them with users' data?", "secret/login"),
    ];
    for (line, question, object) in questions {
        let refused = typing(&site, line, "");
        assert_says(&refused.stdout, &[question, "nothing was changed"]);
        assert!(refused.exit == 1 && site.has(object));
        typing(&site, line, "y").success();
        assert!(!site.has(object));
    }
}
