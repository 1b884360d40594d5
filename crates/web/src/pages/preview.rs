//! The picture that a chat or a feed shows with a link.

use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use driftless_contract::text::shortened;
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use super::Fields;
use crate::freshness::Card;
use crate::http::Call;
use crate::problem::{Problem, Result};
use crate::show::{Dated, Strip, Text};

type Colour = [u8; 3];

const WIDTH: usize = 800;
const HEIGHT: usize = 420;
const MARGIN: usize = 48;
const LETTER_WIDTH: usize = get_raster_width(FontWeight::Bold, RasterHeight::Size32);
const LETTERS_PER_LINE: usize = (WIDTH - 2 * MARGIN) / LETTER_WIDTH;
const BACKGROUND: Colour = [0x14, 0x15, 0x1b];
const TEXT: Colour = [0xec, 0xed, 0xf1];
const MUTED: Colour = [0xa0, 0xa4, 0xb3];
const ACCENT: Colour = [0xa9, 0xb1, 0xff];

/// By the CSS class of a status or of a day.
fn colour_of(class: &str) -> Colour {
    match class {
        "stable" | "clean" => [0x5f, 0xd8, 0x96],
        "building" => [0x8a, 0xb8, 0xff],
        "edge" | "inconclusive" | "left-out" => [0xf2, 0xc2, 0x64],
        "no-evidence" => [0x45, 0x48, 0x57],
        _ => [0xff, 0x94, 0x97],
    }
}

struct Picture(Vec<Colour>);

impl Picture {
    fn write(&mut self, top: usize, colour: Colour, text: &str) {
        let raster = |letter| get_raster(letter, FontWeight::Bold, RasterHeight::Size32);
        let line = shortened(text, LETTERS_PER_LINE).replace('…', "~");
        for (place, glyph) in line.chars().filter_map(raster).take(LETTERS_PER_LINE).enumerate() {
            for (y, row) in glyph.rows().enumerate() {
                let start = (top + y) * WIDTH + MARGIN + place * LETTER_WIDTH;
                for (pixel, ink) in self.0[start..].iter_mut().zip(row) {
                    let mix = |at: usize| {
                        (u32::from(colour[at]) * u32::from(*ink) + u32::from(pixel[at]) * u32::from(255 - ink)) / 255
                    };
                    *pixel = std::array::from_fn(|at| mix(at) as u8);
                }
            }
        }
    }

    fn draw(&mut self, card: &Card) {
        let class = card.class();
        self.write(108, TEXT, card.summary.target.bare_name());
        self.write(156, colour_of(&class), &card.summary.headline.capitalised());
        self.write(196, colour_of(&class), &card.summary.impact_text.as_deref().unwrap_or_default().capitalised());
        self.write(346, MUTED, &format!("30 days to {}", card.freshness.checked_on.in_words()));
        let days = card.summary.classes();
        let pitch = (WIDTH - 2 * MARGIN) / days.len().max(1);
        for (number, day) in days.into_iter().enumerate() {
            let colour = colour_of(if day.starts_with("lost") { &class } else { day });
            for y in if day == "lost" || day == "no-evidence" { 300 } else { 266 }..330 {
                self.0[y * WIDTH + MARGIN + number * pitch..][..pitch - 5].fill(colour);
            }
        }
    }

    fn png(&self) -> Result<Vec<u8>, png::EncodingError> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, WIDTH as u32, HEIGHT as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        encoder.write_header()?.write_image_data(self.0.as_flattened())?;
        Ok(file)
    }
}

/// Without a scored target, it is the site's own.
pub async fn card(Call { app, .. }: Call, uri: Uri) -> Result<Response> {
    let card = match Fields::of_query(&uri).only_target() {
        Some(target) => app.card(&target).await.ok(),
        None => None,
    };
    let drawn = app.compute(0, async move {
        let mut picture = Picture(vec![BACKGROUND; WIDTH * HEIGHT]);
        picture.write(MARGIN, ACCENT, "driftless");
        match card {
            Some(card) => picture.draw(&card),
            None => picture.write(194, TEXT, "Will this MCP server break your agent?"),
        }
        picture.png().map_err(Problem::internal)
    });
    Ok(([(header::CONTENT_TYPE, "image/png"), (header::CACHE_CONTROL, "max-age=300")], drawn.await?).into_response())
}
