//! Installing: dates, builds, runtimes and the cache.

use serde_json::json;

use crate::support::{Machine, Npm, Python, Ran, each, tools};

#[test]
fn a_dated_install_that_fails_falls_back_and_says_so() {
    let machine = Machine::new();
    let server = Npm::server("notes", "1.0.0", json!({"tools": tools("a")}));
    machine.index.publish("2026-01-01", server.set("dependencies", json!({"@late/comer": "1"})));
    machine.index.publish("2026-03-01", Npm::library("@late/comer", "1.0.0"));
    machine.run(&["capture", "npm:notes"]).exits(0).says("so today's were used").says(r#""@late/comer":["1.0.0"]"#);
}

#[test]
fn python_dependencies_are_those_of_the_day() {
    let machine = Machine::new();
    machine.index.publish_wheel("2026-01-01", &Python::library("helper", "1.0"));
    machine
        .index
        .publish_wheel("2026-02-01", &Python::server("notes", "1.0", tools("a")).metadata("Requires-Dist: helper"));
    machine.index.publish_wheel("2026-02-03", &Python::library("helper", "2.0"));
    assert_eq!(machine.json(&["capture", "pypi:notes"])["dependencies"]["helper"], json!(["1.0"]));
}

#[test]
fn a_native_add_on_is_built_offline() {
    const SOURCE: &str = r#"#include <node_api.h>
        NAPI_MODULE_INIT() { napi_value name; napi_create_string_utf8(env, "native", 6, &name); return name; }"#;
    let machine = Machine::new();
    let add_on = Npm::library("add-on", "1.0.0")
        .file("binding.gyp", r#"{"targets": [{"target_name": "add_on", "sources": ["add_on.c"]}]}"#)
        .file("add_on.c", SOURCE)
        .file("index.js", "module.exports = [{name: require('./build/Release/add_on.node'), inputSchema: {}}]");
    machine.index.publish("2026-01-01", add_on);
    machine
        .index
        .publish("2026-01-01", Npm::library("a-downloader", "1.0.0").set("scripts", json!({"postinstall": "exit 1"})));
    let server = Npm::server("notes", "1.0.0", json!({"requires": "add-on"}));
    machine.index.publish("2026-01-01", server.set("dependencies", json!({"add-on": "1", "a-downloader": "1"})));
    let captured = machine.run(&["capture", "npm:notes"]).exits(0).says("the install script of a-downloader").json();
    assert_eq!(each(&captured["tools"], "name"), "native");
}

#[test]
fn source_distributions_are_built_with_their_requirements() {
    let machine = Machine::new();
    let (tool, server) =
        (Python::library("tool", "1.0").file("tool.py", ""), Python::server("notes", "1.0", tools("a")));
    machine.index.publish_wheel("2026-01-01", &Python::library("extra", "1.0").file("extra.py", ""));
    machine.index.publish_file("2026-01-01", &tool, ".tar.gz", tool.sdist(&[], "", &[]));
    let first =
        "import tool\nget_requires_for_build_wheel = lambda *_: ['extra']\nif 'wheel' in os.sys.argv: import extra";
    machine.index.publish_file("2026-01-01", &server, ".tar.gz", server.sdist(&["tool>=1"], first, &[]));
    assert_eq!(each(&machine.run(&["capture", "pypi:notes"]).exits(0).json()["tools"], "name"), "a");

    let broken = Python::server("broken", "1.0", tools("a"));
    machine.index.publish_file(
        "2026-01-01",
        &broken,
        ".tar.gz",
        broken.sdist(&[], "raise SystemExit('no compiler')", &[]),
    );
    machine.run(&["capture", "pypi:broken"]).exits(3).says("install_failed in the build phase").says("no compiler");
}

#[test]
fn a_runtime_that_fits_is_used_and_a_missing_one_is_named() {
    let machine = Machine::new();
    let reports_runtime = "module.exports = [{name: process.env.RUNTIME ?? 'default', inputSchema: {}}]";
    let server = Npm::server("notes", "1.0.0", json!({"requires": "./runtime.js"})).file("runtime.js", reports_runtime);
    machine.index.publish("2026-01-01", server.set("engines", json!({"node": ">=900"})));
    machine
        .run(&["capture", "npm:notes"])
        .exits(0)
        .says("asks for Node >=900, which is not installed")
        .says("\"default\"");

    // A stand-in for Node 900, which is the real one beneath.
    let real = Ran::of(std::process::Command::new("node").args(["-p", "process.execPath"])).stdout;
    let script =
        "#!/bin/sh\n[ \"$1\" = -p ] && exec echo 900.0.0 \"$0\"\nRUNTIME=newer exec \"${0%/bin/node}/lib/node\" \"$@\"";
    let newer = machine.write("runtimes/900/bin/node", script);
    std::fs::set_permissions(newer, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    std::fs::create_dir_all(machine.path("runtimes/900/conda-meta")).unwrap();
    std::fs::copy(real.trim(), machine.write("runtimes/900/lib/node", "")).unwrap();
    let captured =
        Ran::of(machine.command(&["capture", "npm:notes"]).env("DRIFTLESS_RUNTIMES", machine.path("runtimes"))).json();
    assert_eq!((each(&captured["tools"], "name"), &captured["notes"]), ("newer".into(), &json!([])));

    machine
        .index
        .publish_wheel("2026-01-01", &Python::server("future", "1.0", tools("a")).metadata("Requires-Python: >=3.900"));
    machine.run(&["capture", "pypi:future"]).says("asks for Python >=3.900, which is not installed");
}

#[test]
fn the_cache_is_reused_and_keeps_to_its_cap() {
    let machine = Machine::new();
    machine.index.publish("2026-01-01", Npm::server("notes", "1.0.0", json!({"tools": tools("a")})));
    let downloads = |options: &[&str]| {
        machine.run(&[&["capture", "npm:notes"], options].concat()).exits(0);
        machine.index.take_requests().iter().filter(|(path, _)| path.starts_with("/files")).count()
    };
    assert_eq!([downloads(&[]), downloads(&["--max-cache", "1"]), downloads(&[])], [1, 0, 1]);
}
