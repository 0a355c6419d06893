//! Merges the list items that share a key, which `kubectl apply` takes and a server-side apply
//! refuses. The pods behave as they would have with both items.

use rustc_hash::{FxHashMap, FxHashSet};

use super::kinds::Kinds;
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, List, Node, Object, Text, pod_path};
use crate::ui::Warnings;

/// The name of a container port that was dropped, and the number that it stood for.
type Alias = (Text, Node);

pub fn merge(objects: &mut [Object], kinds: &Kinds<'_>, warnings: &Warnings) {
    let mut aliases = Vec::new();
    for object in objects.iter_mut() {
        let identity = kinds.place(object.identity());
        let mut lists = Lists { object: &identity, warnings, aliases: Vec::new() };
        object.edit_draft(|body| lists.merge_all(body));
        if !lists.aliases.is_empty() {
            let labels = pod_path(&identity, object.body())
                .and_then(|path| object.body().find(path)?.find(&["metadata", "labels"]));
            aliases.push((identity.namespace.clone(), labels.cloned(), lists.aliases));
        }
    }
    for (namespace, labels, aliases) in aliases {
        let selects = |service: &&mut Object| {
            let selector = service.body().find(&["spec", "selector"]).and_then(Node::as_map);
            let has =
                |(key, value): (&Text, _)| labels.as_ref().and_then(|l| l.get(key)) == Some(value);
            service.is("", "Service")
                && kinds.place(service.identity()).namespace == namespace
                && selector.is_some_and(|selector| selector.iter().all(has))
        };
        for service in objects.iter_mut().filter(selects) {
            service.edit_draft(|body| {
                let ports = items_mut(body.find_mut(&["spec", "ports"])).iter_mut();
                ports.for_each(|port| resolve(port.get_mut("targetPort"), &aliases));
            });
        }
    }
}

struct Lists<'a> {
    object: &'a Identity,
    warnings: &'a Warnings,
    aliases: Vec<Alias>,
}

impl Lists<'_> {
    fn merge_all(&mut self, body: &mut Node) {
        self.merge_metadata(body);
        if self.object.is("", "Service") {
            drop_empty_protocols(body.find_mut(&["spec", "ports"]));
        }
        if self.object.is("", "ServiceAccount") {
            self.merge_names(body.get_mut("secrets"));
        }
        let Some(pod) = pod_path(self.object, body).and_then(|path| body.find_mut(path)) else {
            return;
        };
        self.merge_metadata(pod);
        let Some(pod) = pod.get_mut("spec") else { return };
        self.merge_names(pod.get_mut("imagePullSecrets"));
        self.merge_host_aliases(pod);
        for list in ["initContainers", "containers"] {
            for container in items_mut(pod.get_mut(list)) {
                self.merge_ports(container);
                preserve_references(items_mut(container.get_mut("env")));
                self.keep_last(container.get_mut("env"), "the variable", |var| text(var, "name"));
            }
        }
    }

    fn merge_metadata(&self, holder: &mut Node) {
        if holder.find(&["metadata", "finalizers"]).is_some() {
            let finalizers = holder.find_mut(&["metadata", "finalizers"]);
            self.keep_last(finalizers, "the finalizer", |name| Some(name.text()?.into()));
        }
        if holder.find(&["metadata", "ownerReferences"]).is_some() {
            let owners = holder.find_mut(&["metadata", "ownerReferences"]);
            self.keep_last(owners, "the owner", |owner| text(owner, "uid"));
        }
    }

    /// An item with no name refers to nothing, and has no key.
    fn merge_names(&self, mut references: Option<&mut Node>) {
        if let Some(list) = references.as_deref_mut().and_then(Node::as_list_mut) {
            list.retain(|item| text(item, "name").is_some_and(|name| !name.is_empty()));
        }
        self.keep_last(references, "the Secret", |item| text(item, "name"));
    }

    fn merge_host_aliases(&self, pod: &mut Node) {
        let mut names: FxHashMap<_, List> = FxHashMap::default();
        for alias in items_mut(pod.get_mut("hostAliases")) {
            let all = names.entry(text(alias, "ip")).or_default();
            all.extend_from_slice(alias.get("hostnames").map_or(&[], Node::items));
            if let Some(alias) = alias.as_map_mut().filter(|_| !all.is_empty()) {
                alias.insert("hostnames", all.clone());
            }
        }
        self.keep_last(pod.get_mut("hostAliases"), "the host alias", |alias| text(alias, "ip"));
    }

    /// Probes and Services may know the port by the name that is dropped.
    fn merge_ports(&mut self, container: &mut Node) {
        drop_empty_protocols(container.get_mut("ports"));
        let key = |port: &Node| {
            let protocol = text(port, "protocol").unwrap_or("TCP".into());
            Some(format!("{}/{protocol}", text(port, "containerPort")?).into())
        };
        let dropped = self.keep_last(container.get_mut("ports"), "the port", key);
        let alias = |port: &Node| Some((text(port, "name")?, port.get("containerPort")?.clone()));
        let aliases = Vec::from_iter(dropped.iter().filter_map(alias));
        if aliases.is_empty() {
            return;
        }
        let probes = [["livenessProbe"], ["readinessProbe"], ["startupProbe"]];
        let hooks = [["lifecycle", "postStart"], ["lifecycle", "preStop"]];
        for handler in probes.iter().map(|p| &p[..]).chain(hooks.iter().map(|h| &h[..])) {
            for action in ["httpGet", "tcpSocket"] {
                resolve(container.find_mut(&[handler, &[action, "port"]].concat()), &aliases);
            }
        }
        self.aliases.extend(aliases);
    }

    /// Returns the items that it dropped.
    fn keep_last(
        &self,
        list: Option<&mut Node>,
        noun: &str,
        key: impl Fn(&Node) -> Option<Text>,
    ) -> Vec<Node> {
        let Some(list) = list.and_then(Node::as_list_mut) else { return Vec::new() };
        let (mut seen, mut dropped) = (FxHashSet::default(), Vec::new());
        for place in (0..list.len()).rev() {
            if let Some(key) = key(&list[place]).filter(|key| !seen.insert(key.clone())) {
                let item = list.remove(place);
                Diagnostic::new(format!("{} lists {noun} {key} more than once", self.object))
                    .at(item.origin)
                    .hint("kfx merges this item into the last, which wins; remove one of them")
                    .warn(self.warnings);
                dropped.push(item);
            }
        }
        dropped
    }
}

