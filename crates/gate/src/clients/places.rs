//! Where each client keeps its configuration.

use std::path::{Path, PathBuf};

use super::{Client, Scope};

#[derive(Debug, Clone)]
pub struct Places {
    /// The project's folder.
    pub folder: PathBuf,
    pub home: PathBuf,
    /// Where the platform's applications keep their settings.
    pub config: PathBuf,
    /// Where approvals and tokens are kept.
    pub data: PathBuf,
}

fn moved(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

impl Places {
    pub(super) fn claude_state(&self) -> PathBuf {
        moved("CLAUDE_CONFIG_DIR").unwrap_or(self.home.clone()).join(".claude.json")
    }

    pub(super) fn claude_folder(&self) -> PathBuf {
        moved("CLAUDE_CONFIG_DIR").unwrap_or(self.home.join(".claude"))
    }

    pub(super) fn gemini_folder(&self) -> PathBuf {
        moved("GEMINI_CLI_HOME").unwrap_or(self.home.clone()).join(".gemini")
    }

    /// Claude Code files a folder under the root of its repository.
    pub(super) fn claude_project_keys(&self) -> Vec<String> {
        let root = self.folder.ancestors().find(|folder| folder.join(".git").exists());
        [&*self.folder].into_iter().chain(root).map(|folder| folder.display().to_string()).collect()
    }

    /// Of two files of one client and scope, the earlier wins.
    pub(super) fn files(&self) -> Vec<(Client, Scope, PathBuf)> {
        let personal = [
            (Client::ClaudeCode, self.claude_state()),
            (Client::ClaudeDesktop, self.config.join("Claude/claude_desktop_config.json")),
            (Client::Codex, moved("CODEX_HOME").unwrap_or(self.home.join(".codex")).join("config.toml")),
            (Client::Cursor, self.home.join(".cursor/mcp.json")),
            (Client::Gemini, self.gemini_folder().join("settings.json")),
            (Client::VsCode, self.config.join("Code/User/mcp.json")),
            (Client::Windsurf, self.home.join(".codeium/windsurf/mcp_config.json")),
        ];
        let shared = [
            (Client::Codex, ".codex/config.toml"),
            (Client::Cursor, ".cursor/mcp.json"),
            (Client::Gemini, ".gemini/settings.json"),
            (Client::VsCode, ".vscode/mcp.json"),
        ];
        let upward = self.folder.ancestors().map(|folder| (Client::ClaudeCode, folder.join(".mcp.json")));
        let shared = upward.chain(shared.map(|(client, name)| (client, self.folder.join(name))));
        // In the home folder, a client's project file is its personal one.
        let shared =
            shared.filter(|file| !personal.contains(file)).map(|(client, path)| (client, Scope::Project, path));
        personal.iter().map(|(client, path)| (*client, Scope::User, path.clone())).chain(shared).collect()
    }

    pub fn shown(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.folder), path.strip_prefix(&self.home)) {
            (Ok(inside), _) => inside.display().to_string(),
            (_, Ok(inside)) => format!("~/{}", inside.display()),
            _ => path.display().to_string(),
        }
    }
}
