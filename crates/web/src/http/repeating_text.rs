//! A long answer that repeats its parts. Each is held once, and the whole is streamed.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::Range;

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use driftless_contract::Hash;
use futures::{Stream, StreamExt, stream};

use super::layers::weak_etag;
use crate::problem::{Problem, Result};
use crate::unread::Unread;

/// Other requests get their turn after some of these, however fast the client reads.
const CHUNK_BYTES: usize = 8 << 10;

#[derive(Default)]
pub struct RepeatingText {
    distinct: Vec<u8>,
    /// Of `distinct`, in the order in which they are sent.
    parts: Vec<Range<usize>>,
    repeated: HashMap<Hash, Range<usize>>,
}

impl RepeatingText {
    pub fn push(&mut self, text: &[u8]) -> Range<usize> {
        let part = self.distinct.len()..self.distinct.len() + text.len();
        self.distinct.extend_from_slice(text);
        match self.parts.last_mut() {
            Some(last) if last.end == part.start => last.end = part.end,
            _ => self.parts.push(part.clone()),
        }
        part
    }

    /// `text` is called once for each hash.
    pub fn push_repeated<E>(&mut self, hash: &Hash, text: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<(), E> {
        if let Some(part) = self.repeated.get(hash) {
            self.parts.push(part.clone());
        } else {
            let part = self.push(&text()?);
            self.repeated.insert(hash.clone(), part);
        }
        Ok(())
    }

    /// Refused when other clients have too much left to read.
    pub fn into_response(self, unread: &Unread) -> Result<Response> {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.distinct).update(format!("{:?}", self.parts).as_bytes());
        let body = Body::from_stream(chunks(unread.admit(self.distinct.into())?, self.parts).map(Ok::<_, Infallible>));
        Ok(([(header::ETAG, weak_etag(hasher.finalize()))], body).into_response())
    }

    /// For a part of an answer that has begun, and can no longer be refused.
    pub async fn into_stream(self, unread: &Unread) -> Result<impl Stream<Item = Bytes> + use<>, Problem> {
        Ok(chunks(unread.wait_for_room(self.distinct.into()).await?, self.parts))
    }
}

fn chunks(distinct: Bytes, parts: Vec<Range<usize>>) -> impl Stream<Item = Bytes> {
    let split = |part: Range<usize>| {
        part.clone().step_by(CHUNK_BYTES).map(move |start| start..part.end.min(start + CHUNK_BYTES))
    };
    let slices = parts.into_iter().flat_map(split).map(move |chunk| distinct.slice(chunk));
    stream::iter(slices).then(async |slice| {
        tokio::task::coop::consume_budget().await;
        slice
    })
}
