//! The addresses and node ports of a Service, which no two Services can share, and which the
//! server keeps when an update leaves them out.

use super::fields::FieldPath;
use super::owners::{Owner, Owners};
use crate::cluster::api::{ApiError, Reason};
use crate::resource::{Identity, List, Node};

const HEADLESS: &str = "None";

pub fn is_service(object: &Identity) -> bool {
    object.is("", "Service")
}

/// The cluster IPs and node ports that `service` has, or asks for.
pub fn allocations(service: &Node) -> Vec<&Node> {
    let field = |key| service.find(&["spec", key]);
    let list = |key| field(key).map_or(&[][..], Node::items);
    let node_ports = list("ports").iter().filter_map(|port| port.get("nodePort"));
    let single = ["clusterIP", "healthCheckNodePort"].into_iter().filter_map(field);
    let all = node_ports.chain(single).chain(list("clusterIPs"));
    all.filter(|value| !matches!(value.text(), None | Some("" | "0" | HEADLESS))).collect()
}

pub fn overlaps(one: &Node, other: &Node) -> bool {
    let held = allocations(other);
    allocations(one).iter().any(|value| held.contains(value))
}

/// `service`, with the server left to choose wherever it asks for what `holder` has.
pub fn yielding_to(service: &Node, holder: &Node) -> Node {
    without(service, &allocations(holder))
}

/// The answer to a dry run, less the stand-ins that it has for what is yet to be allocated.
pub fn without_stand_ins(answer: &Node, live: &Node, body: &Node) -> Node {
    let (mut stand_ins, real) =
        (allocations(answer), [allocations(live), allocations(body)].concat());
    stand_ins.retain(|value| !real.contains(value));
    without(answer, &stand_ins)
}

fn without(service: &Node, held: &[&Node]) -> Node {
    let is_held = |value: &Node| value.items().iter().chain([value]).any(|v| held.contains(&v));
    let mut service = service.clone();
    let Some(spec) = service.get_mut("spec").and_then(Node::as_map_mut) else { return service };
    spec.retain(|key, value| {
        !matches!(key, "clusterIP" | "clusterIPs" | "healthCheckNodePort") || !is_held(value)
    });
    let ports = spec.get_mut("ports").and_then(Node::as_list_mut);
    for port in ports.into_iter().flat_map(List::make_mut).filter_map(Node::as_map_mut) {
        port.retain(|key, value| key != "nodePort" || !is_held(value));
    }
    service
}

pub fn changes_type(object: &Identity, body: &Node, live: &Node) -> bool {
    let kind =
        |service: &'_ Node| service.find(&["spec", "type"]).cloned().unwrap_or("ClusterIP".into());
    is_service(object) && kind(body) != kind(live)
}

/// The server takes a missing `clusterIP` to mean the old one, so it would accept `body` and leave
/// the Service headless.
pub fn check_headless(body: &Node, live: &Node) -> Result<(), ApiError> {
    if is_headless(live) && !is_headless(body) && !is_alias(body) {
        return Err(ApiError::new(Reason::Immutable, "spec.clusterIP cannot be changed from None"));
    }
    Ok(())
}

/// The server takes a missing `ipFamilyPolicy` to mean the old one too. So where the config has
/// dropped it, `target` gets that of a new Service.
pub fn reset_family_policy(target: &mut Node, body: &Node, owners: &Owners) {
    let policy = FieldPath::of_keys(&["spec", "ipFamilyPolicy"]);
    let is_dropped = policy.is_in(&owners.own) && policy.get(body).is_none();
    if is_dropped && owners.owner(&policy) != Owner::Other && !is_alias(body) {
        let selector = body.find(&["spec", "selector"]);
        let selects_nothing = selector.is_none_or(|labels| labels.entries().next().is_none());
        let fresh =
            if is_headless(body) && selects_nothing { "RequireDualStack" } else { "SingleStack" };
        policy.set(target, fresh.into());
    }
}

fn is_headless(service: &Node) -> bool {
    let first = service.find(&["spec", "clusterIPs"]).and_then(|ips| ips.items().first());
    let mut addresses = service.find(&["spec", "clusterIP"]).into_iter().chain(first);
    addresses.any(|address| address.text() == Some(HEADLESS))
}

fn is_alias(service: &Node) -> bool {
    service.find(&["spec", "type"]).and_then(Node::text) == Some("ExternalName")
}
