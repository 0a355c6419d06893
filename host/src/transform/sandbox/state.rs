//! All that an instance can reach: its invocation, a bounded memory, and a WASI that grants nothing.

use wasmtime::component::ResourceTable;
use wasmtime::{Engine, ResourceLimiter, Store};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::supervisor::Supervisor;
use crate::diagnostic::Diagnostic;
use crate::limits::{
    GUEST_CALL_BYTES, GUEST_HANDLES, GUEST_LOG_BYTES, GUEST_PARTS, GUEST_RANDOM_BYTES, MIB,
};
use crate::transform::invocation::Invocation;
use crate::transform::messages;

pub struct State {
    pub invocation: Invocation,
    pub supervisor: Supervisor,
    wasi: WasiCtx,
    table: ResourceTable,
    printed: MemoryOutputPipe,
    memory: Memory,
}

impl State {
    pub fn store(
        engine: &Engine,
        invocation: Invocation,
        supervisor: Supervisor,
        memory: u64,
    ) -> Store<Self> {
        let printed = MemoryOutputPipe::new(GUEST_LOG_BYTES as usize + 1);
        let wasi = WasiCtx::builder()
            .stdout(printed.clone())
            .stderr(printed.clone())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .max_random_size(GUEST_RANDOM_BYTES)
            .build();
        let memory = Memory { limit: memory, used: 0 };
        let state =
            Self { invocation, supervisor, wasi, table: ResourceTable::new(), printed, memory };
        let mut store = Store::new(engine, state);
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(GUEST_CALL_BYTES as usize);
        store.set_max_component_handles(GUEST_HANDLES);
        store.set_epoch_deadline(1);
        store.epoch_deadline_async_yield_and_update(1);
        store
    }

    /// The invocation, with what the guest printed, and a fault if that was too much.
    pub fn into_invocation(mut self) -> (Invocation, Option<Diagnostic>) {
        let printed = self.printed.contents();
        if printed.len() as u64 > GUEST_LOG_BYTES {
            return (self.invocation, Some(messages::flood()));
        }
        self.invocation.messages.printed = String::from_utf8_lossy(&printed).into_owned();
        (self.invocation, None)
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// One budget for all memories and tables, of which a component may have several.
struct Memory {
    limit: u64,
    used: u64,
}

impl Memory {
    /// Traps instead of refusing, since a guest that is refused tends to crash without saying why.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes as u64);
        if self.used <= self.limit {
            return Ok(true);
        }
        let limit = match self.limit {
            limit if limit.is_multiple_of(MIB) => format!("{} MiB", limit / MIB),
            limit => format!("{limit} bytes"),
        };
        Err(Diagnostic::new(format!("it used more than {limit} of memory"))
            .hint("if it needs more, raise the step's `limits.memory`")
            .into())
    }
}

/// wasmtime asks even about growth past the module's own maximum, which fails and takes nothing.
fn is_possible(wanted: usize, most: Option<usize>) -> bool {
    most.is_none_or(|most| wanted <= most)
}

impl ResourceLimiter for Memory {
    fn memory_growing(
        &mut self,
        now: usize,
        wanted: usize,
        most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(is_possible(wanted, most) && self.grow(wanted - now)?)
    }

    fn table_growing(
        &mut self,
        now: usize,
        wanted: usize,
        most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let bytes = (wanted - now).saturating_mul(size_of::<usize>());
        Ok(is_possible(wanted, most) && self.grow(bytes)?)
    }

    fn instances(&self) -> usize {
        GUEST_PARTS
    }

    fn tables(&self) -> usize {
        GUEST_PARTS
    }

    fn memories(&self) -> usize {
        GUEST_PARTS
    }
}
