//! Restarts the pods that read a ConfigMap or a Secret when its data changes.

use std::collections::BTreeMap;
use std::rc::Rc;

use sha2::{Digest, Sha256};

use crate::config::DATA_FIELDS;
use crate::entry::Entry;
use crate::host::Id;
use crate::{Items, Object, Ref, json};

impl Items {
    /// Makes the workloads that use a ConfigMap or a Secret restart whenever its data changes.
    /// Call it after the last edit of `config`. A Secret's data is seen only with the `Secrets`
    /// capability, or if this transformer added it.
    ///
    /// Their pod templates get the annotation `NAME.KIND.kfx/checksum`. Jobs and bare Pods cannot
    /// be changed once made, and are left alone. A read-only workload gets a warning instead.
    pub fn roll(&self, config: &Object) {
        let key = checksum_key(config.reference());
        let checksum = self.workloads().borrow_mut().checksum(config);
        let candidates = self.workloads().borrow_mut().take_candidates(config);
        for workload in candidates.values().filter_map(|entry| self.object(entry)) {
            if workload.namespace() != config.namespace() || !can_roll(&workload) {
                continue;
            }
            for mut pod in workload.edit().pods() {
                let configs = pod.configs(config.namespace());
                self.workloads().borrow_mut().record(&workload, &configs);
                if !configs.contains(config.reference()) {
                    continue;
                }
                if workload.is_writable() {
                    pod.set_annotation(&key, &checksum);
                } else {
                    workload.warn(format!("is not selected, so it will not restart for {config}"));
                }
            }
        }
    }
}

type Entries = BTreeMap<Id, Rc<Entry>>;

/// Which workloads may use which config, so that rolling many configs does not fetch every
/// workload for each. A workload that no longer uses a config may still be listed under it.
pub(crate) struct Workloads {
    /// Those that have not been read since they last changed, by namespace.
    unread: BTreeMap<String, Entries>,
    /// The others, by the `Kind/namespace/name` of each config that they use.
    by_config: BTreeMap<String, Entries>,
    /// The last data as JSON, and its checksum. One large bundle is often put in many namespaces.
    last_summed: Option<([Option<String>; DATA_FIELDS.len()], String)>,
}

impl Workloads {
    pub fn of(items: &Items) -> Self {
        let mut workloads =
            Self { unread: BTreeMap::new(), by_config: BTreeMap::new(), last_summed: None };
        items.iter().for_each(|object| workloads.mark_unread(&object));
        workloads
    }

    pub fn mark_unread(&mut self, object: &Object) {
        if can_roll(object) {
            let in_namespace = self.unread.entry(object.namespace().unwrap_or_default().into());
            in_namespace.or_default().insert(object.id(), object.entry.clone());
        }
    }

    /// The workloads that may use `config`. The caller must [`record`](Self::record) each.
    fn take_candidates(&mut self, config: &Object) -> Entries {
        let unread = self.unread.get_mut(config.namespace().unwrap_or_default());
        let mut candidates = unread.map(std::mem::take).unwrap_or_default();
        let users = self.by_config.get(&config.to_string()).into_iter().flatten();
        candidates.extend(users.map(|(id, entry)| (*id, entry.clone())));
        candidates
    }

    fn checksum(&mut self, config: &Object) -> String {
        let data = DATA_FIELDS.map(|field| config.items.host().get(config.id(), field));
        let is_same = |(last, now): (&Option<String>, &Option<String>)| {
            is_same_text(last.as_deref().unwrap_or_default(), now.as_deref().unwrap_or_default())
        };
        self.last_summed.take_if(|(last, _)| !last.iter().zip(&data).all(is_same));
        self.last_summed.get_or_insert_with(|| (data, checksum(config))).1.clone()
    }

    fn record(&mut self, workload: &Object, configs: &[Ref]) {
        for config in configs {
            let users = self.by_config.entry(config.to_string()).or_default();
            users.insert(workload.id(), workload.entry.clone());
        }
    }
}

/// In WebAssembly, `==` compares one byte at a time.
fn is_same_text(a: &str, b: &str) -> bool {
    let ((a, rest_of_a), (b, rest_of_b)) = (a.as_bytes().as_chunks(), b.as_bytes().as_chunks());
    let word = |bytes: &[u8; 8]| u64::from_ne_bytes(*bytes);
    a.iter().map(word).eq(b.iter().map(word)) && rest_of_a == rest_of_b
}

fn can_roll(object: &Object) -> bool {
    object.may_hold_pods() && !matches!(object.kind(), "Pod" | "Job" | "CronJob")
}

fn checksum_key(config: &Ref) -> String {
    // The prefix of a key is at most 253 characters, and so is a name.
    let name: String = config.name.chars().take(230).collect();
    format!("{}.{}.kfx/checksum", name.trim_end_matches(['.', '-']), config.kind.to_lowercase())
}

fn checksum(config: &Object) -> String {
    let data = json!(DATA_FIELDS.map(|field| config.get(field)));
    Sha256::digest(data.to_string())[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
