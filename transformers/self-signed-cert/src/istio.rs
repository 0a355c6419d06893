//! Istio: the gateway that leads to Dex, and the check of Dex's tokens.
//!
//! A current gateway gets certificates from istiod, by a Secret's name. One of Kubeflow 1.0 or 1.2
//! reads files, so there the Secrets are mounted.

use kfx_sdk::prelude::*;

use crate::certificate::Name;
use crate::clients::{self, TRUST_DIR, TRUST_VOLUME};
use crate::dex::Dex;
use crate::secrets::{CA, Tls};
use crate::url::Url;
use crate::workload::{self, CONTAINERS, list, may_change};

const NETWORKING: &str = "networking.istio.io";
const SERVER_DIR: &str = "/etc/kfx/dex-tls";
const SERVER_VOLUME: &str = "kfx-dex-tls";
const SERVER_PORT_NAME: &str = "https-dex";
/// istiod trusts `extra.pem` in this folder when it fetches an issuer's keys, and only then.
const JWKS_TRUST_DIR: &str = "/cacerts";
const JWKS_TRUST_VOLUME: &str = "kfx-dex-jwks-ca";

pub fn wire(items: &Items, dex: &Dex, tls: &Tls) {
    for routes in items.of_kind(NETWORKING, "VirtualService") {
        let Some(host) = destination(&routes, dex) else { continue };
        let names = list(routes.get("/spec/gateways"));
        for name in names.iter().filter_map(Value::as_str).filter(|name| *name != "mesh") {
            let Some((gateway, proxy)) = find_gateway(items, &routes, name) else {
                routes.warn(format!(
                    "leads to Dex from the gateway {name}, whose pods are not in the list: \
                     they need a DestinationRule with `tls.mode: SIMPLE`, and Dex's CA"
                ));
                continue;
            };
            if !may_change(&proxy) {
                continue;
            }
            dial_over_tls(items, &gateway, &proxy, &host, tls);
            if dex.is_public() {
                serve_host(items, &gateway, &proxy, dex.issuer().host, tls);
            }
        }
    }
    for policy in items.of_kind("security.istio.io", "RequestAuthentication") {
        if accept_new_issuer(&policy, dex) {
            trust_for_keys(items, &policy, tls);
        }
    }
}

/// The full name of Dex's Service, if a route of this VirtualService leads there.
fn destination(routes: &Object, dex: &Dex) -> Option<String> {
    let route = list(routes.get("/spec/http")).into_iter().find(|route| {
        let targets = route["route"].as_array().into_iter().flatten();
        let mut hosts = targets.filter_map(|target| target["destination"]["host"].as_str());
        hosts.any(|host| dex.answers_at(host, routes.namespace()))
    })?;
    if let Some(prefix) = route["match"][0]["uri"]["prefix"].as_str()
        && route["rewrite"].is_null()
        && !format!("{}/", dex.base_path()).starts_with(prefix)
    {
        routes.warn(format!("sends only {prefix} to Dex, but the issuer is {}", dex.issuer()));
    }
    dex.inner_host()
}

/// The Gateway that a VirtualService names, and the workload that it configures.
fn find_gateway(items: &Items, routes: &Object, name: &str) -> Option<(Object, Object)> {
    let (namespace, name) = match name.split_once('/') {
        Some((namespace, name)) => (Some(namespace), name),
        None => (routes.namespace(), name),
    };
    let gateway = items.find(&Ref::new(routes.api_version(), "Gateway", name).within(namespace))?;
    let selector = gateway.get("/spec/selector");
    let proxy =
        workload::all(items).find(|found| workload::is_selected_by(found, selector.as_ref()));
    Some((gateway, proxy?))
}

/// Whether the workload is a proxy from before istiod, whose address was then a flag.
fn reads_files(proxy: &Object) -> bool {
    let containers = list(proxy.get(CONTAINERS));
    let mut args = containers.iter().filter_map(|found| found["args"].as_array()).flatten();
    args.any(|arg| arg.as_str().is_some_and(|arg| arg.starts_with("--discoveryAddress")))
}

