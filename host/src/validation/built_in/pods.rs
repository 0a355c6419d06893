//! The rules that relate several fields of a pod.

use crate::diagnostic::Diagnostic;
use crate::resource::{Fields, Node};
use crate::validation::faults::{FaultKind, Faults};
use crate::validation::formats::{Format, quantity_of};

pub const RESOURCES: &str = "cpu ephemeral-storage memory";
const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

fn containers(spec: &Node) -> impl Iterator<Item = &Node> {
    spec.field("containers").items().iter().chain(spec.field("initContainers").items())
}

pub fn pod<'a>(pod: &'a Node, faults: &mut Faults<'a>) {
    mounts(pod.field("spec"), &[], faults);
}

/// `claims` are a StatefulSet's templates, each of which gives its pods a volume.
pub fn mounts<'a>(spec: &'a Node, claims: &[Node], faults: &mut Faults<'a>) {
    let volumes = spec.field("volumes").items().iter();
    let claims = claims.iter().map(|claim| claim.field("metadata"));
    let names = Vec::from_iter(volumes.chain(claims).map(|volume| volume.field("name").str()));
    let mounts = containers(spec).flat_map(|container| container.field("volumeMounts").items());
    for name in mounts.map(|mount| mount.field("name")) {
        if !name.str().is_empty() && !names.contains(&name.str()) {
            let fault = Diagnostic::new("names no volume of the pod");
            faults.add(FaultKind::Invalid, name, fault.suggest(name.str(), names.iter().copied()));
        }
    }
}

pub fn spec<'a>(spec: &'a Node, faults: &mut Faults<'a>) {
    let regular = spec.field("containers").items();
    for init in spec.field("initContainers").items() {
        if regular.iter().any(|container| container.get("name") == init.get("name")) {
            faults.invalid(init.field("name"), "is also the name of a container");
        }
        if init.field("restartPolicy").str() != "Always" {
            for key in PROBES.into_iter().chain(["lifecycle"]) {
                faults.forbid(init, key, "in an init container without `restartPolicy: Always`");
            }
        }
    }
    if spec.field("dnsPolicy").str() == "None" {
        faults.require(spec, "dnsConfig");
    }
    if !spec.field("serviceAccountName").is_set() && spec.field("serviceAccount").is_set() {
        Format::DnsSubdomain.check(spec.field("serviceAccount"), faults);
    }
}

pub fn container<'a>(container: &'a Node, faults: &mut Faults<'a>) {
    faults.distinct_by(container.field("ports").items(), "name");
    for probe in ["livenessProbe", "startupProbe"] {
        let threshold = container.field(probe).field("successThreshold");
        if threshold.integer() > Some(1) {
            faults.invalid(threshold, "must be 1");
        }
    }
    let sources = container.field("envFrom").items().iter().flat_map(Node::entries);
    for name in sources.map(|(_, source)| source.field("name")) {
        // The server takes these names for prefixes, which may end with a dash.
        if !name.str().ends_with('-') && name.is_set() {
            Format::DnsSubdomain.check(name, faults);
        }
    }
}

pub fn variable<'a>(variable: &'a Node, faults: &mut Faults<'a>) {
    if variable.field("value").is_set() {
        faults.forbid(variable, "valueFrom", "beside `value`");
    }
}

pub fn field_reference<'a>(reference: &'a Node, faults: &mut Faults<'a>) {
    const PATHS: &str = "metadata.annotations metadata.labels metadata.name metadata.namespace \
        metadata.uid spec.host spec.nodeName spec.serviceAccountName status.hostIP status.hostIPs \
        status.podIP status.podIPs";
    let path = reference.field("fieldPath");
    let has_key = |map| path.str().starts_with(map) && path.str().ends_with("']");
    if !has_key("metadata.annotations['") && !has_key("metadata.labels['") {
        faults.one_of(path, PATHS.split(' '));
    }
}

/// A map from resources to quantities. `standard` are the names that need no domain.
pub fn amounts<'a>(list: &'a Node, standard: &str, faults: &mut Faults<'a>) {
    for (name, amount) in list.entries() {
        if name.contains('/') || name.contains("hugepages-") {
            Format::QualifiedName.check_key(name, amount, faults);
        } else if !standard.split(' ').any(|known| known == name) {
            let fault = Diagnostic::new("is not a resource").suggest(name, standard.split(' '));
            faults.add(FaultKind::Invalid, amount, fault);
        }
    }
}

pub fn not_negative<'a>(list: &'a Node, faults: &mut Faults<'a>) {
    for (_, amount) in list.entries().filter(|(_, it)| quantity_of(it).is_some_and(|it| it < 0.0)) {
        faults.invalid(amount, "cannot be negative");
    }
}

pub fn resources<'a>(resources: &'a Node, faults: &mut Faults<'a>) {
    let (limits, requests) = (resources.field("limits"), resources.field("requests"));
    for list in [limits, requests] {
        amounts(list, RESOURCES, faults);
        not_negative(list, faults);
    }
    for (name, request) in requests.entries() {
        let is_extended = name.contains('/') && !name.contains("kubernetes.io/");
        // Powers of ten are not exact, and the server rounds up to thousandths.
        let thousandths = |node| quantity_of(node).map(|amount| (amount * 1e3 - 1e-6).ceil());
        match (thousandths(request), thousandths(limits.field(name))) {
            (Some(asked), Some(limit)) if asked > limit * (1.0 + 1e-12) => {
                faults.invalid(request, "must not be more than its limit");
            }
            (Some(asked), limit) if is_extended && limit != Some(asked) => {
                faults.invalid(request, "needs an equal limit");
            }
            _ => {}
        }
    }
}

pub fn security_context<'a>(context: &'a Node, faults: &mut Faults<'a>) {
    let escalation = context.field("allowPrivilegeEscalation");
    if escalation.boolean() == Some(false) && context.field("privileged").boolean() == Some(true) {
        faults.invalid(escalation, "cannot be false in a privileged container");
    }
}

pub fn seccomp_profile<'a>(profile: &'a Node, faults: &mut Faults<'a>) {
    match profile.field("type").str() {
        "Localhost" if profile.get("localhostProfile").is_none() => {
            faults.missing(profile, "localhostProfile");
        }
        "Localhost" => {}
        _ => faults.forbid(profile, "localhostProfile", "without `type: Localhost`"),
    }
}

pub fn toleration<'a>(toleration: &'a Node, faults: &mut Faults<'a>) {
    if toleration.field("operator").str() == "Exists" {
        faults.forbid(toleration, "value", "with `operator: Exists`");
    } else {
        faults.require(toleration, "key");
        Format::LabelValue.check(toleration.field("value"), faults);
    }
    if toleration.field("effect").str() != "NoExecute" {
        faults.forbid(toleration, "tolerationSeconds", "without `effect: NoExecute`");
    }
}

pub fn volume<'a>(volume: &'a Node, faults: &mut Faults<'a>) {
    if volume.entries().filter(|(key, _)| *key != "name").count() > 1 {
        faults.invalid(volume, "may have only one source");
    }
}
