//! Kills kfx at seeded moments, and checks that the next run ends where an undisturbed one does.
//!
//! A moment is a count of writes in the audit log, so nobody else may be using the control plane.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::{ControlPlane, stdout_of};

/// What the server picks afresh each time.
const VOLATILE: [&str; 9] = [
    "clusterIP",
    "clusterIPs",
    "creationTimestamp",
    "generation",
    "managedFields",
    "nodePort",
    "resourceVersion",
    "status",
    "uid",
];

pub struct Drill<'a> {
    pub plane: &'a ControlPlane,
    /// The kinds to compare, for `kubectl get`.
    pub kinds: &'a str,
    /// The commands of an installation's life, in order.
    pub phases: &'a [&'a dyn Fn() -> Command],
}

/// How an undisturbed phase ends.
pub struct Ending {
    writes: usize,
    objects: BTreeMap<String, Value>,
}

#[derive(Clone, Copy, Debug)]
pub struct Moments {
    pub seed: u64,
    /// Otherwise only the last phase is run again, and each other is left as it was killed.
    pub finish_each: bool,
}

impl Drill<'_> {
    pub fn undisturbed(&self) -> Result<Vec<Ending>> {
        let endings = self.phases.iter().map(|phase| {
            let mark = self.plane.mark()?;
            stdout_of(&mut phase())?;
            Ok(Ending { writes: self.plane.writes_since(mark)?.len(), objects: self.objects()? })
        });
        endings.collect()
    }

    /// Returns how many of the phases had not ended when their moment came.
    pub fn disturbed(&self, undisturbed: &[Ending], moments: Moments) -> Result<usize> {
        let mut random = fastrand::Rng::with_seed(moments.seed);
        let mut kills = 0;
        for (number, (phase, ending)) in (1..).zip(self.phases.iter().zip(undisturbed)) {
            let writes = random.usize(1..ending.writes);
            kills += usize::from(self.kill_after(writes, &mut phase())?);
            if moments.finish_each || number == self.phases.len() {
                let finish = stdout_of(&mut phase()).and_then(|_| self.compare(ending));
                finish.with_context(|| {
                    format!("phase {number}, killed after {writes} writes, {moments:?}")
                })?;
            }
        }
        Ok(kills)
    }

    fn kill_after(&self, writes: usize, command: &mut Command) -> Result<bool> {
        let mark = self.plane.mark()?;
        kill_when(command, || Ok(self.plane.writes_since(mark)?.len() >= writes))
    }

    fn compare(&self, ending: &Ending) -> Result<()> {
        let (found, expected) = (self.objects()?, &ending.objects);
        match found
            .keys()
            .chain(expected.keys())
            .find(|&name| found.get(name) != expected.get(name))
        {
            Some(name) => {
                bail!("{name} is {:?}, and should be {:?}", found.get(name), expected.get(name))
            }
            None => Ok(()),
        }
    }

    /// An installation's objects, and of its inventory and Lease only that they exist.
    fn objects(&self) -> Result<BTreeMap<String, Value>> {
        let mut list = self.plane.get([self.kinds, "--all-namespaces"])?;
        let mut objects = BTreeMap::new();
        for object in list["items"].as_array_mut().map(std::mem::take).unwrap_or_default() {
            let metadata = &object["metadata"];
            let name = format!("{} {} {}", object["kind"], metadata["namespace"], metadata["name"]);
            if metadata["labels"]["kfx/installation"].is_string() {
                objects.insert(name, Value::Null);
            } else if metadata["annotations"]["kfx/owner"].is_string() {
                objects.insert(name, without_volatile(object));
            }
        }
        Ok(objects)
    }
}

/// Whether `command` was still running when its moment came.
pub(crate) fn kill_when(command: &mut Command, is_due: impl Fn() -> Result<bool>) -> Result<bool> {
    let mut kfx = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    while kfx.try_wait()?.is_none() && !is_due()? {
        sleep(Duration::from_millis(2));
    }
    kfx.kill()?;
    Ok(kfx.wait()?.code().is_none())
}

/// `object` without what the server picks afresh each time.
pub fn without_volatile(mut object: Value) -> Value {
    drop_volatile(&mut object);
    object
}

fn drop_volatile(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|key, _| !VOLATILE.contains(&key.as_str()));
            map.values_mut().for_each(drop_volatile);
        }
        Value::Array(list) => list.iter_mut().for_each(drop_volatile),
        _ => {}
    }
}
