//! Reads bodies up to a cap. Going past it is an error, so a cut body can never pass as a whole one.

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use reqwest::Response;

use crate::NetError;

/// The cap counts bytes after decompression.
pub fn capped_stream(response: Response, limit: usize) -> impl Stream<Item = Result<Bytes, NetError>> + Send + 'static {
    let mut total = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk?;
        total += chunk.len();
        if total > limit { Err(NetError::TooLarge(limit)) } else { Ok(chunk) }
    })
}

pub async fn read_capped(response: Response, limit: usize) -> Result<Vec<u8>, NetError> {
    capped_stream(response, limit)
        .try_fold(Vec::new(), |mut body, chunk| async move {
            body.extend_from_slice(&chunk);
            Ok(body)
        })
        .await
}
