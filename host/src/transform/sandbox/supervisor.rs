//! Runs one call on a thread of its own, while the caller keeps the time and answers lookups.
//!
//! The call is a future, so it can be dropped whether the guest is computing or asleep in WASI: a
//! tick of the engine's epoch makes it yield. The time that a lookup takes is not the guest's.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use wasmtime::{Engine, Store, Trap};

use super::state::State;
use crate::config::Limits;
use crate::diagnostic::Diagnostic;
use crate::limits::{GUEST_MEMORY_BYTES, GUEST_TIME};
use crate::transform::invocation::Invocation;
use crate::transform::items::Reference;
use crate::transform::messages::Failure;
use crate::transform::{Live, Lookup};

const TICK: Duration = Duration::from_millis(5);

type Question = (Reference, oneshot::Sender<Live>);

/// The guest's line to the caller, who takes its closing for the end of the call.
pub struct Supervisor(Sender<Question>);

impl Supervisor {
    pub async fn ask(&mut self, object: Reference) -> wasmtime::Result<Live> {
        let (reply, answer) = oneshot::channel();
        self.0.send((object, reply))?;
        Ok(answer.await?)
    }
}

pub fn call<T: Send>(
    engine: &Engine,
    invocation: Invocation,
    limits: Limits,
    lookup: &dyn Lookup,
    guest: impl AsyncFnOnce(&mut Store<State>) -> wasmtime::Result<Result<T, String>> + Send,
) -> (Invocation, Result<T, Failure>) {
    let (asker, questions) = mpsc::channel();
    let (stop, stopped) = oneshot::channel::<()>();
    let memory = limits.memory.unwrap_or(GUEST_MEMORY_BYTES);
    let mut store = State::store(engine, invocation, Supervisor(asker), memory);
    thread::scope(|scope| {
        let running = scope.spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
            let ending = runtime.map_err(wasmtime::Error::new).and_then(|runtime| {
                runtime.block_on(async {
                    tokio::select! {
                        biased;
                        _ = stopped => Err(Trap::Interrupt.into()),
                        ending = guest(&mut store) => ending,
                    }
                })
            });
            (store.into_data().into_invocation(), ending)
        });
        let verdict = watch(&questions, lookup, limits.time.unwrap_or(GUEST_TIME));
        drop((stop, questions));
        while verdict.is_err() && !running.is_finished() {
            engine.increment_epoch();
            thread::sleep(TICK);
        }
        let ((invocation, flood), ending) =
            running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let ending = match flood {
            Some(flood) => Err(Failure::Stopped(flood)),
            None => verdict.and_then(|()| ending.map_err(classify)?.map_err(Failure::Returned)),
        };
        (invocation, ending)
    })
}

/// Answers lookups until the call ends, or must be ended.
fn watch(
    questions: &Receiver<Question>,
    lookup: &dyn Lookup,
    limit: Duration,
) -> Result<(), Failure> {
    let mut left = limit;
    loop {
        let resumed = Instant::now();
        let (object, reply) = match questions.recv_timeout(left) {
            Ok(question) => question,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => {
                let limit = humantime::format_duration(limit);
                let fault = Diagnostic::new(format!("it ran for more than {limit}"))
                    .hint("if it needs longer, raise the step's `limits.time`");
                return Err(Failure::Stopped(fault));
            }
        };
        left = left.saturating_sub(resumed.elapsed());
        let live = lookup.get(&object.api_version, &object.identity).map_err(Failure::Lookup)?;
        // The guest cannot have gone: it is waiting for this.
        let _ = reply.send(live);
    }
}

fn classify(error: wasmtime::Error) -> Failure {
    match (error.downcast_ref::<Diagnostic>(), error.downcast_ref::<Trap>()) {
        (Some(fault), _) => Failure::Stopped(fault.clone()),
        (_, Some(Trap::StackOverflow)) => {
            Failure::Stopped(Diagnostic::new("it recursed too deeply, and ran out of stack"))
        }
        _ => Failure::Trapped(error.root_cause().to_string()),
    }
}
