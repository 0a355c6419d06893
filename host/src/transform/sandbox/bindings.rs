//! The imports of the WIT, each handed on to the invocation. An error here traps the guest.

use wasmtime::Result;
use wasmtime::component::Resource;

use self::kfx::transformer::host;
use self::kfx::transformer::resources::{self, Items};
use super::state::State;
use crate::transform::Live;
use crate::transform::items::Id;
use crate::transform::messages::Level;

wasmtime::component::bindgen!({
    path: "wit",
    world: "transformer",
    imports: {
        "kfx:transformer/host.lookup": async | trappable,
        default: trappable,
    },
    exports: { default: async },
});

impl resources::Host for State {}

impl resources::HostItems for State {
    fn entries(&mut self, _: Resource<Items>) -> Result<String> {
        Ok(self.invocation.items.entries())
    }

    fn get(&mut self, _: Resource<Items>, id: Id, pointer: String) -> Result<Option<String>> {
        Ok(self.invocation.items.get(id, &pointer)?)
    }

    fn set(&mut self, _: Resource<Items>, id: Id, pointer: String, value: String) -> Result<()> {
        Ok(self.invocation.items.set(id, &pointer, &value)?)
    }

    fn unset(&mut self, _: Resource<Items>, id: Id, pointer: String) -> Result<()> {
        Ok(self.invocation.items.unset(id, &pointer)?)
    }

    fn add(&mut self, _: Resource<Items>, object: String, beside: Option<Id>) -> Result<Id> {
        Ok(self.invocation.items.add(&object, beside)?)
    }

    fn remove(&mut self, _: Resource<Items>, id: Id) -> Result<()> {
        Ok(self.invocation.items.remove(id)?)
    }

    fn reorder(&mut self, _: Resource<Items>, ids: Vec<Id>) -> Result<()> {
        Ok(self.invocation.items.reorder(&ids)?)
    }

    fn depends_on(&mut self, _: Resource<Items>, id: Id, on: String, until: String) -> Result<()> {
        Ok(self.invocation.items.depends_on(id, &on, &until)?)
    }

    fn drop(&mut self, _: Resource<Items>) -> Result<()> {
        Ok(())
    }
}

impl host::Host for State {
    fn log(&mut self, level: host::Level, message: String, object: Option<Id>) -> Result<()> {
        let level = match level {
            host::Level::Debug => Level::Debug,
            host::Level::Info => Level::Info,
            host::Level::Warning => Level::Warning,
            host::Level::Error => Level::Error,
        };
        Ok(self.invocation.log(level, message, object)?)
    }

    fn report(&mut self, topic: String, data: String) -> Result<()> {
        Ok(self.invocation.report(topic, &data)?)
    }

    async fn lookup(&mut self, object: String) -> Result<host::Live> {
        let reference = self.invocation.admit_lookup(&object)?;
        let live = self.supervisor.ask(reference.clone()).await?;
        self.invocation.witness(&reference, &live)?;
        Ok(match live {
            Live::Found(object) => host::Live::Found(object.to_json()),
            Live::Absent => host::Live::Absent,
            Live::NoCluster => host::Live::NoCluster,
        })
    }
}
