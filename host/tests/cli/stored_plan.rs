//! Every release must apply the plan that an earlier one saved.
//!
//! `frozen/plan-1.plan` is what `kfx plan` wrote for a first install. Never edit it, or what is
//! expected of it. `cluster/engine/history.rs` has the same format as a revision.

use std::io::{self, Read};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::api_server::{ApiServer, Reply, is_write, kubeconfig};
use crate::support::Project;
use crate::support::web::Request;

const FROZEN: &[u8] = include_bytes!("../frozen/plan-1.plan");
const CLUSTER_ID: &str = "c815da67-4890-4e4f-9fd8-3794dcb12f27";
const RUN: [&str; 4] = ["run", "saved.plan", "--wait=none", "--output=json"];

fn cluster(id: &'static str, plan: &[u8]) -> (ApiServer, Project) {
    let server = ApiServer::start(move |request| {
        request
            .is("GET", "/namespaces/kube-system")
            .then(|| Reply::Json(json!({"metadata": {"uid": id}})))
    });
    let project =
        Project::new().file("saved.plan", plan).file("kubeconfig", kubeconfig("test", &server.url));
    (server, project)
}

#[test]
fn format_1_gives_its_objects_applications_and_edges() {
    let (server, project) = cluster(CLUSTER_ID, FROZEN);
    let report = project.kfx(RUN).success().json();
    assert_eq!(report["installation"], json!({"name": "Corner Shop", "namespace": "default"}));
    assert_eq!(report["objects"][0]["application"], "front");

    let applies =
        server.requests(|request| request.is("PATCH", "") && !request.target.contains("/kfx-"));
    let bodies = Vec::from_iter(applies.iter().map(Request::json));
    assert_eq!(Vec::from_iter(bodies.iter().map(|body| &body["kind"])), ["Secret", "Deployment"]);
    assert_eq!(bodies[0]["data"], json!({"password": "aHVudGVyMg=="}));
    assert_eq!(
        bodies[1]["spec"]["template"]["spec"]["containers"][0]["args"],
        json!(["1.10", "yes", "é"])
    );
}

#[test]
fn a_damaged_or_newer_plan_is_refused_and_nothing_is_written() {
    let with = |place: usize, byte| [&FROZEN[..place], &[byte], &FROZEN[place + 1..]].concat();
    let end = FROZEN.len() - 1;
    let damaged = (11..end).step_by(40).skip(1).map(|place| with(place, !FROZEN[place]));
    let damaged = damaged.chain([FROZEN[..end].to_vec(), FROZEN[..10].to_vec(), with(9, b'x')]);
    let newer = (with(9, b'2'), "has format 2, and this kfx reads only format 1");
    for (plan, phrase) in
        damaged.map(|plan| (plan, "the plan saved.plan is damaged")).chain([newer])
    {
        let (server, project) = cluster(CLUSTER_ID, &plan);
        let said = project.kfx(RUN).failure();
        assert!(said.contains(phrase) && server.requests(is_write).is_empty(), "{said}");
    }
}

#[test]
fn a_cluster_with_another_id_is_another_cluster() {
    let (server, project) = cluster("another", FROZEN);
    assert!(project.kfx(RUN).failure().contains("is for another cluster"));
    assert!(server.requests(is_write).is_empty());
}

#[test]
fn a_plan_that_unpacks_past_the_limit_is_refused() {
    let mut gzip = GzEncoder::new(b"kfx-plan 1\n".to_vec(), Compression::fast());
    io::copy(&mut io::repeat(b' ').take(257 << 20), &mut gzip).unwrap();
    let said = cluster(CLUSTER_ID, &gzip.finish().unwrap()).1.capped().kfx(RUN).failure();
    assert!(said.contains("larger than 256 MiB"), "{said}");
}
