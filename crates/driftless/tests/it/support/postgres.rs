//! Real Postgres databases. Tests share one server, since a server takes seconds to make and a database does not.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use driftless_store::Store;

const NOBODY: u32 = 65534;
const TEMPLATE: &str = "migrated";

/// It stops the server when its input ends. So a static server, which is never dropped, ends with the tests.
const SERVER_SCRIPT: &str = r#"
trap 'pg_ctl stop --mode=immediate >/dev/null; rm -rf "$PWD"' EXIT
trap 'exit' INT TERM
initdb --auth=trust --username=driftless --encoding=UTF8 --no-locale --no-sync >/dev/null &&
    pg_ctl start --wait --log=log --options "$1" >/dev/null && echo ready && cat
"#;

static SHARED_SERVER: LazyLock<Arc<Server>> =
    LazyLock::new(|| Arc::new(Server::start("-c fsync=off -c max_connections=400")));

/// A database of the test's own.
pub struct Postgres {
    server: Arc<Server>,
    name: String,
}

impl Postgres {
    pub fn empty() -> Self {
        Self::copy_of("template0")
    }

    /// It has our tables, and no rows.
    pub fn migrated() -> Self {
        static TEMPLATE_NAME: LazyLock<&str> = LazyLock::new(|| {
            SHARED_SERVER.execute("postgres", &format!("CREATE DATABASE {TEMPLATE}"));
            let location = SHARED_SERVER.url(TEMPLATE).parse().unwrap();
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async { Store::open(&location).await.unwrap().close().await });
            TEMPLATE
        });
        Self::copy_of(*TEMPLATE_NAME)
    }

    /// An empty database on a server that nothing else uses, with the usual settings.
    pub fn on_its_own_server() -> Self {
        Self { server: Arc::new(Server::start("")), name: "postgres".into() }
    }

    fn copy_of(template: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        SHARED_SERVER.execute("postgres", &format!("CREATE DATABASE {name} TEMPLATE {template}"));
        Self { server: SHARED_SERVER.clone(), name }
    }

    pub fn url(&self) -> String {
        self.server.url(&self.name)
    }

    pub fn execute(&self, sql: &str) -> String {
        self.server.execute(&self.name, sql)
    }

    /// Stops the server as a crash would, and starts it again.
    pub fn crash_and_restart(&self) {
        assert_eq!(Arc::strong_count(&self.server), 1, "other tests use this server");
        self.server.run("pg_ctl", &["restart", "--wait", "--mode=immediate", "--log=log"]);
    }
}

struct Server {
    folder: PathBuf,
    port: u16,
    script: Child,
}

impl Server {
    fn start(settings: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let folder = tempfile::tempdir().unwrap().keep();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let options = format!("-p {port} -k '' -h 127.0.0.1 {settings}");
        let mut shell = command_in(&folder, "sh");
        shell.args(["-c", SERVER_SCRIPT, "sh", &options]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut script = shell.spawn().unwrap();
        let first_line = BufReader::new(script.stdout.as_mut().unwrap()).lines().next().and_then(Result::ok);
        assert_eq!(first_line.as_deref(), Some("ready"), "Postgres did not start; `make test` installs it");
        Self { folder, port, script }
    }

    fn url(&self, database: &str) -> String {
        format!("postgres://driftless@127.0.0.1:{}/{database}", self.port)
    }

    fn execute(&self, database: &str, sql: &str) -> String {
        self.run("psql", &["--no-psqlrc", "--tuples-only", "--command", sql, &self.url(database)])
    }

    fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = command_in(&self.folder, program).args(arguments).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes the script's input first.
        let _ = self.script.wait();
    }
}

fn command_in(folder: &std::path::Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("PATH", path_with_server_programs()).env("PGDATA", folder.join("data")).current_dir(folder);
    // Postgres refuses to run as root.
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

/// Debian keeps the server's programs off `PATH`.
fn path_with_server_programs() -> std::ffi::OsString {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let newest = versions.map(|version| version.path().join("bin")).filter(|bin| bin.join("initdb").exists()).max();
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths(newest.into_iter().chain(std::env::split_paths(&path))).unwrap()
}
