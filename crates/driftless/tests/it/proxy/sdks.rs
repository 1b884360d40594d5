//! The official TypeScript and Python clients, with a real server behind the proxy.

use serde_json::json;

use crate::support::{Machine, Ran, Team, fixture_path, fixture_text};

const SERVER: &str = "@modelcontextprotocol/server-filesystem@2026.8.31";

#[test]
fn the_downloaded_clients_get_the_same_through_it_as_without() {
    let team = Team::on(Machine::with_real_indexes());
    let installer = |program: &str, line: &str| {
        Ran::of(std::process::Command::new(program).args(line.split(' ')).current_dir(team.folder())).exits(0)
    };
    installer("npm", &format!("install --prefix . --ignore-scripts --no-audit @modelcontextprotocol/sdk@1 {SERVER}"));
    for major in [1, 2] {
        installer("uv", &format!("venv sdk{major}"));
        installer("uv", &format!("pip install --python sdk{major} --only-binary :all: mcp=={major}.*"));
    }
    team.write("client.mjs", fixture_text("sdk_client.mjs"));
    let arguments = json!({"path": team.write("note.txt", "milk")}).to_string();
    let server = ["node_modules/.bin/mcp-server-filesystem", "."];
    team.configure(json!({"files": {"command": server[0], "args": [server[1]]}}));
    team.trusting("lock").exits(0);

    let proxy = [env!("CARGO_BIN_EXE_driftless"), "proxy", "files", "--config", ".mcp.json", "--enforce", "--record"];
    let in_python = fixture_path("sdk_client.py").display().to_string();
    let pythons = [1, 2].map(|major| format!("{}/sdk{major}/bin/python", team.folder()));
    for (program, script) in [("node", "client.mjs"), (&pythons[0], &in_python), (&pythons[1], &in_python)] {
        let [direct, proxied] = [&server[..], &proxy].map(|command| {
            Ran::of(team.command_of(program, &[script, "read_text_file", &arguments]).args(command)).exits(0).json()
        });
        assert!(proxied == direct && proxied["text"] == "milk", "{program}: {proxied}");
    }
    team.trusting("check --usage").exits(0).says("none of your 3 recorded calls");
}
