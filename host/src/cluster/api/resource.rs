//! Where the objects of a kind are found in the API.

use crate::resource::{Identity, Scope, Text};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Resource {
    pub group: Text,
    pub version: Text,
    pub plural: Text,
    pub scope: Scope,
}

/// The objects of one resource, in one namespace if it has them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Collection {
    pub resource: Resource,
    pub namespace: Option<Text>,
}

impl Resource {
    /// Version `v1` of one of Kubernetes' own resources.
    pub fn built_in(group: &str, plural: &str, scope: Scope) -> Self {
        Self { group: group.into(), version: "v1".into(), plural: plural.into(), scope }
    }

    pub fn within(&self, namespace: Option<&str>) -> Collection {
        let namespace = namespace.filter(|_| self.scope == Scope::Namespaced);
        Collection { resource: self.clone(), namespace: namespace.map(Into::into) }
    }

    pub fn holding(&self, object: &Identity) -> Collection {
        self.within(object.namespace.as_deref())
    }

    /// As in `deployments.apps`, which is also how a CRD is named.
    pub fn qualified(&self) -> String {
        let name = format!("{}.{}", self.plural, self.group);
        name.trim_end_matches('.').to_owned()
    }
}

impl Collection {
    pub(super) fn path(&self) -> String {
        let resource = &self.resource;
        let mut path = version_path(&resource.group, &resource.version);
        if let Some(namespace) = &self.namespace {
            path += &format!("/namespaces/{}", escape(namespace));
        }
        format!("{path}/{}", escape(&resource.plural))
    }

    pub(super) fn path_of(&self, name: &str) -> String {
        format!("{}/{}", self.path(), escape(name))
    }

    pub(super) fn holds_secrets(&self) -> bool {
        self.resource.group.is_empty() && self.resource.plural == "secrets"
    }
}

pub(super) fn version_path(group: &str, version: &str) -> String {
    match group {
        "" => format!("/api/{}", escape(version)),
        _ => format!("/apis/{}/{}", escape(group), escape(version)),
    }
}

/// Makes `text` one segment of a path, or one value of a query.
pub(super) fn escape(text: &str) -> String {
    let escaped: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
    escaped.replace('+', "%20")
}
