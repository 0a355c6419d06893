//! A var that stands only in fields where kustomize does not look for one.

use rustc_hash::FxHashSet;

use crate::diagnostic::Diagnostic;
use crate::render::kustomize::model::Resources;
use crate::resource::Node;

/// `unused` are the vars that have been put nowhere. Each is reported at its first mention.
pub fn not_replaced(mut unused: FxHashSet<&str>, resources: &Resources) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for tracked in resources.iter().filter(|tracked| !tracked.id().gvk.is_crd()) {
        if unused.is_empty() {
            break;
        }
        visit_mentions(tracked.body(), &mut |name, field| {
            if unused.remove(name) {
                let message = format!("as in kustomize, `$({name})` is not replaced here");
                let hint = "list this field under `varReference`, in a file of `configurations`";
                warnings.push(Diagnostic::new(message).at(field.origin).hint(hint));
            }
        });
    }
    warnings
}

fn visit_mentions(node: &Node, visitor: &mut impl FnMut(&str, &Node)) {
    for start in node.text().unwrap_or_default().split("$(").skip(1) {
        if let Some((name, _)) = start.split_once(')') {
            visitor(name, node);
        }
    }
    let children = node.items().iter().chain(node.entries().map(|(_, value)| value));
    children.for_each(|child| visit_mentions(child, visitor));
}
