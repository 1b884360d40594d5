//! Why a request got no usable answer.

use std::error::Error;
use std::net::IpAddr;

/// No variant holds a URL, since one may carry a secret.
#[derive(Debug, Clone, thiserror::Error)]
pub enum NetError {
    #[error("{0} is not a public address; pass --allow-net with its network to admit it")]
    Refused(IpAddr),
    #[error("the operator has blocked this host")]
    Blocked,
    #[error("the host asked for a pause")]
    Paused,
    #[error("no answer in time")]
    TimedOut,
    #[error("the answer is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("{0}")]
    Redirect(&'static str),
    #[error("{0}")]
    Failed(String),
}

impl From<reqwest::Error> for NetError {
    fn from(error: reqwest::Error) -> Self {
        let is_read_timeout = error.is_timeout() && !error.is_connect();
        let error = error.without_url();
        let mut cause: &(dyn Error + 'static) = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        match cause.downcast_ref::<Self>() {
            Some(ours) => ours.clone(),
            None if is_read_timeout => Self::TimedOut,
            None => Self::Failed(cause.to_string()),
        }
    }
}
