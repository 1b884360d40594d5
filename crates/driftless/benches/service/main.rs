//! The service over months, and under strain.
//!
//! Usage: cargo bench -p driftless --bench service -- replay [LISTINGS]
//!        cargo bench -p driftless --bench service -- strain

mod replay;
mod replayed_registry;
mod strain;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/it/support/mod.rs"]
mod support;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let number = |place: usize, default| arguments.get(place).map_or(default, |word| word.parse().unwrap());
    match arguments.first().map(String::as_str) {
        Some("replay") => replay::run(number(1, 50_000)),
        Some("strain") => strain::run(),
        _ => eprintln!("name a benchmark: replay or strain"),
    }
}

fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) * percent / 100).copied().unwrap_or(f64::NAN)
}
