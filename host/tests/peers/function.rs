//! `kfx fn` under the real kustomize and the real Helm, as the examples set it up.

use testbed::Tool;

use crate::shell::Shell;

#[test]
#[ignore = "needs kustomize"]
fn kustomize_runs_a_pipeline_as_a_krm_function() {
    let shell = Shell::new(Tool::KUSTOMIZE_5_8).in_copy_of("kustomize");
    insta::assert_snapshot!(shell.run("kustomize build --enable-alpha-plugins --enable-exec ."), @r"
    apiVersion: v1
    kind: Pod
    metadata:
      name: shop-web
    spec:
      containers:
      - image: registry.corp.example/docker.io/library/nginx:1.27
        name: web
    ");
}

#[test]
#[ignore = "needs Helm"]
fn helm_runs_a_pipeline_as_a_post_renderer_over_hooks_too() {
    let shell = Shell::new(Tool::HELM).in_copy_of("helm");
    shell.run("helm plugin install ./plugin");
    let rendered =
        shell.run("helm template web ./chart --post-renderer kfx --post-renderer-args kfx.yaml");
    let lines =
        rendered.lines().filter(|line| line.contains("image:") || line.contains("# Source:"));
    assert_eq!(
        Vec::from_iter(lines.map(str::trim)),
        [
            "# Source: web/templates/pod.yaml",
            "- image: registry.corp.example/docker.io/library/nginx:1.27",
            "# Source: web/templates/hook.yaml",
            "- image: registry.corp.example/docker.io/library/busybox:1.37",
        ]
    );
}
