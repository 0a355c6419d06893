//! What a guest may do beyond editing objects. The user grants; a guest can only ask.

use super::Description;
use crate::config::{Capability, Module, Step};
use crate::diagnostic::Diagnostic;
use crate::ui::Warnings;

#[derive(Clone, Debug, Default)]
pub struct Grants {
    granted: Vec<Capability>,
    /// Nothing can be granted without `--trust`.
    needs_trust: bool,
}

impl Grants {
    /// Warns of each capability that the guest asks for and does not get. It still runs: the user
    /// may mean to withhold one, and any use of it fails.
    pub fn new(step: &Step, description: &Description, warnings: &Warnings) -> Self {
        let asked = description.asked();
        let grants = Self {
            granted: match *step.module {
                _ if !step.is_trusted => Vec::new(),
                Module::BuiltIn(_) => asked.clone(),
                Module::File(_) | Module::Remote(_) | Module::Script(_) => step.allow.clone(),
            },
            needs_trust: !step.is_trusted,
        };
        for capability in asked.into_iter().filter(|capability| !grants.has(*capability)) {
            let (module, wanted) = (&step.module, capability.name());
            Diagnostic::new(format!("{module} asks for `{wanted}`, and runs without it"))
                .at(step.module.origin)
                .hint(grants.how_to_grant(capability))
                .warn(warnings);
        }
        grants
    }

    pub fn has(&self, capability: Capability) -> bool {
        self.granted.contains(&capability)
    }

    /// The fault of a guest that tried to do `deed` without `capability`.
    pub fn refusal(&self, capability: Capability, deed: &str) -> Diagnostic {
        Diagnostic::new(format!("it may not {deed} without `{}`", capability.name()))
            .hint(self.how_to_grant(capability))
    }

    fn how_to_grant(&self, capability: Capability) -> String {
        if self.needs_trust {
            "a config from a URL grants nothing; if you trust it, pass --trust".to_owned()
        } else {
            format!("if you trust it, add `{}` to the step's `allow` list", capability.name())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Origin;

    fn granted(module: Module, allow: &[Capability], is_trusted: bool) -> Vec<Capability> {
        let asks = r#"{"name": "guest", "capabilities": ["lookup", "telepathy"]}"#;
        let step = Step { allow: allow.to_vec(), is_trusted, ..Step::new(module, Origin::UNKNOWN) };
        Grants::new(&step, &serde_json::from_str(asks).unwrap(), &Warnings::default()).granted
    }

    #[test]
    fn asking_grants_nothing() {
        assert_eq!(granted(Module::File("guest.wasm".into()), &[], true), []);
    }

    #[test]
    fn a_built_in_gets_what_it_asks_for_and_only_from_a_trusted_config() {
        let built_in = || Module::BuiltIn("guest".into());
        assert_eq!(granted(built_in(), &[Capability::Secrets], true), [Capability::Lookup]);
        assert_eq!(granted(built_in(), &[], false), []);
    }
}
