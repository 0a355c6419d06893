//! What `self-signed-cert` makes in the sandbox, judged by a real TLS client.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection,
    SignatureAlgorithm, StreamOwned,
};
use serde_json::{Value, json};

use crate::support::{Project, find, repository};

const NAMES: [&str; 8] = [
    "dex",
    "dex.auth",
    "dex.auth.svc",
    "dex.auth.svc.cluster.local",
    "login.corp.example",
    "any.apps.example",
    "10.0.0.1",
    "fd00::1",
];

fn project(algorithm: &str) -> Project {
    let kfdef = json!(repository().join("examples/dex/kfdef.yaml"));
    let config = format!(
        "
apiVersion: kfx/v1
kind: Pipeline
spec:
  sources: [{{kfdef: {kfdef}}}]
  transformers:
    - use: self-signed-cert
      limits: {{time: 2m}} # the search for primes takes a random time
      with:
        algorithm: {algorithm}
        issuer: https://login.corp.example/dex
        dnsNames: ['*.apps.example']
        ipAddresses: [10.0.0.1, 'fd00::1']
"
    );
    Project::new().file("config.yaml", config)
}

fn tls_secret(project: &Project) -> Value {
    find(&project.build(["config.yaml"]), "Secret", "dex-tls").clone()
}

fn read<T: PemObject>(secret: &Value, key: &str) -> T {
    let pem = BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap()).unwrap();
    T::from_pem_slice(&pem).unwrap()
}

#[expect(deprecated, reason = "ring is the provider that kfx is built with")]
fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// Serves `server` on loopback, and dials it as `name`, trusting only the CA in `trusted`.
fn greet(server: &Value, trusted: &Value, name: &str) -> io::Result<()> {
    let serving = ServerConfig::builder_with_provider(provider());
    let serving = serving.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let serving = serving.with_single_cert(vec![read(server, "tls.crt")], read(server, "tls.key"));
    let serving = ServerConnection::new(Arc::new(serving.unwrap())).unwrap();

    let mut roots = RootCertStore::empty();
    roots.add(read::<CertificateDer>(trusted, "ca.crt")).unwrap();
    let dialling = ClientConfig::builder_with_provider(provider());
    let dialling = dialling.with_safe_default_protocol_versions().unwrap();
    let dialling = dialling.with_root_certificates(roots).with_no_client_auth();
    let dialling = ClientConnection::new(Arc::new(dialling), name.to_owned().try_into().unwrap());

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    thread::spawn(move || StreamOwned::new(serving, listener.accept()?.0).write_all(b"hello"));
    StreamOwned::new(dialling.unwrap(), socket).read_exact(&mut [0; 5])
}

fn serves_each_name(algorithm: &str, expected: SignatureAlgorithm) {
    let secret = tls_secret(&project(algorithm));
    let key = provider().key_provider.load_private_key(read::<PrivateKeyDer>(&secret, "tls.key"));
    assert_eq!(key.unwrap().algorithm(), expected);
    for name in NAMES {
        greet(&secret, &secret, name).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
    let error = greet(&secret, &secret, "other.example").unwrap_err().to_string();
    assert!(error.contains("not valid for name"), "{error}");
}

#[test]
fn an_ecdsa_certificate_serves_each_name_and_no_other() {
    serves_each_name("ecdsa", SignatureAlgorithm::ECDSA);
}

#[test]
fn an_rsa_certificate_serves_each_name_and_no_other() {
    serves_each_name("rsa", SignatureAlgorithm::RSA);
}

#[test]
fn each_build_with_no_cluster_has_a_ca_of_its_own() {
    let project = project("ecdsa");
    let error = greet(&tls_secret(&project), &tls_secret(&project), "dex").unwrap_err().to_string();
    assert!(error.contains("UnknownIssuer"), "{error}");
}

#[test]
fn a_folder_keeps_its_certificate_and_its_ca_outlives_a_renewal() {
    let project = project("ecdsa").file(
        "built.yaml",
        "{apiVersion: kfx/v1, kind: Pipeline, spec: {sources: [{manifests: out}]}}",
    );
    let build = || {
        project.kfx(["build", "config.yaml", "-o", "out"]).success();
        find(&project.build(["built.yaml"]), "Secret", "dex-tls").clone()
    };
    let first = build();
    assert_eq!(build(), first);

    project.write("config.yaml", project.read("config.yaml").replace("*.apps", "new"));
    greet(&build(), &first, "new.example").unwrap();
}
