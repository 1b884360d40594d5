//! Why a watcher could not do a piece of its work.

use driftless_clients::FileError;
use driftless_gate::GateError;
use driftless_net::NetError;
use driftless_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum WatchError {
    #[error(transparent)]
    Gate(#[from] GateError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Net(#[from] NetError),
    #[error("cannot write the output: {0}")]
    Output(std::io::Error),
    #[error("{0}")]
    Input(String),
}

impl From<serde_json::Error> for WatchError {
    fn from(error: serde_json::Error) -> Self {
        Self::Store(error.into())
    }
}

impl WatchError {
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Gate(error) => error.is_bad_input(),
            Self::Store(StoreError::Query(_)) => false,
            _ => true,
        }
    }
}
