//! A long answer that repeats its parts. Each is held once, and the whole is streamed.

use std::convert::Infallible;
use std::ops::Range;

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, stream};

use super::layers::weak_etag;
use crate::app::App;
use crate::problem::Result;

/// Other requests get their turn after some of these, however fast the client reads.
const CHUNK_BYTES: usize = 8 << 10;
/// A longer answer takes as long to compress as an export, and counts as one.
const LONG_BYTES: usize = 32 << 20;

/// Some of the kept text.
pub type Piece = Range<usize>;

/// Pieces that are sent one after another, as often as need be.
#[derive(Clone, Copy)]
pub struct Sequence {
    first_piece: usize,
    end: usize,
    bytes: usize,
}

#[derive(Default)]
pub struct RepeatingText {
    kept: Vec<u8>,
    pieces: Vec<Piece>,
    /// In the order in which they are sent.
    sequences: Vec<Sequence>,
}

impl RepeatingText {
    pub fn keep(&mut self, text: &[u8]) -> Piece {
        self.kept.extend_from_slice(text);
        self.kept.len() - text.len()..self.kept.len()
    }

    pub fn sequence(&mut self, pieces: impl IntoIterator<Item = Piece>) -> Sequence {
        let first_piece = self.pieces.len();
        for piece in pieces {
            match self.pieces[first_piece..].last_mut() {
                Some(last) if last.end == piece.start => last.end = piece.end,
                _ => self.pieces.push(piece),
            }
        }
        Sequence { first_piece, end: self.pieces.len(), bytes: self.pieces[first_piece..].iter().map(Piece::len).sum() }
    }

    pub fn push_sequence(&mut self, sequence: Sequence) {
        self.sequences.push(sequence);
    }

    pub fn push(&mut self, text: &[u8]) {
        let piece = self.keep(text);
        let sequence = self.sequence([piece]);
        self.push_sequence(sequence);
    }

    pub fn held_bytes(&self) -> usize {
        self.kept.len() + size_of_val(&*self.pieces) + size_of_val(&*self.sequences)
    }

    /// Refused when other clients have too much left to read.
    pub fn into_response(self, app: &App) -> Result<Response> {
        let is_long = self.sequences.iter().map(|sequence| sequence.bytes).sum::<usize>() > LONG_BYTES;
        let place = is_long.then(|| app.admission.admit_export()).transpose()?;
        let room = app.unread.room_for(self.held_bytes())?;
        let etag = weak_etag(self.hash());
        let body = Body::from_stream(self.into_stream((place, room)).map(Ok::<_, Infallible>));
        Ok(([(header::ETAG, etag)], body).into_response())
    }

    fn hash(&self) -> blake3::Hash {
        let of_pieces = self.pieces.iter().flat_map(|piece| [piece.start, piece.end]);
        let of_sequences = self.sequences.iter().flat_map(|sequence| [sequence.first_piece, sequence.end]);
        let order: Vec<u8> = of_pieces.chain(of_sequences).flat_map(usize::to_le_bytes).collect();
        blake3::Hasher::new().update(&self.kept).update(&order).finalize()
    }

    /// The permits are held until the last chunk is taken.
    pub fn into_stream(self, permits: impl Sized) -> impl Stream<Item = Bytes> {
        let Self { kept, pieces, sequences } = self;
        let kept = Bytes::from(kept);
        let in_order = sequences.into_iter().flat_map(|sequence| sequence.first_piece..sequence.end);
        let chunks = in_order.flat_map(move |position| split(pieces[position].clone())).map(move |chunk| {
            let _held_by_the_stream = &permits;
            kept.slice(chunk)
        });
        stream::iter(chunks).then(async |chunk| {
            tokio::task::coop::consume_budget().await;
            chunk
        })
    }
}

fn split(piece: Piece) -> impl Iterator<Item = Piece> {
    piece.clone().step_by(CHUNK_BYTES).map(move |start| start..piece.end.min(start + CHUNK_BYTES))
}
