//! Runs one WASI command on this process's standard streams: a preview 1 module or a preview 2 component.
//!
//! It gets its arguments, its variables, a clock and randomness. It gets no file and no socket.

mod limits;

use std::process::ExitCode;

use driftless_sandbox::wasi::{EXIT_OVER_MEMORY, Invocation};
use wasmtime::component::{self, Component, ResourceTable};
use wasmtime::{Config, Engine, Linker, Module, OptLevel, Result, Store, bail};
use wasmtime_wasi::p1::{self, WasiP1Ctx};
use wasmtime_wasi::p2::{self, bindings::sync::Command};
use wasmtime_wasi::{I32Exit, WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};

use crate::limits::MemoryBudget;

const MAX_MODULE_BYTES: u64 = 256 << 20;

/// The binary hands over to this when it gets [`driftless_sandbox::wasi::ARGUMENT`].
pub fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    if let Some(I32Exit(status)) = error.downcast_ref() {
        let status = u8::try_from(*status).unwrap_or(u8::MAX);
        return ExitCode::from(status.min(EXIT_OVER_MEMORY - 1));
    }
    eprintln!("{error:#}");
    ExitCode::FAILURE
}

fn run() -> Result<()> {
    let invocation = Invocation::from_env()?;
    limits::watch(invocation.limits);
    if invocation.module.metadata()?.len() > MAX_MODULE_BYTES {
        bail!("the module is larger than {} MiB", MAX_MODULE_BYTES >> 20);
    }
    // A server only lists its tools here, so compiling takes longer than running.
    let engine = Engine::new(Config::new().cranelift_opt_level(OptLevel::None))?;
    let mut wasi = WasiCtx::builder();
    wasi.inherit_stdio().arg("server").args(&invocation.arguments).envs(&Vec::from_iter(&invocation.env));
    wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
    let bytes = std::fs::read(&invocation.module)?;
    let budget = MemoryBudget::of(invocation.limits);
    match bytes[..] {
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => run_module(&Module::new(&engine, &bytes)?, wasi, budget),
        [0, b'a', b's', b'm', ..] => run_component(&Component::new(&engine, &bytes)?, wasi, budget),
        _ => bail!("the file is not WebAssembly"),
    }
}

fn run_module(module: &Module, mut wasi: WasiCtxBuilder, budget: MemoryBudget) -> Result<()> {
    let mut linker = Linker::<(WasiP1Ctx, MemoryBudget)>::new(module.engine());
    p1::add_to_linker_sync(&mut linker, |(wasi, _)| wasi)?;
    let mut store = Store::new(module.engine(), (wasi.build_p1(), budget));
    store.limiter(|(_, budget)| budget);
    let instance = linker.instantiate(&mut store, module)?;
    let start = instance.get_typed_func::<(), ()>(&mut store, "_start")?;
    start.call(&mut store, ())
}

struct Host {
    wasi: WasiCtx,
    table: ResourceTable,
    budget: MemoryBudget,
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

fn run_component(component: &Component, mut wasi: WasiCtxBuilder, budget: MemoryBudget) -> Result<()> {
    let mut linker = component::Linker::new(component.engine());
    p2::add_to_linker_sync(&mut linker)?;
    let mut store = Store::new(component.engine(), Host { wasi: wasi.build(), table: ResourceTable::new(), budget });
    store.limiter(|host| &mut host.budget);
    let command = Command::instantiate(&mut store, component, &linker)?;
    command.wasi_cli_run().call_run(&mut store)?.map_err(|()| I32Exit(1).into())
}
