use std::time::Duration;

use super::bindings::kfx::transformer::{host, resources};
use super::*;
use crate::config::{Capability, Module, Step};
use crate::diagnostic::Origin;
use crate::limits::{GUEST_CALL_BYTES, GUEST_PARTS, GUEST_RANDOM_BYTES};
use crate::resource::Identity;
use crate::transform::Live;
use crate::transform::grants::Grants;
use crate::transform::items::Items;

const GUEST_1_0_0: &[u8] = include_bytes!("../../../tests/frozen/guest-1.0.0.wasm");

const LOOK_UP: &str = r#"{"calls": ["entries", {"lookup": "{\"apiVersion\": \"v1\", \"kind\": \"Node\", \"name\": \"a\"}"}]}"#;

/// Answers after this long. With none, it refuses.
struct Cluster(Option<Duration>);

impl Lookup for Cluster {
    fn get(&self, _: &str, _: &Identity) -> anyhow::Result<Live> {
        std::thread::sleep(self.0.ok_or(anyhow::anyhow!("forbidden"))?);
        Ok(Live::Absent)
    }
}

fn look_up(guest: &Component, cluster: &Cluster, time: Option<Duration>) -> Result<(), Failure> {
    let step = Step::new(Module::File("guest.wasm".into()), Origin::UNKNOWN);
    let step = Step { allow: vec![Capability::Lookup], ..step };
    let grants = Grants::new(&step, &serde_json::from_str(r#"{"name": "guest"}"#).unwrap());
    let session = Session::new(Items::default(), grants);
    guest.transform(LOOK_UP, session, Limits { time, memory: None }, cluster).1
}

#[test]
fn a_1_0_guest_runs_on_a_host_whose_interface_has_gained_a_function() -> wasmtime::Result<()> {
    let mut later = Linker::new(linker()?.engine());
    wasmtime_wasi::p2::add_to_linker_async(&mut later)?;
    let mut interface = later.instance("kfx:transformer/resources@1.1.0")?;
    resources::add_to_linker_instance::<State, HasSelf<_>>(&mut interface, |state| state)?;
    interface.func_wrap("count", |_, (): ()| Ok((0_u32,)))?;
    let mut interface = later.instance("kfx:transformer/host@1.1.0")?;
    host::add_to_linker_instance::<State, HasSelf<_>>(&mut interface, |state| state)?;

    let guest = Component::link(GUEST_1_0_0, &later)?;
    assert!(look_up(&guest, &Cluster(Some(Duration::ZERO)), None).is_ok());
    Ok(())
}

#[test]
fn a_slow_cluster_does_not_use_up_the_guests_time_and_a_refusal_ends_the_run() {
    let guest = Component::compile(GUEST_1_0_0).unwrap();
    let limit = Duration::from_secs(2);
    assert!(
        look_up(&guest, &Cluster(Some(limit + Duration::from_millis(100))), Some(limit)).is_ok()
    );
    assert!(matches!(look_up(&guest, &Cluster(None), None), Err(Failure::Lookup(_))));
}

/// Starts a component of this text in the sandbox. The error is why it was stopped.
fn start(text: &str) -> Result<(), String> {
    let linker = LINKER.as_ref().unwrap();
    let wasm = wat::parse_str(format!("(component {text})")).unwrap();
    let component = wasmtime::component::Component::from_binary(linker.engine(), &wasm).unwrap();
    let (session, limits) = (Session::default(), Limits::default());
    let (_, ending) =
        supervisor::call(linker.engine(), session, limits, &NoCluster, async |store| {
            linker.instantiate_async(store, &component).await.map(|_| Ok(()))
        });
    ending.map_err(|failure| match failure {
        Failure::Trapped(why) | Failure::Returned(why) => why,
        Failure::Stopped(fault) => fault.text(),
        Failure::Lookup(error) => error.to_string(),
    })
}

fn start_modules(body: &str, instances: usize) -> Result<(), String> {
    start(&format!(
        "(core module $m {body}) {}",
        "(core instance (instantiate $m))".repeat(instances)
    ))
}

/// Starts a component that calls one function of `interface`, with `pages` of memory.
fn start_call(
    interface: &str,
    function: &str,
    pages: u64,
    params: &str,
    arguments: &str,
) -> Result<(), String> {
    let name = function.split('"').nth(1).unwrap();
    start(&format!(
        r#"(import "{interface}" (instance $host (export {function})))
        (core module $heap
          (memory (export "memory") {pages})
          (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 8))
        (core instance $heap (instantiate $heap))
        (alias core export $heap "memory" (core memory $memory))
        (alias core export $heap "realloc" (core func $realloc))
        (core func $call (canon lower (func $host "{name}") (memory $memory) (realloc $realloc)))
        (core module $main
          (import "" "call" (func $call (param {params})))
          (func $start {arguments} call $call)
          (start $start))
        (core instance (instantiate $main (with "" (instance (export "call" (func $call))))))"#
    ))
}

#[test]
fn instances_memories_and_tables_are_counted() {
    for (body, most, part) in [
        ("", GUEST_PARTS, "instance"),
        ("(memory 0) (memory 0)", GUEST_PARTS / 2, "memory"),
        ("(table 0 funcref) (table 0 funcref)", GUEST_PARTS / 2, "table"),
    ] {
        assert_eq!(start_modules(body, most), Ok(()));
        let fault = start_modules(body, most + 1).unwrap_err();
        assert!(fault.contains(&format!("{part} count too high")), "{fault}");
    }
}

#[test]
fn memories_and_tables_share_one_budget() {
    let too_much = Err("it used more than 512 MiB of memory".to_owned());
    assert_eq!(start_modules("(memory 4096)", 2), Ok(()));
    assert_eq!(start_modules("(memory 4096) (table 1 funcref)", 2), too_much);
}

#[test]
fn growth_past_a_modules_own_maximum_costs_nothing() {
    let body = "(memory 1 2) (func $grow i32.const 60000 memory.grow drop) (start $grow)";
    assert_eq!(start_modules(body, 1), Ok(()));
}

#[test]
fn the_random_bytes_of_one_call_are_limited() {
    let function = r#""get-random-bytes" (func (param "len" u64) (result (list u8)))"#;
    let ask = |bytes: u64| {
        let arguments = format!("i64.const {bytes} i32.const 0");
        start_call("wasi:random/random@0.2.0", function, 20, "i64 i32", &arguments)
    };
    assert_eq!(ask(GUEST_RANDOM_BYTES), Ok(()));
    let fault = ask(GUEST_RANDOM_BYTES + 1).unwrap_err();
    assert!(fault.contains(&format!("exceeds limit {GUEST_RANDOM_BYTES}")), "{fault}");
}

#[test]
fn what_one_call_hands_over_is_limited() {
    let function = r#""report" (func (param "topic" string) (param "data" string))"#;
    let report = |bytes: u64| {
        let arguments = format!("i32.const 0 i32.const 0 i32.const 0 i32.const {bytes}");
        start_call("kfx:transformer/host@1.0.0", function, 4096, "i32 i32 i32 i32", &arguments)
    };
    assert!(report(1).unwrap_err().starts_with("it wrote invalid JSON"));
    let fault = report(GUEST_CALL_BYTES + 1).unwrap_err();
    assert!(fault.contains("too much data"), "{fault}");
}
