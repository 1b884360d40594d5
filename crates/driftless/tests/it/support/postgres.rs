//! A real Postgres of the test's own.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const NOBODY: u32 = 65534;

pub struct Postgres {
    folder: TempDir,
    port: u16,
}

/// Debian keeps the server's programs off `PATH`.
fn program(name: &str) -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let installed = versions.map(|version| version.path().join("bin").join(name)).filter(|path| path.exists());
    installed.max().unwrap_or_else(|| name.into())
}

impl Postgres {
    pub fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let postgres = Self { folder: tempfile::tempdir().unwrap(), port };
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(postgres.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        postgres
            .run("initdb", &["--auth=trust", "--username=driftless", "--encoding=UTF8", "--no-locale", "--no-sync"]);
        postgres.control("start");
        postgres
    }

    pub fn url(&self) -> String {
        format!("postgres://driftless@127.0.0.1:{}/postgres", self.port)
    }

    /// Stops it as a crash would, and starts it again.
    pub fn crash_and_restart(&self) {
        self.control("restart");
    }

    pub fn execute(&self, sql: &str) -> String {
        self.run("psql", &["--no-psqlrc", "--tuples-only", "--command", sql, &self.url()])
    }

    fn control(&self, action: &str) {
        let options = format!("-p {} -k '' -h 127.0.0.1", self.port);
        self.run("pg_ctl", &[action, "--wait", "--mode=immediate", "--log=log", "--options", &options]);
    }

    fn command(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program(name));
        command.args(arguments).env("PGDATA", self.folder.path().join("data")).current_dir(self.folder.path());
        // Postgres refuses to run as root.
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn run(&self, name: &str, arguments: &[&str]) -> String {
        let output = self.command(name, arguments).output().expect("Postgres is installed; `make test` does that");
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl", &["stop", "--mode=immediate"]).output();
    }
}
