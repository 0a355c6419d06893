//! Gives each copy of an account its rights in its own namespace, and takes away the original's.

use kfx_sdk::prelude::*;

use crate::rules::Split;
use crate::teams::{Teams, own_name, placed};

const GROUP: &str = "rbac.authorization.k8s.io";

/// The bindings that name `account`. RoleBindings come first, so that their copies keep their names.
pub fn bindings_of(account: &Ref, items: &Items) -> Vec<Object> {
    let mut found = Vec::from_iter(bindings(items).filter(|binding| {
        subjects(binding).iter().any(|subject| is_account(subject, account, binding))
    }));
    found.sort_by_key(|binding| !binding.is_namespaced());
    found
}

/// Grants each team's copy of `account` what `binding` grants the original.
pub fn confine(binding: &Object, account: &Ref, operator: &Object, teams: &Teams, items: &Items) {
    let grants = teams.iter().map(|namespace| Grant { binding, account, namespace, items });
    let role = items.find(&role_of(binding));
    if binding.is_namespaced() {
        let moved = grants.filter(|grant| Some(grant.namespace) != account.namespace.as_deref());
        if binding.namespace() == account.namespace.as_deref() {
            match role.filter(Object::is_namespaced) {
                Some(role) => moved.for_each(|grant| grant.bind_copy(&role)),
                None => moved.for_each(|grant| grant.bind_same_role()),
            }
        } else {
            operator.warn(format!("keeps the rights that {binding} gives it in that namespace"));
            moved.for_each(|grant| grant.repeat_in_place());
        }
    } else if let Some(role) = role.filter(|role| role.get("/aggregationRule").is_none()) {
        let split = Split::of(&role, items);
        report(&split, &role, operator);
        grants.for_each(|grant| grant.bind_split(&role, &split));
    } else {
        let role = role_of(binding);
        operator.warn(format!(
            "loses any cluster-wide right of {role}, whose rules are not in the list"
        ));
        grants.for_each(|grant| grant.bind_same_role());
    }
}

/// Takes the original `account` out of `binding`, and removes what is then of no use.
pub fn revoke(binding: &Object, account: &Ref, teams: &Teams, items: &Items) {
    if binding.is_namespaced() && teams.includes(account.namespace.as_deref()) {
        return;
    }
    if !binding.is_writable() {
        return binding.warn(format!("is not selected, so {account} keeps these rights"));
    }
    let mut subjects = subjects(binding);
    subjects.retain(|subject| !is_account(subject, account, binding));
    if !subjects.is_empty() {
        return binding.set("/subjects", subjects);
    }
    let role = items.find(&role_of(binding));
    binding.remove();
    if let Some(role) = role.filter(|role| !is_aggregated(role) && !is_bound(role, items)) {
        teams.vacate(&role);
    }
}

/// Whether any binding names this role or ServiceAccount.
pub fn is_bound(object: &Object, items: &Items) -> bool {
    match object.kind() {
        "ServiceAccount" => !bindings_of(object.reference(), items).is_empty(),
        _ => bindings(items).any(|binding| role_of(&binding).is_same(object.reference())),
    }
}

/// Whether the role's rules are added to another's.
pub fn is_aggregated(role: &Object) -> bool {
    role.labels().keys().any(|key| key.contains("aggregate-to"))
}

fn report(split: &Split, role: &Object, operator: &Object) {
    if !split.cluster_wide.is_empty() {
        let names = Vec::from_iter(split.cluster_wide_names()).join(", ");
        operator.warn(format!(
            "keeps cluster-wide rights on {names}, in ClusterRole/{}",
            own_name(role, "NAMESPACE")
        ));
    }
    if split.narrowed {
        operator.warn(format!("loses any cluster-wide right that a `*` in {role} stood for"));
    }
}

/// One team's share of one binding.
struct Grant<'a> {
    binding: &'a Object,
    account: &'a Ref,
    namespace: &'a str,
    items: &'a Items,
}

impl Grant<'_> {
    fn bind_same_role(&self) {
        self.bind("RoleBinding", Some(self.namespace), self.binding.name(), &role_of(self.binding));
    }

    fn bind_copy(&self, role: &Object) {
        let copy = self.add(placed(role, Some(self.namespace), role.name()));
        self.bind("RoleBinding", Some(self.namespace), self.binding.name(), &copy);
    }

    fn repeat_in_place(&self) {
        let name = own_name(self.binding, self.namespace);
        self.bind("RoleBinding", self.binding.namespace(), &name, &role_of(self.binding));
    }

    fn bind_split(&self, role: &Object, split: &Split) {
        if !split.namespaced.is_empty() {
            let role =
                self.role(role, "Role", Some(self.namespace), role.name(), &split.namespaced);
            self.bind("RoleBinding", Some(self.namespace), self.binding.name(), &role);
        }
        if !split.cluster_wide.is_empty() {
            let name = own_name(role, self.namespace);
            let role = self.role(role, "ClusterRole", None, &name, &split.cluster_wide);
            self.bind("ClusterRoleBinding", None, &own_name(self.binding, self.namespace), &role);
        }
    }

    fn role(
        &self,
        from: &Object,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
        rules: &[Value],
    ) -> Ref {
        let mut role = placed(from, namespace, name);
        (role["kind"], role["rules"]) = (kind.into(), rules.into());
        if let Some(Value::Object(labels)) = role.pointer_mut("/metadata/labels") {
            labels.retain(|key, _| !key.contains("aggregate-to"));
        }
        self.add(role)
    }

    fn bind(&self, kind: &str, namespace: Option<&str>, name: &str, role: &Ref) {
        let mut binding = placed(self.binding, namespace, name);
        binding["kind"] = kind.into();
        binding["roleRef"] = json!({"apiGroup": GROUP, "kind": role.kind, "name": role.name});
        binding["subjects"] = json!([{"kind": "ServiceAccount", "name": self.account.name, "namespace": self.namespace}]);
        self.add(binding);
    }

    /// The name may be taken, by a Role that grants something else. The new object then yields.
    fn add(&self, mut manifest: Value) -> Ref {
        loop {
            let name = Ref::of(&manifest);
            match self.items.find(&name) {
                None => return self.items.add(manifest, Some(self.binding)).reference().clone(),
                Some(existing) if existing.value() == manifest => return name,
                Some(_) => manifest["metadata"]["name"] = format!("{}-scoped", name.name).into(),
            }
        }
    }
}

fn bindings(items: &Items) -> impl Iterator<Item = Object> {
    items.iter().filter(|object| object.group() == GROUP && object.kind().ends_with("Binding"))
}

fn subjects(binding: &Object) -> Vec<Value> {
    binding.get("/subjects").and_then(|list| list.as_array().cloned()).unwrap_or_default()
}

/// A subject with no namespace is in its RoleBinding's, or is waiting to be given the account's.
fn is_account(subject: &Value, account: &Ref, binding: &Object) -> bool {
    let namespace = subject["namespace"].as_str().or(binding.namespace());
    subject["kind"] == "ServiceAccount"
        && subject["name"] == account.name
        && namespace.zip(account.namespace.as_deref()).is_none_or(|(named, own)| named == own)
}

fn role_of(binding: &Object) -> Ref {
    let field = |at| binding.get_str(at).unwrap_or_default();
    let role = Ref::new(binding.api_version(), &field("/roleRef/kind"), &field("/roleRef/name"));
    if role.kind == "Role" { role.within(binding.namespace()) } else { role }
}
