//! What the tests share: a machine of their own, loopback indexes and endpoints, and fixture servers.

mod endpoints;
mod files;
pub mod images;
mod index;
mod loopback;
mod machine;
mod node_tools;
mod packages;
mod postgres;
mod probe;
mod proxied;
mod registry;
pub mod runtimes;
mod service;
pub mod site;
mod team;

use serde_json::{Value, json};

pub use endpoints::{Behaviour, Endpoints};
pub use files::{Files, sha256, zip_archive};
pub use index::Index;
pub use loopback::Loopback;
pub use machine::{Background, Machine, Ran, eventually};
pub use node_tools::node_tool;
pub use packages::{Npm, Python, fixture_path, fixture_text, tarball};
pub use postgres::Postgres;
pub use probe::Probe;
pub use proxied::StdioClient;
pub use registry::{Registry, npm_entry, remote_entry};
pub use service::Service;
pub use team::{Team, notes};

/// A tool whose parameters are all required strings.
pub fn tool(name: &str, required: &[&str]) -> Value {
    let properties: Value = required.iter().map(|name| (*name, json!({"type": "string"}))).collect();
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties, "required": required}})
}

/// Tools without parameters, from names with spaces between them.
pub fn tools(names: &str) -> Value {
    names.split_whitespace().map(|name| tool(name, &[])).collect()
}

/// For cases that mostly wait.
pub fn each_at_once<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    std::thread::scope(|scope| {
        for case in cases {
            scope.spawn(|| test(case));
        }
    });
}

/// One field of each item, sorted, with spaces between.
pub fn each(list: &Value, field: &str) -> String {
    let items = list.as_array().unwrap_or_else(|| panic!("not a list: {list}"));
    let mut values: Vec<&str> = items.iter().filter_map(|item| item[field].as_str()).collect();
    values.sort_unstable();
    values.join(" ")
}

/// Each change of a score as `from to`, the earlier ones too.
pub fn breaks(score: &Value) -> Vec<String> {
    let lists =
        ["earlier_changes", "changes"].map(|field| score[field].as_array().unwrap_or_else(|| panic!("{score:#}")));
    let pair = |change: &Value| format!("{} {}", change["from"], change["to"]).replace('"', "");
    lists.into_iter().flatten().map(pair).collect()
}
