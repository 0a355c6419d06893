//! The Secrets: which certificates are kept, which are made, and the copies for other namespaces.
//!
//! What the list holds comes before what the cluster has, since the user put it there. A CA that
//! cannot be read stops the run: replacing it would cut off everyone who trusts it.

use kfx_sdk::prelude::*;
use kfx_sdk::{decode_base64, encode_base64};

use crate::certificate::{Authority, Credentials, Request};

const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";
pub const CA: &str = "ca.crt";

/// The server's Secret, which is in the list.
pub struct Tls {
    pub secret: Object,
    credentials: Credentials,
}

impl Tls {
    /// A Secret with the CA's certificate and no key, for the clients in `client`'s namespace.
    pub fn trust_beside(&self, items: &Items, client: &Object) -> Object {
        let name = sibling(self.secret.reference(), "trust").within(client.namespace());
        store(items, &name, "Opaque", &[(CA, &self.credentials.ca)], Some(client))
    }

    /// A copy for a gateway, which reads Secrets in its own namespace only.
    pub fn copy_beside(&self, items: &Items, gateway: &Object) -> Object {
        let name = sibling(self.secret.reference(), "gateway").within(gateway.namespace());
        store_tls(items, &name, &self.credentials, Some(gateway))
    }
}

/// Puts the server's Secret and the CA's into the list, and restarts the pods that mount the first.
pub fn provide(items: &Items, request: &Request, beside: Option<&Object>) -> Result<Tls> {
    let ca_name = sibling(&request.secret, "ca");
    let mut ca = authority(items, &ca_name, request)?;
    let credentials = match keep(items, request, ca.as_ref())? {
        Some(kept) => kept,
        None => {
            let signer = ca.take().map_or_else(|| Authority::generate(request, items.now()), Ok)?;
            ca.insert(signer).issue(request, items.now())?
        }
    };
    if let Some(ca) = &ca {
        let Credentials { certificate, key, .. } = &ca.credentials;
        store(
            items,
            &ca_name,
            "kubernetes.io/tls",
            &[(CERTIFICATE, certificate), (KEY, key)],
            beside,
        );
    }
    let secret = store_tls(items, &request.secret, &credentials, beside);
    items.roll(&secret);
    Ok(Tls { secret, credentials })
}

/// The CA of an earlier run, unless it is about to expire.
fn authority(items: &Items, name: &Ref, request: &Request) -> Result<Option<Authority>> {
    let listed = listed(items, name)?;
    let is_listed = listed.is_some();
    let stored = listed.or_else(|| live(&items.lookup(name)));
    let Some(Credentials { certificate, key, .. }) = stored else { return Ok(None) };
    let ca = Authority::read(certificate, key)
        .with_context(|| format!("cannot use the CA in {name}"))
        .hint("restore that Secret, or delete it to start again with a new CA")?;
    if ca.outlasts(items.now() + request.renew_before) {
        return Ok(Some(ca));
    }
    // The list would bring the old one back on the next run.
    if is_listed {
        let error = anyhow!("the CA in {name} has expired, or soon will");
        return Err(error.hint("put a new one there, or take that Secret out of the config"));
    }
    items
        .warn(format!("the CA in {name} is at its end, and is replaced: give clients the new one"));
    Ok(None)
}

/// The server's certificate, if one exists that will do. Otherwise, tells the user why not.
fn keep(items: &Items, request: &Request, ca: Option<&Authority>) -> Result<Option<Credentials>> {
    let (name, now) = (&request.secret, items.now());
    if let Some(listed) = listed(items, name)? {
        match listed.check(request, ca, now) {
            Ok(()) => return Ok(Some(listed)),
            Err(reason) => items.warn(format!("the {name} in the list is replaced: {reason}")),
        }
    }
    let answer = items.lookup(name);
    match live(&answer) {
        Some(live) if ca.is_some_and(|ca| !ca.has_issued(&live)) => {
            items.info(format!("renewing {name}: the CA has changed"));
        }
        Some(live) => match live.check(request, ca, now) {
            Ok(()) => return Ok(Some(live)),
            Err(reason) => items.info(format!("renewing {name}: {reason}")),
        },
        None if answer == Live::NoCluster => items.warn(format!(
            "this command does not read the cluster, so the certificate in {name} is new each \
             time; an install keeps the one that is there"
        )),
        None => {}
    }
    Ok(None)
}

fn listed(items: &Items, name: &Ref) -> Result<Option<Credentials>> {
    let Some(secret) = items.find(name) else { return Ok(None) };
    Ok(credentials([secret.data(CERTIFICATE)?, secret.data(KEY)?, secret.data(CA)?]))
}

fn live(answer: &Live) -> Option<Credentials> {
    let Live::Found(secret) = answer else { return None };
    credentials([CERTIFICATE, KEY, CA].map(|key| {
        let bytes = decode_base64(secret["data"][key].as_str()?).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }))
}

/// None for a placeholder, which has neither a certificate nor a key.
fn credentials(values: [Option<String>; 3]) -> Option<Credentials> {
    let [certificate, key, ca] = values.map(Option::unwrap_or_default);
    (!certificate.is_empty() || !key.is_empty()).then_some(Credentials { certificate, key, ca })
}

fn sibling(secret: &Ref, suffix: &str) -> Ref {
    Ref::new("v1", "Secret", &format!("{}-{suffix}", secret.name))
        .within(secret.namespace.as_deref())
}

fn store_tls(items: &Items, name: &Ref, tls: &Credentials, beside: Option<&Object>) -> Object {
    let data = [(CERTIFICATE, &*tls.certificate), (KEY, &tls.key), (CA, &tls.ca)];
    store(items, name, "kubernetes.io/tls", &data, beside)
}

/// A Secret that is already in the list keeps its type, its metadata and its other keys.
fn store(
    items: &Items,
    name: &Ref,
    kind: &str,
    data: &[(&str, &str)],
    beside: Option<&Object>,
) -> Object {
    if let Some(secret) = items.find(name) {
        data.iter().for_each(|(key, text)| secret.set_data(key, text));
        return secret;
    }
    let data: Value = data.iter().map(|(key, text)| (*key, encode_base64(text))).collect();
    let mut manifest = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name.name},
        "type": kind,
        "data": data,
    });
    if let Some(namespace) = &name.namespace {
        manifest["metadata"]["namespace"] = namespace.as_str().into();
    }
    items.add(manifest, beside)
}