/// The rule stays in the gateway's namespace: a sidecar would wrap its client's own TLS in more.
fn dial_over_tls(items: &Items, gateway: &Object, proxy: &Object, host: &str, tls: &Tls) {
    let trust = tls.trust_beside(items, proxy);
    let mut policy = json!({"mode": "SIMPLE", "sni": host, "subjectAltNames": [host]});
    if reads_files(proxy) {
        policy["caCertificates"] = format!("{TRUST_DIR}/{CA}").into();
        // Each proxy that sees the rule refuses its whole config unless it has the file.
        let peers = workload::all(items).filter(|found| found.namespace() == proxy.namespace());
        for peer in peers.filter(reads_files).filter(may_change) {
            workload::mount(&peer, &workload::volume(TRUST_VOLUME, &trust), TRUST_DIR);
        }
        items.roll(&trust);
    } else {
        policy["credentialName"] = trust.name().into();
    }
    let mut rule = json!({
        "apiVersion": gateway.api_version(),
        "kind": "DestinationRule",
        "metadata": {"name": tls.secret.name()},
        "spec": {"host": host, "exportTo": ["."], "trafficPolicy": {"tls": policy}},
    });
    if let Some(namespace) = proxy.namespace() {
        rule["metadata"]["namespace"] = namespace.into();
    }
    items.put(rule, Some(gateway));
}

fn serve_host(items: &Items, gateway: &Object, proxy: &Object, host: &str, tls: &Tls) {
    let mut servers = list(gateway.get("/spec/servers"));
    let is_ours = |server: &Value| server["port"]["name"] == SERVER_PORT_NAME;
    if servers.iter().any(|server| !is_ours(server) && serves_https(server, host)) {
        return gateway.info(format!("already serves {host} on HTTPS, and keeps its certificate"));
    }
    if !may_change(gateway) {
        return;
    }
    let secret = tls.copy_beside(items, proxy);
    let mut policy = json!({"mode": "SIMPLE"});
    if reads_files(proxy) {
        workload::mount(proxy, &workload::volume(SERVER_VOLUME, &secret), SERVER_DIR);
        items.roll(&secret);
        policy["serverCertificate"] = format!("{SERVER_DIR}/tls.crt").into();
        policy["privateKey"] = format!("{SERVER_DIR}/tls.key").into();
    } else {
        policy["credentialName"] = secret.name().into();
    }
    // A client that dials an address sends no server name to match.
    let host = if matches!(Name::parse(host), Ok(Name::Address(_))) { "*" } else { host };
    let server = json!({
        "hosts": [host],
        "port": {"name": SERVER_PORT_NAME, "number": 443, "protocol": "HTTPS"},
        "tls": policy,
    });
    match servers.iter_mut().find(|server| is_ours(server)) {
        Some(ours) => *ours = server,
        None => servers.push(server),
    }
    gateway.edit()["spec"]["servers"] = servers.into();
}

fn serves_https(server: &Value, host: &str) -> bool {
    let mut patterns = server["hosts"].as_array().into_iter().flatten().filter_map(Value::as_str);
    server["port"]["number"] == 443
        && patterns.any(|pattern| {
            let pattern = pattern.split_once('/').map_or(pattern, |(_namespace, rest)| rest);
            pattern.strip_prefix('*').map_or(pattern == host, |suffix| host.ends_with(suffix))
        })
}

/// Returns whether the policy accepts Dex's tokens.
fn accept_new_issuer(policy: &Object, dex: &Dex) -> bool {
    let mut accepts = false;
    for (index, rule) in list(policy.get("/spec/jwtRules")).iter().enumerate() {
        let issuer = rule["issuer"].as_str().and_then(Url::parse);
        let issuer = issuer.and_then(|issuer| dex.relocate(issuer, policy.namespace()));
        let Some(issuer) = issuer.filter(|_| may_change(policy)) else { continue };
        accepts = true;
        let rule = &mut policy.edit()["spec"]["jwtRules"][index];
        rule["issuer"] = issuer.into();
        if let (None, Some(keys)) = (rule.get("jwks"), dex.inner_url("/keys")) {
            rule["jwksUri"] = keys.into();
        }
    }
    accepts
}

fn trust_for_keys(items: &Items, policy: &Object, tls: &Tls) {
    let selector = json!({"app": "istiod"});
    let is_istiod = |found: &Object| workload::is_selected_by(found, Some(&selector));
    let Some(istiod) = workload::all(items).find(is_istiod) else {
        return policy
            .warn("istiod is not in the list; it must trust Dex's CA to accept any token");
    };
    if !may_change(&istiod) {
        return;
    }
    let is_taken = list(istiod.get(CONTAINERS)).iter().any(|container| {
        workload::volume_at(container, JWKS_TRUST_DIR).is_some_and(|name| name != JWKS_TRUST_VOLUME)
    });
    if is_taken {
        return clients::trust(items, &istiod, tls);
    }
    let trust = tls.trust_beside(items, &istiod);
    let mut volume = workload::volume(JWKS_TRUST_VOLUME, &trust);
    volume["secret"]["items"] = json!([{"key": CA, "path": "extra.pem"}]);
    workload::mount(&istiod, &volume, JWKS_TRUST_DIR);
    items.roll(&trust);
}
