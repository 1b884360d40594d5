//! What holds for every request, whatever it asks for.

mod call;
mod layers;
mod listen;
mod repeating_text;

pub use call::{Call, parameters};
pub use layers::{MAX_BODY_BYTES, guarded, open_to_all_origins};
pub use listen::listen;
pub use repeating_text::{Piece, RepeatingText, Sequence};
