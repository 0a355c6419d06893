use std::time::{Duration, SystemTime};

use kfx_sdk::prelude::*;
use kfx_sdk::testing::yaml;
use serde::Serialize;

use crate::test_of;

const MAP: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: n}, data: {k: v}}";
const SECRET: &str = "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: dg==}}";
const THING: &str = "
    apiVersion: x.io/v1
    kind: Thing
    metadata: {name: t}
    spec:
      big: 18446744073709551615
      ratio: 0.1
      mode: '0644'
      parts: [{name: a, size: 1, extra: x}, {name: b, size: 2, extra: y}]";

fn first(items: &Items) -> Object {
    items.iter().next().unwrap()
}

#[test]
fn a_draft_writes_only_what_changed() {
    let test = test_of!(|items| {
        let mut draft = first(items).edit();
        draft["spec"]["parts"][1]["size"] = 3.into();
        pointer::push(&mut draft, "/spec/parts", 4)?;
        pointer::unset(&mut draft, "/spec/mode");
    });
    let outcome = test.objects(THING).run();
    let writes = ["Thing/t /spec/mode", "Thing/t /spec/parts/1/size", "Thing/t /spec/parts/-"];
    assert_eq!(outcome.writes, writes);
    assert_eq!(outcome.objects[0]["spec"]["big"], u64::MAX);
}

#[test]
fn listing_fetches_no_body() {
    let test = test_of!(|items| assert_eq!(items.of_kind("x.io", "Thing").count(), 1));
    assert!(test.objects(THING).objects(MAP).run().fetched.is_empty());
}

#[test]
fn every_handle_sees_a_rename_and_a_new_label() {
    let test = test_of!(|items| {
        let (one, other) = (first(items), first(items));
        let old = one.reference().clone();
        one.set("/metadata/name", "b");
        one.set_label("x.io/team", "ml");
        assert_eq!((other.name(), other.label("x.io/team")), ("b", Some("ml")));
        assert_eq!((items.find(&old), items.find(one.reference())), (None, Some(other)));
    });
    test.objects(MAP).run();
}

#[test]
fn the_list_follows_additions_removals_and_moves() {
    let test = test_of!(|items| {
        let [map, secret, thing] = &Vec::from_iter(items)[..] else { panic!() };
        let added = items.add(yaml(&MAP.replace("name: a", "name: b")), Some(map));
        assert_eq!(added.application(), Some("app"));
        items.reorder([secret, map]);
        thing.remove();
        thing.info("gone");
        items.report("order", Vec::from_iter(items.iter().map(|object| object.to_string())));
    });
    let outcome = test.application("app").objects(MAP).objects(SECRET).objects(THING).run();
    assert_eq!(outcome.names(), ["Secret/s", "ConfigMap/n/b", "ConfigMap/n/a"]);
    assert_eq!(outcome.reports[0].1, json!(outcome.names()));
    assert_eq!(outcome.logs[0].to_string(), "Thing/t: gone");
}

#[test]
fn put_replaces_where_add_would_duplicate() {
    let put = test_of!(|items| items.put(yaml(&MAP.replace("k: v", "k: w")), None));
    assert_eq!(put.objects(MAP).run().writes, ["ConfigMap/n/a /data/k"]);
    let add = test_of!(|items| items.add(yaml(MAP), None));
    assert_eq!(add.objects(MAP).error(), "ConfigMap/n/a is in the list twice");
}

#[test]
fn a_typed_edit_keeps_unknown_fields_even_in_items_that_move() {
    #[derive(Serialize, Deserialize)]
    struct Thing {
        spec: Spec,
    }
    #[derive(Serialize, Deserialize)]
    struct Spec {
        parts: Vec<Part>,
        unset: Option<u8>,
    }
    #[derive(Serialize, Deserialize)]
    struct Part {
        name: String,
        size: u8,
    }
    let test = test_of!(|items| first(items).edit_as(|thing: &mut Thing| {
        thing.spec.parts.remove(0);
        thing.spec.parts[0].size = 9;
        thing.spec.parts.push(Part { name: "c".into(), size: 3 });
    })?);
    let mut expected = yaml(THING);
    expected["spec"]["parts"] = yaml("[{name: b, size: 9, extra: y}, {name: c, size: 3}]");
    assert_eq!(test.objects(THING).run().objects, [expected]);
}

#[cfg(feature = "k8s-openapi")]
#[test]
fn a_k8s_openapi_type_keeps_a_field_from_a_later_kubernetes() {
    use kfx_sdk::k8s_openapi::api::core::v1::ConfigMap;

    let test = test_of!(|items| for object in items.of_type::<ConfigMap>() {
        object.edit_as(|map: &mut ConfigMap| map.immutable = Some(true))?;
    });
    let outcome = test.objects(&MAP.replace(" data:", " later:")).objects(SECRET).run();
    assert_eq!(outcome.writes, ["ConfigMap/n/a /immutable"]);
}

#[test]
fn a_secrets_data_needs_the_capability_and_is_base64() {
    let without = test_of!(|items| assert_eq!(first(items).data("k")?, None));
    without.objects(SECRET).run();
    let with = test_of!(
        [Secrets] | items | {
            assert_eq!(first(items).data("k")?.as_deref(), Some("v"));
            first(items).set_data("k", "w");
        }
    );
    assert_eq!(with.objects(SECRET).run().objects[0]["data"]["k"], "dw==");
}

#[test]
#[should_panic = "ConfigMap/n/a is not writable"]
fn changing_a_read_only_object_fails_the_test() {
    test_of!(|items| first(items).set_label("a", "b")).read_only(MAP).run();
}

#[test]
fn a_test_supplies_the_cluster_and_the_clock() {
    let test = test_of!(
        [Lookup] | items | {
            let live = items.lookup(&Ref::new("v1", "ConfigMap", "a").within("n"));
            items.info(format!(
                "{:?} {live:?}",
                items.now().duration_since(SystemTime::UNIX_EPOCH)?
            ));
        }
    );
    let test = test.at(SystemTime::UNIX_EPOCH + Duration::from_secs(7));
    assert_eq!(test.run().logs[0].message, "7s NoCluster");
    assert_eq!(test.clone().live("").run().logs[0].message, "7s Absent");
    assert!(test.live(MAP).run().logs[0].message.starts_with("7s Found"));
}
