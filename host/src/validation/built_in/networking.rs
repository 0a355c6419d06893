//! The rules that relate several fields of a Service, an Ingress or a NetworkPolicy.

use crate::resource::{Fields, Node};
use crate::validation::faults::Faults;
use crate::validation::formats::Format;

pub fn service<'a>(service: &'a Node, faults: &mut Faults<'a>) {
    let spec = service.field("spec");
    let (kind, address) = (spec.field("type").str(), spec.field("clusterIP"));
    let is_headless =
        [address].into_iter().chain(spec.field("clusterIPs").items()).any(|it| it.str() == "None");
    let is_exposed = matches!(kind, "LoadBalancer" | "NodePort");
    if kind == "ExternalName" {
        faults.require(spec, "externalName");
        faults.forbid(spec, "clusterIP", "with `type: ExternalName`");
    } else if is_headless && is_exposed {
        faults.forbid(spec, "clusterIP", "to be `None` with this `type`");
    } else if spec.is_set() && !is_headless {
        faults.require(spec, "ports");
    }
    if address.is_set() && !is_headless {
        Format::Ip.check(address, faults);
    }
    if !is_exposed && !spec.field("externalIPs").is_set() {
        faults.forbid(spec, "externalTrafficPolicy", "in a Service with no external address");
    }

    let ports = spec.field("ports").items();
    faults.distinct_by(ports, "name");
    for port in ports {
        if ports.len() > 1 {
            faults.require(port, "name");
        }
        // Zero stands for the default.
        let is_given = |key| port.field(key).is_set() && port.field(key).integer() != Some(0);
        if is_given("targetPort") {
            Format::Port.check(port.field("targetPort"), faults);
        }
        if is_given("nodePort") && matches!(kind, "" | "ClusterIP") {
            faults.forbid(port, "nodePort", "with `type: ClusterIP`");
        }
    }
}

pub fn ingress<'a>(spec: &'a Node, faults: &mut Faults<'a>) {
    if !spec.field("defaultBackend").is_set() {
        faults.require(spec, "rules");
    }
    for host in spec.field("rules").items().iter().map(|rule| rule.field("host")) {
        if Format::Ip.accepts(host.str()) {
            faults.invalid(host, "must be a DNS name, not an IP address");
        }
    }
}

pub fn ingress_path<'a>(path: &'a Node, faults: &mut Faults<'a>) {
    if matches!(path.field("pathType").str(), "Exact" | "Prefix") {
        faults.require(path, "path");
    }
    if path.field("path").is_set() && !path.field("path").str().starts_with('/') {
        faults.invalid(path.field("path"), "must start with `/`");
    }
    let port = path.field("backend").field("service").field("port");
    let has_number = port.field("number").integer().is_some_and(|number| number != 0);
    if port.is_set() && has_number == port.field("name").is_set() {
        faults.invalid(port, "must have exactly one of `name`, `number`");
    }
}

pub fn policy_peer<'a>(peer: &'a Node, faults: &mut Faults<'a>) {
    let has_selector =
        peer.field("podSelector").is_set() || peer.field("namespaceSelector").is_set();
    if has_selector == peer.field("ipBlock").is_set() {
        faults.invalid(peer, "must have either `ipBlock`, or `podSelector` or `namespaceSelector`");
    }
}
