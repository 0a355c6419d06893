//! An administrator and a user with no other rights share one installation.

use serde_json::Value;
use testbed::{ControlPlane, Options, Tool, Webhooks, corpus};

use super::history::revisions;
use super::manifests::*;
use super::site::{Site, USERS, assert_says, summary};
use crate::standin::StandIn;

const GRANTS: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $SITE}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: '$SITE:reader'}
subjects: [{kind: ServiceAccount, name: web, namespace: $SITE}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: killer}
rules: [{apiGroups: [''], resources: [pods], verbs: [delete]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: killer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: killer}
subjects: [{kind: ServiceAccount, name: web}]";

fn as_user(site: &Site, user: &str, line: &str) -> String {
    format!("{line} --scope namespaced --kubeconfig={}", site.plane.kubeconfig_for(user).display())
}

fn grant(site: &Site, user: &str) {
    let roles = site.kfx(&format!("rbac --user {user}")).success().stdout;
    site.plane.kubectl_with_input(["apply", "--filename=-"], &roles).unwrap();
}

#[test]
#[ignore = "needs an API server"]
fn three_runs_finish_a_split_installation() {
    let guarded = after_web(&CLUSTER_ROLE.replace("reader", "guarded"));
    let common =
        [NAMESPACE, CRD, CLUSTER_ROLE, GRANTS, ACCOUNT, DEPLOYMENT, &guarded].join("\n---\n");
    let site = Site::new("split", &[&common, &widget("w")]);
    let user = |line| as_user(&site, USERS[0], line);

    insta::assert_snapshot!(site.kfx("run --scope cluster").success().stdout, @r"
    waiting (Deployment/split/web is for --scope namespaced to apply):
      ClusterRole/split:guarded
    split: 5 created, 1 waiting
    ");
    assert!(site.has("serviceaccount/web") && !site.has("deployment/web"));
    grant(&site, USERS[0]);
    let run = site.spawn(&user("run"), "log");
    site.await_log("log", "created Deployment/split/web");
    site.make_ready("web");
    assert_eq!(run.exit(), Some(0), "{}", site.project.read("log"));
    assert_eq!(summary(&site.kfx("run --scope cluster").success()), "1 created, 5 unchanged");
    site.assert_settled();

    site.want(&[&common]);
    grant(&site, USERS[0]);
    assert_eq!(summary(&site.kfx(&user("run")).success()), "3 unchanged, 1 deleted");
    site.kfx(&user("diff")).success();
    site.kfx(&user("status")).success();
    assert_eq!(summary(&site.kfx(&user("delete")).success()), "3 deleted");
    assert!(site.has("clusterrolebinding/$SITE"));
}

#[test]
#[ignore = "needs an API server"]
fn a_user_is_told_every_permission_that_they_lack() {
    let site = Site::new("denied", &[NAMESPACE, CLUSTER_ROLE, GRANTS, ACCOUNT, DEPLOYMENT]);
    site.kfx("run --scope cluster").success();
    let run = as_user(&site, USERS[1], "run");
    let phrases =
        ["deployments.apps in namespace denied", "rolebindings.rbac", "configmaps", "leases"];
    assert_says(&site.refusal(&run), &phrases);

    site.kubectl("create role most --verb=get,list,create,update,patch,delete --resource=configmaps,leases,roles,rolebindings");
    site.kubectl(&format!("create rolebinding most --role=most --user={}", USERS[1]));
    let refusal = site.refusal(&run);
    assert_says(&refusal, &["patch, watch deployments.apps", "escalate Role/denied/killer"]);
    assert!(!refusal.contains("configmaps"), "{refusal}");
}

#[test]
#[ignore = "needs an API server"]
fn an_account_that_the_cluster_scope_took_over_is_no_longer_the_users_to_delete() {
    let site = Site::new("promoted", &[NAMESPACE, ACCOUNT, &config_map("settings", "")]);
    site.run();
    site.want(&[NAMESPACE, ACCOUNT, &config_map("settings", ""), CLUSTER_ROLE, GRANTS]);
    site.kfx("run --scope cluster").success();
    site.kfx("run --scope namespaced").success();
    assert_eq!(summary(&site.kfx("delete --scope namespaced").success()), "3 deleted");
    assert!(site.has("serviceaccount/web"));
}

/// A cluster-scoped and a namespaced object, which both have this version.
fn versioned(site: &Site, version: u32) {
    let role = with_metadata(CLUSTER_ROLE, &format!("labels: {{version: v{version}}}"));
    site.want(&[NAMESPACE, &role, &config_map("settings", &format!("version: v{version}"))]);
}

fn versions(site: &Site) -> [Value; 2] {
    let role = site.get("clusterrole/$SITE:reader")["metadata"]["labels"]["version"].take();
    [role, site.get("configmap/settings")["data"]["version"].take()]
}

#[test]
#[ignore = "needs an API server"]
fn each_scope_plans_and_rolls_back_its_own_half() {
    let site = Site::new("halves", &[]);
    let user = |line| as_user(&site, USERS[3], line);
    versioned(&site, 1);
    site.kfx("run --scope cluster").success();
    grant(&site, USERS[3]);
    site.kfx(&user("run")).success();

    versioned(&site, 2);
    site.kfx("plan -o admin.plan --scope cluster").success();
    site.kfx(&user("plan -o user.plan")).success();
    site.project.kfx(["run", "admin.plan"]).success();
    site.project.kfx(user("run user.plan").split(' ')).success();
    site.kfx("run --scope cluster").success();
    assert_eq!(revisions(&site), "1 2 3 4");

    site.kfx(&user("rollback")).success();
    assert_eq!(versions(&site), ["v2", "v1"]);
    site.kfx("rollback --scope cluster").success();
    assert_eq!(versions(&site), ["v1", "v1"]);
    site.kfx("rollback 4").success();
    assert_eq!(versions(&site), ["v2", "v2"]);
}

#[test]
#[ignore = "needs an API server"]
fn a_user_whose_roles_have_no_secrets_still_runs_and_keeps_no_history() {
    let site = Site::new("old-roles", &[]);
    let user = |line| as_user(&site, USERS[4], line);
    versioned(&site, 1);
    site.kfx("run --scope cluster").success();
    // What the first release printed for this config.
    site.kubectl("create role old --verb=get,list,watch,create,patch,delete --resource=configmaps");
    site.kubectl("create role lease --verb=get,list,create,update --resource=leases");
    for role in ["old", "lease"] {
        site.kubectl(&format!("create rolebinding {role} --role={role} --user={}", USERS[4]));
    }
    assert_says(&site.kfx(&user("run")).success().stderr, &["warning: no history is kept"]);
    assert_says(&site.refusal(&user("rollback")), &["cannot read the history"]);

    // The administrator's rollback must not take the user's objects for unwanted ones.
    for version in [2, 3] {
        versioned(&site, version);
        site.kfx("run --scope cluster").success();
        site.kfx(&user("run")).success();
    }
    assert_says(&site.kfx("rollback").success().stderr, &["has no record of 1 object"]);
    assert_eq!(versions(&site), ["v2", "v3"]);
    site.kfx(&user("delete")).success();
}

/// The scopes take turns, the cluster's first, and end with these summaries. Nothing is then left.
fn install_in_turns(options: Options, sources: &str, summaries: &[&str]) {
    let plane = options.user(USERS[0]).start().unwrap();
    let _controllers = StandIn::start(&plane);
    let site = Site::on(&plane, "kubeflow", &[]);
    site.configure(&sources.replace("$CORPUS", corpus().unwrap().to_str().unwrap()));

    let turns = ["run --scope cluster".to_owned(), as_user(&site, USERS[0], "run")];
    for (number, (line, expected)) in turns.iter().cycle().zip(summaries).enumerate() {
        assert_eq!(summary(&site.kfx(line).success()), *expected);
        if number == 0 {
            grant(&site, USERS[0]);
        }
    }
    site.assert_settled();
}

#[test]
#[ignore = "needs an API server and the corpus"]
fn three_runs_finish_kubeflow_1_10() {
    install_in_turns(
        ControlPlane::options().webhooks(Webhooks::On),
        "[kustomize: '$CORPUS/kubeflow-v1.10/example']",
        &["294 created, 12 waiting", "305 created", "12 created, 294 unchanged"],
    );
}

/// A Certificate needs the ClusterIssuer, which needs cert-manager's namespaced webhook.
#[test]
#[ignore = "needs an API server and the corpus"]
fn four_runs_finish_kubeflow_1_2() {
    install_in_turns(
        ControlPlane::options().kubernetes(Tool::KUBERNETES_1_21),
        "[kfdef: '$CORPUS/kubeflow-v1.2/kfdef/kfctl_istio_dex.v1.2.0.yaml'], \
         repos: [{name: manifests, uri: '$CORPUS/kubeflow-v1.2'}]",
        &[
            "265 created, 2 waiting",
            "295 created, 8 waiting",
            "2 created, 265 unchanged",
            "8 created, 295 unchanged",
        ],
    );
}
