//! WASI servers: in a file, in an npm package, and in an image registry.

use serde_json::json;

use crate::support::images::{Images, layer_of};
use crate::support::{Machine, Npm, Ran, each, fixture_text};

/// `first` is run before it serves.
pub fn server(preview: u8, tool: &str, first: &str) -> Vec<u8> {
    let body = fixture_text("wasi/server.wat").replace("TOOL", tool).replace("FIRST", first);
    wat::parse_str(fixture_text(&format!("wasi/preview{preview}.wat")).replace("SERVER", &body)).unwrap()
}

fn file(machine: &Machine, name: &str, bytes: &[u8]) -> String {
    format!("wasm:{}", machine.write(name, bytes))
}

/// With nothing on `PATH`, so that there is no bubblewrap.
fn run_bare(machine: &Machine, arguments: &[&str]) -> Ran {
    Ran::of(machine.command(arguments).env("PATH", machine.path("nothing")))
}

#[test]
fn modules_and_components_are_captured_compared_and_scored_without_bubblewrap() {
    let machine = Machine::new();
    let (old, new) =
        (file(&machine, "old.wasm", &server(1, "read", "")), file(&machine, "new.wasm", &server(2, "load", "")));
    for (target, tool) in [(&old, "read"), (&new, "load")] {
        assert_eq!(each(&run_bare(&machine, &["capture", target]).exits(0).json()["tools"], "name"), tool);
    }
    run_bare(&machine, &["diff", &old, &new]).exits(1).says("read");
    run_bare(&machine, &["scan", &old]).exits(0).says("BUILDING");
    run_bare(&machine, &["capture", &file(&machine, "text.wasm", b"(module)")]).exits(3).says("not WebAssembly");
    run_bare(&machine, &["capture", "wasm:absent.wasm"]).exits(2).says("there is no file absent.wasm");
}

#[test]
fn a_module_gets_no_folder_and_only_the_variables_given() {
    let checks = "(if (i32.eqz (call $fd_prestat_get (i32.const 3) (i32.const 32))) (then unreachable))
                  (drop (call $environ_sizes_get (i32.const 32) (i32.const 36)))
                  (if (i32.ne (i32.load (i32.const 32)) (i32.const 1)) (then unreachable))";
    let machine = Machine::new();
    let target = file(&machine, "checks.wasm", &server(1, "read", checks));
    machine.run(&["capture", &target, "--env", "ONE=1"]).exits(0);
    assert_eq!(machine.run(&["capture", &target]).exits(3).says("unreachable").json()["outcome"], "start_failed");
}

#[test]
fn one_that_loops_or_hoards_is_ended() {
    // About 2^33 steps, and 128 MiB.
    let loops = "(loop $on (br_if $on (i64.lt_u (local.tee $recent (i64.add (local.get $recent) (i64.const 1))) (i64.const 0x200000000)))) (return)";
    let hoards = "(loop $on (br_if $on (i32.lt_u (memory.grow (i32.const 16)) (i32.const 2048))))";
    let machine = Machine::new();
    for preview in [1, 2] {
        for (first, limit, outcome) in
            [(loops, "--timeout=1", "timeout"), (hoards, "--max-memory=32M", "limit_exceeded")]
        {
            let target = file(&machine, "bad.wasm", &server(preview, "read", first));
            assert_eq!(machine.run(&["capture", &target, limit]).exits(3).json()["outcome"], outcome);
        }
    }
}

mod sandboxed {
    use super::*;

    #[test]
    fn modules_are_found_in_packages_artefacts_and_images() {
        let (machine, images) = (Machine::new(), Images::start());
        let package = Npm::library("notes", "1.0.0").set("bin", json!("dist/notes.wasm"));
        machine.index.publish("2026-01-01", package.binary_file("dist/notes.wasm", server(1, "packaged", "")));
        assert_eq!(each(&machine.json(&["capture", "npm:notes"])["tools"], "name"), "packaged");

        images.push_module("1.0.0", &server(2, "artefact", ""));
        let layer = layer_of([("bin/notes.wasm".into(), server(1, "image", ""))]);
        let entry = images.push("wasi", "wasm", json!({"Entrypoint": ["/bin/notes.wasm"]}), &[&layer]);
        images.push_index("2.0.0", &[entry]);
        for (tag, tool) in [(":1.0.0", "artefact"), (":2.0.0", "image")] {
            let capture = run_bare(&machine, &["capture", &images.target(tag)]).exits(0).json();
            assert_eq!(each(&capture["tools"], "name"), tool);
        }
    }
}
