//! The clients that driftless knows. What is particular to each is in `conventions/`.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Gemini,
    VsCode,
    Windsurf,
}

impl Client {
    pub(crate) const ALL: [Self; 7] =
        [Self::ClaudeCode, Self::ClaudeDesktop, Self::Codex, Self::Cursor, Self::Gemini, Self::VsCode, Self::Windsurf];

    /// Its name in the lock.
    pub fn id(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::ClaudeDesktop => "claude-desktop",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Gemini => "gemini-cli",
            Self::VsCode => "vscode",
            Self::Windsurf => "windsurf",
        }
    }
}
