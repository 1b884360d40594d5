//! Runs one WASI command on this process's standard streams: a preview 1 module or a preview 2 component.
//!
//! It gets its arguments, its variables, a clock and randomness. It gets no file and no socket.

mod limits;

use std::process::ExitCode;

use driftless_sandbox::wasi::{OVER_MEMORY, Order};
use wasmtime::component::{self, Component, ResourceTable};
use wasmtime::{Config, Engine, Linker, Module, OptLevel, Result, Store, bail};
use wasmtime_wasi::p1::{self, WasiP1Ctx};
use wasmtime_wasi::p2::{self, bindings::sync::Command};
use wasmtime_wasi::{I32Exit, WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};

use crate::limits::Allowance;

const MAX_MODULE_BYTES: u64 = 256 << 20;

/// The binary hands over to this when it gets [`driftless_sandbox::wasi::ARGUMENT`].
pub fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    if let Some(I32Exit(status)) = error.downcast_ref() {
        return ExitCode::from(u8::try_from(*status).unwrap_or(u8::MAX).min(OVER_MEMORY - 1));
    }
    eprintln!("{error:#}");
    ExitCode::FAILURE
}

fn run() -> Result<()> {
    let order = Order::received()?;
    limits::watch(order.limits);
    if order.module.metadata()?.len() > MAX_MODULE_BYTES {
        bail!("the module is larger than {} MiB", MAX_MODULE_BYTES >> 20);
    }
    // A server only lists its tools here, so compiling takes longer than running.
    let engine = Engine::new(Config::new().cranelift_opt_level(OptLevel::None))?;
    let mut wasi = WasiCtx::builder();
    wasi.inherit_stdio().arg("server").args(&order.arguments).envs(&Vec::from_iter(&order.env));
    wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
    let (bytes, allowance) = (std::fs::read(&order.module)?, Allowance::of(order.limits));
    match bytes[..] {
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => run_module(&Module::new(&engine, &bytes)?, wasi, allowance),
        [0, b'a', b's', b'm', ..] => run_component(&Component::new(&engine, &bytes)?, wasi, allowance),
        _ => bail!("the file is not WebAssembly"),
    }
}

fn run_module(module: &Module, mut wasi: WasiCtxBuilder, allowance: Allowance) -> Result<()> {
    let mut linker = Linker::<(WasiP1Ctx, Allowance)>::new(module.engine());
    p1::add_to_linker_sync(&mut linker, |(wasi, _)| wasi)?;
    let mut store = Store::new(module.engine(), (wasi.build_p1(), allowance));
    store.limiter(|(_, allowance)| allowance);
    linker.instantiate(&mut store, module)?.get_typed_func::<(), ()>(&mut store, "_start")?.call(&mut store, ())
}

struct Host {
    wasi: WasiCtx,
    table: ResourceTable,
    allowance: Allowance,
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

fn run_component(component: &Component, mut wasi: WasiCtxBuilder, allowance: Allowance) -> Result<()> {
    let mut linker = component::Linker::new(component.engine());
    p2::add_to_linker_sync(&mut linker)?;
    let mut store = Store::new(component.engine(), Host { wasi: wasi.build(), table: ResourceTable::new(), allowance });
    store.limiter(|host| &mut host.allowance);
    let command = Command::instantiate(&mut store, component, &linker)?;
    command.wasi_cli_run().call_run(&mut store)?.map_err(|()| I32Exit(1).into())
}
