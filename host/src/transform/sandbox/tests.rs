use crate::ui::Warnings;
use std::time::Duration;

use super::bindings::kfx::transformer::{host, resources};
use super::*;
use crate::config::{Capability, Module, Step};
use crate::diagnostic::Origin;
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
    let grants = Grants::new(
        &step,
        &serde_json::from_str(r#"{"name": "guest"}"#).unwrap(),
        &Warnings::default(),
    );
    let invocation = Invocation::new(Items::default(), grants);
    guest.transform(LOOK_UP, invocation, Limits { time, memory: None }, cluster).1
}

#[test]
fn a_1_0_guest_runs_on_a_host_whose_interface_has_gained_a_function() -> wasmtime::Result<()> {
    let mut later = Linker::new(LINKER.as_ref().unwrap().engine());
    wasmtime_wasi::p2::add_to_linker_async(&mut later)?;
    let mut interface = later.instance("kfx:transformer/resources@1.1.0")?;
    resources::add_to_linker_instance::<State, HasSelf<_>>(&mut interface, |state| state)?;
    interface.func_wrap("count", |_, (): ()| Ok((0_u32,)))?;
    let mut interface = later.instance("kfx:transformer/host@1.1.0")?;
    host::add_to_linker_instance::<State, HasSelf<_>>(&mut interface, |state| state)?;

    let guest = Component::link(
        Component::built_in("guest", GUEST_1_0_0)?.0.instance_pre().component(),
        &later,
    )?;
    assert!(look_up(&guest, &Cluster(Some(Duration::ZERO)), None).is_ok());
    Ok(())
}

#[test]
fn a_slow_cluster_does_not_use_up_the_guests_time_and_a_refusal_ends_the_run() {
    let guest = Component::built_in("guest", GUEST_1_0_0).unwrap();
    let limit = Duration::from_secs(2);
    assert!(
        look_up(&guest, &Cluster(Some(limit + Duration::from_millis(100))), Some(limit)).is_ok()
    );
    assert!(matches!(look_up(&guest, &Cluster(None), None), Err(Failure::Lookup(_))));
}
