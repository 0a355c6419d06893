//! What a guest may do beyond editing objects. The user grants; a guest can only ask.

use super::Description;
use crate::config::{Capability, Module, Step};
use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug, Default)]
pub struct Grants {
    granted: Vec<Capability>,
    /// Nothing can be granted without `--trust`.
    needs_trust: bool,
}

impl Grants {
    /// Warns of each capability that the guest asks for and does not get. It still runs: the user
    /// may mean to withhold one, and any use of it fails.
    pub fn new(step: &Step, description: &Description) -> Self {
        let asks = |capability: &Capability| {
            description.capabilities.iter().any(|asked| asked == name(*capability))
        };
        let asked = [Capability::Secrets, Capability::Lookup].into_iter().filter(asks);
        let grants = Self {
            granted: match *step.module {
                _ if !step.is_trusted => Vec::new(),
                Module::BuiltIn(_) => asked.clone().collect(),
                Module::File(_) | Module::Remote(_) => step.allow.clone(),
            },
            needs_trust: !step.is_trusted,
        };
        for capability in asked.filter(|capability| !grants.has(*capability)) {
            let (module, wanted) = (&step.module, name(capability));
            Diagnostic::new(format!("{module} asks for `{wanted}`, and runs without it"))
                .at(step.module.origin)
                .hint(grants.how_to_grant(capability))
                .warn();
        }
        grants
    }

    pub fn has(&self, capability: Capability) -> bool {
        self.granted.contains(&capability)
    }

    /// The fault of a guest that tried to do `deed` without `capability`.
    pub fn refusal(&self, capability: Capability, deed: &str) -> Diagnostic {
        Diagnostic::new(format!("it may not {deed} without `{}`", name(capability)))
            .hint(self.how_to_grant(capability))
    }

    fn how_to_grant(&self, capability: Capability) -> String {
        if self.needs_trust {
            "a config from a URL grants nothing; if you trust it, pass --trust".to_owned()
        } else {
            format!("if you trust it, add `{}` to the step's `allow` list", name(capability))
        }
    }
}

fn name(capability: Capability) -> &'static str {
    match capability {
        Capability::Secrets => "secrets",
        Capability::Lookup => "lookup",
    }
}
