//! The example, against a real API server.

use std::process::Command;

use testbed::ControlPlane;

#[test]
#[ignore = "needs a control plane"]
fn it_installs_a_config_whose_transformer_it_has_to_compile() {
    let plane = ControlPlane::start().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_apply-everywhere"))
        .args(["config.yaml".as_ref(), plane.kubeconfig()])
        .env_clear()
        .env("XDG_CACHE_HOME", plane.dir())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let expected = format!("{}: created ConfigMap/greeting\n", plane.kubeconfig().display());
    assert!(String::from_utf8(output.stdout).unwrap().ends_with(&expected));
    let labelled = [
        "get",
        "configmaps",
        "--namespace=greeting",
        "--selector=corp.example/cost-centre=platform",
        "--output=name",
    ];
    assert_eq!(plane.kubectl(labelled).unwrap().trim(), "configmap/greeting");
}
