//! A long answer that repeats its parts. Each is held once, and the whole is streamed.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, stream};
use tokio::sync::OwnedSemaphorePermit;

use super::layers::weak_etag;
use crate::app::App;
use crate::problem::Result;

/// Other requests get their turn after some of these, however fast the client reads.
const CHUNK_BYTES: usize = 8 << 10;
/// A longer answer takes as long to compress as an export, and counts as one.
const LONG_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct RepeatingText {
    distinct: Vec<u8>,
    /// Of `distinct`, in the order in which they are sent.
    parts: Vec<Range<usize>>,
    /// By the address of the value.
    repeated: HashMap<usize, Range<usize>>,
}

impl RepeatingText {
    pub fn push(&mut self, text: &[u8]) {
        let part = self.keep(text);
        self.push_kept(part);
    }

    pub fn push_kept(&mut self, part: Range<usize>) {
        match self.parts.last_mut() {
            Some(last) if last.end == part.start => last.end = part.end,
            _ => self.parts.push(part),
        }
    }

    /// `text` is called once for each shared value. All of them must have been made before the first is kept.
    pub fn keep_once<T, E>(
        &mut self,
        value: &Arc<T>,
        text: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Range<usize>, E> {
        let address = Arc::as_ptr(value).addr();
        if !self.repeated.contains_key(&address) {
            let part = self.keep(&text()?);
            self.repeated.insert(address, part);
        }
        Ok(self.repeated[&address].clone())
    }

    fn keep(&mut self, text: &[u8]) -> Range<usize> {
        self.distinct.extend_from_slice(text);
        self.distinct.len() - text.len()..self.distinct.len()
    }

    /// Refused when other clients have too much left to read.
    pub fn into_response(self, app: &App) -> Result<Response> {
        let is_long = self.parts.iter().map(Range::len).sum::<usize>() > LONG_BYTES;
        let place = is_long.then(|| app.admission.admit_export()).transpose()?;
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.distinct).update(format!("{:?}", self.parts).as_bytes());
        let chunks = chunks(app.unread.admit(self.distinct.into())?, self.parts, place);
        let body = Body::from_stream(chunks.map(Ok::<_, Infallible>));
        Ok(([(header::ETAG, weak_etag(hasher.finalize()))], body).into_response())
    }

    pub fn into_stream(self, room: Option<OwnedSemaphorePermit>) -> impl Stream<Item = Bytes> {
        chunks(self.distinct.into(), self.parts, room)
    }
}

/// The permit is held until the last is taken.
fn chunks(
    distinct: Bytes,
    parts: Vec<Range<usize>>,
    permit: Option<OwnedSemaphorePermit>,
) -> impl Stream<Item = Bytes> {
    let split = |part: Range<usize>| {
        part.clone().step_by(CHUNK_BYTES).map(move |start| start..part.end.min(start + CHUNK_BYTES))
    };
    let slices = parts.into_iter().flat_map(split).map(move |chunk| {
        let _held_by_the_stream = &permit;
        distinct.slice(chunk)
    });
    stream::iter(slices).then(async |slice| {
        tokio::task::coop::consume_budget().await;
        slice
    })
}