/// `$(NAME)` means the nearest earlier variable of that name, which is about to be dropped if it
/// comes again. Its value is then filled in, or where that cannot be done, it gets another name.
fn preserve_references(variables: &mut [Node]) {
    let mut last_places = FxHashMap::default();
    for place in 0..variables.len() {
        let Some(name) = text(&variables[place], "name") else { continue };
        let Some(earlier) = last_places.insert(name.clone(), place) else { continue };
        let (shadowed, readers) = variables[earlier..=place].split_at_mut(1);
        let literal = Some(text(&shadowed[0], "value").unwrap_or_default()).filter(|value| {
            !value.contains('$') && shadowed[0].get("valueFrom").is_none_or(Node::is_null)
        });
        let new_name = format!("{name}_{earlier}");
        let stand_in = literal.as_deref().map_or(format!("$({new_name})"), String::from);
        for value in readers.iter_mut().filter_map(|reader| reader.get_mut("value")) {
            let Some(old) = value.text() else { continue };
            // `$$` is an escaped dollar.
            let parts = old.split("$$").map(|part| part.replace(&format!("$({name})"), &stand_in));
            let new = Vec::from_iter(parts).join("$$");
            if new != old {
                *value = new.as_str().into();
                if let Some(shadowed) = shadowed[0].as_map_mut().filter(|_| literal.is_none()) {
                    shadowed.insert("name", new_name.as_str());
                }
            }
        }
    }
}

/// The server stores TCP, so an apply would take the port for another one each time.
fn drop_empty_protocols(ports: Option<&mut Node>) {
    for port in items_mut(ports).iter_mut().filter_map(Node::as_map_mut) {
        port.retain(|key, value| key != "protocol" || value.is_null() || value.text() != Some(""));
    }
}

fn resolve(port: Option<&mut Node>, aliases: &[Alias]) {
    if let Some(port) = port
        && let Some((_, number)) = aliases.iter().find(|(name, _)| port.text() == Some(name))
    {
        *port = number.clone();
    }
}

fn text(item: &Node, key: &str) -> Option<Text> {
    Some(item.get(key)?.text()?.into())
}

fn items_mut(list: Option<&mut Node>) -> &mut [Node] {
    list.and_then(Node::as_list_mut).map_or(&mut [], |list| list.make_mut())
}
