use std::time::SystemTime;

use kfx_sdk::{Level, decode_base64, encode_base64};
use x509_parser::pem::parse_x509_pem;

use super::*;
use crate::certificate::DAY;

fn secrets(outcome: &Outcome) -> Vec<Value> {
    outcome.objects.iter().filter(|object| object["kind"] == "Secret").cloned().collect()
}

fn data<'a>(outcome: &'a Outcome, secret: &str) -> &'a Value {
    &outcome.object("Secret", secret)["data"]
}

fn names(outcome: &Outcome, secret: &str) -> Vec<String> {
    let pem = decode_base64(data(outcome, secret)["tls.crt"].as_str().unwrap()).unwrap();
    let (_, pem) = parse_x509_pem(&pem).unwrap();
    let certificate = pem.parse_x509().unwrap();
    let names = &certificate.subject_alternative_name().unwrap().unwrap().value.general_names;
    names.iter().map(ToString::to_string).collect()
}

#[test]
fn the_certificate_has_the_services_names_and_those_asked_for() {
    let settings = "{issuer: 'https://Login.example/dex', ipAddresses: [10.0.0.1]}";
    assert_eq!(
        names(&dex().settings(settings).run_twice(), "auth/dex-tls"),
        [
            "DNSName(dex)",
            "DNSName(dex.auth)",
            "DNSName(dex.auth.svc)",
            "DNSName(dex.auth.svc.cluster.local)",
            "DNSName(login.example)",
            "IPAddress(0a:00:00:01)",
        ]
    );
}

#[test]
fn a_second_run_keeps_what_the_cluster_has() {
    let first = dex().run();
    let second = dex().live_values(secrets(&first)).run();
    assert_eq!(second.objects, first.objects);
    assert_eq!(second.logs, []);
}

#[test]
fn a_renewal_keeps_the_ca_and_restarts_dex() {
    let first = dex().run();
    let later = dex().live_values(secrets(&first));
    let now = SystemTime::now();
    assert_eq!(later.clone().at(now + DAY * 334).run().objects, first.objects);
    for (test, reason) in [
        (later.clone().at(now + DAY * 336), "it has expired, or soon will"),
        (
            later.clone().at(now + DAY * 300).settings("renewBefore: 1680h"),
            "it has expired, or soon will",
        ),
        (later.settings("dnsNames: [sso.example]"), "the names have changed"),
    ] {
        let renewed = test.run_twice();
        assert_eq!(
            renewed.messages(Level::Info),
            [format!("renewing Secret/auth/dex-tls: {reason}")]
        );
        assert_eq!(data(&renewed, "dex-tls-ca"), data(&first, "dex-tls-ca"));
        assert_eq!(data(&renewed, "dex-tls")["ca.crt"], data(&first, "dex-tls")["ca.crt"]);
        assert_ne!(data(&renewed, "dex-tls")["tls.key"], data(&first, "dex-tls")["tls.key"]);
        assert_ne!(template(&renewed, "dex")["metadata"], template(&first, "dex")["metadata"]);
    }
}

#[test]
fn a_ca_at_its_end_is_replaced_with_a_warning() {
    let first = dex().run();
    let late = dex().live_values(secrets(&first)).at(SystemTime::now() + DAY * 3640).run();
    assert_ne!(data(&late, "dex-tls")["ca.crt"], data(&first, "dex-tls")["ca.crt"]);
    assert!(late.warnings()[0].contains("is at its end"));
}

#[test]
fn a_ca_of_the_users_own_is_never_replaced() {
    let own = dex().run().object("Secret", "dex-tls-ca").clone();
    let error = dex().values([own]).at(SystemTime::now() + DAY * 3640).error();
    assert!(error.starts_with("the CA in Secret/auth/dex-tls-ca has expired"), "{error}");
}

#[test]
fn a_key_is_read_as_openssl_or_windows_saves_it_or_the_cause_is_named() {
    let own = dex().run().object("Secret", "dex-tls-ca").clone();
    let key = decode_base64(own["data"]["tls.key"].as_str().unwrap()).unwrap();
    let key = String::from_utf8(key).unwrap();
    let with_key = |key: String| {
        let mut own = own.clone();
        own["data"]["tls.key"] = encode_base64(key).into();
        dex().values([own])
    };
    let curve = "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n";
    for saved in [format!("{curve}{key}"), key.replace('\n', "\r\n") + "\r\n"] {
        assert_eq!(data(&with_key(saved).run(), "dex-tls")["ca.crt"], own["data"]["tls.crt"]);
    }
    assert!(with_key(format!("\u{feff}{key}")).error().contains("byte-order mark"));
}

