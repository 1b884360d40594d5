//! Standard Webhooks signatures.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

#[derive(Clone)]
pub struct SigningKey(Hmac<Sha256>);

#[derive(Debug, thiserror::Error)]
#[error("a webhook secret is `whsec_` and the base64 of 24 to 64 bytes, such as `openssl rand -base64 32` prints")]
pub struct BadSecret;

impl std::str::FromStr for SigningKey {
    type Err = BadSecret;

    fn from_str(secret: &str) -> Result<Self, BadSecret> {
        let secret = secret.trim();
        let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok();
        let key = key.filter(|key| (24..=64).contains(&key.len())).ok_or(BadSecret)?;
        Hmac::new_from_slice(&key).map(Self).map_err(|_| BadSecret)
    }
}

impl SigningKey {
    /// The value of the `webhook-signature` header.
    pub fn sign(&self, id: &str, timestamp: i64, body: &str) -> String {
        let mut mac = self.0.clone();
        mac.update(format!("{id}.{timestamp}.{body}").as_bytes());
        format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_is_the_decoded_secret() {
        let key: SigningKey = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYX".parse().unwrap();
        assert_eq!(key.sign("m1", 1_700_000_000, "{}"), "v1,0BJupjL/+fTqjYXrbI7F3XrYFH607T2CZMG5dAo7dbk=");
        assert!("whsec_AAEC".parse::<SigningKey>().is_err());
    }
}
