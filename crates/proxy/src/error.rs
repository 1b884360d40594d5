//! Why the proxy ended before its client did.

use driftless_gate::GateError;

#[derive(Debug, thiserror::Error)]
pub enum ProxyError {
    #[error(transparent)]
    Gate(#[from] GateError),
    #[error("{0}")]
    Input(String),
    /// The server, or the way to it, has gone.
    #[error("{0}")]
    Ended(String),
}

impl ProxyError {
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Gate(error) => error.is_bad_input(),
            Self::Input(_) => true,
            Self::Ended(_) => false,
        }
    }
}