#[test]
fn a_wildcard_of_the_users_own_covers_one_label() {
    let serving = |name: &str| dex().settings(&format!("{{wire: none, dnsNames: ['{name}']}}"));
    let own = serving("*.corp.example").run().object("Secret", "dex-tls").clone();
    let is_kept =
        |name| *serving(name).values([own.clone()]).run().object("Secret", "dex-tls") == own;
    assert!(is_kept("ml.corp.example"));
    assert!(!is_kept("corp.example") && !is_kept("a.ml.corp.example"));
}

#[test]
fn a_lifetime_that_apple_refuses_gets_a_warning() {
    let warnings = |days| dex().settings(&format!("days: {days}")).run().warnings();
    assert_eq!(warnings(824), [""; 0]);
    assert!(warnings(825)[0].contains("Apple"));
}

#[test]
fn a_run_that_stored_only_one_secret_is_finished_by_the_next() {
    let (old, new) = (dex().run(), dex().run());
    let cluster = [old.object("Secret", "dex-tls"), new.object("Secret", "dex-tls-ca")];
    let finished = dex().live_values(cluster.map(Value::clone)).run();
    assert_eq!(data(&finished, "dex-tls")["ca.crt"], data(&new, "dex-tls-ca")["tls.crt"]);
}

#[test]
fn a_damaged_ca_stops_the_run() {
    let ca = "{apiVersion: v1, kind: Secret, metadata: {name: dex-tls-ca, namespace: auth}, \
              data: {tls.crt: bm8=, tls.key: bm8=}}";
    let error = dex().live(ca).error();
    assert!(error.starts_with("cannot use the CA in Secret/auth/dex-tls-ca: its cert"), "{error}");
}

#[test]
fn with_no_cluster_it_warns_unless_the_list_has_a_valid_secret() {
    let offline = Test::new(TRANSFORMER).objects(DEX);
    let first = offline.run();
    assert!(first.warnings()[0].contains("is new each time"));

    let own = first.object("Secret", "dex-tls");
    let kept = offline.values([own.clone()]).run();
    assert_eq!(secrets(&kept), std::slice::from_ref(own));
    assert_eq!(kept.logs, []);
}

#[test]
fn no_pod_gets_the_key_of_the_ca() {
    let outcome = dex().objects(include_str!("mesh.yaml")).run();
    let key = data(&outcome, "dex-tls-ca")["tls.key"].as_str().unwrap();
    let mentions = |text| outcome.objects.iter().filter(|o| o.to_string().contains(text)).count();
    assert_eq!((mentions(key), mentions("dex-tls-ca")), (1, 1));
}

#[test]
fn wire_none_serves_any_service_and_restarts_those_that_mount_it() {
    let web = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: \
               {template: {spec: {containers: [{name: web}], volumes: [{secret: {secretName: web}}]}}}}";
    let settings = "{wire: none, secret: web, namespace: shop, dnsNames: ['*.shop.example']}";
    let outcome = dex().objects(web).settings(settings).run_twice();
    assert_eq!(names(&outcome, "shop/web"), ["DNSName(*.shop.example)"]);
    assert_eq!(outcome.writes, ["Deployment/shop/web /spec/template/metadata"]);
}

#[test]
fn wire_none_without_names_certifies_dex_and_changes_nothing() {
    let outcome = dex().settings("wire: none").run_twice();
    assert_eq!(names(&outcome, "auth/dex-tls").len(), 4);
    assert_eq!(outcome.writes, [""; 0]);
}

#[test]
fn bad_settings_are_refused() {
    for (settings, message) in [
        ("issuer: http://login.example/dex", "`issuer` must be an https URL"),
        ("issuer: https://me:hunter2@login.example", "`issuer` must be an https URL"),
        ("dnsNames: [a b]", "cannot read `dnsNames`: `a b` is not a host name"),
        ("ipAddresses: [10.0.0.0/8]", "cannot read `ipAddresses`"),
        ("days: 0", "`days` must be from 1"),
        ("{days: 7, renewBefore: 7}", "`renewBefore` must be less than `days`"),
        ("renewBefore: soon", "cannot read `renewBefore`"),
        ("secret: Dex", "`secret` is not a name"),
        ("secret: dex-", "`secret` is not a name"),
        ("{wire: none, namespace: other}", "the certificate would have no names"),
    ] {
        let error = dex().settings(settings).error();
        assert!(error.starts_with(message) && !error.contains("hunter2"), "{settings}: {error}");
    }
}
