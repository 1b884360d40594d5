//! `score`: a score from its evidence alone.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use driftless_contract::text::{printable, shortened};
use driftless_contract::{MAX_FILE_BYTES, read_json};
use driftless_report::score_text;
use driftless_score::{Evidence, score};
use jiff::civil::Date;

use crate::input::read_start_of_file;
use crate::options::{self, DetailOption, Global};
use crate::output::{print, print_json};
use crate::status::Status;

/// The largest list that a capture accepts, twice a day for a year.
const MAX_EVIDENCE_BYTES: u64 = 48 << 30;

#[derive(clap::Args)]
pub struct Arguments {
    /// The output of /api/v1/evidence or of `driftless evidence`; - for standard input
    evidence: PathBuf,
    /// Score the 30 days that end with this date [default: today, in UTC]
    #[arg(long, value_name = "DATE", value_parser = options::date)]
    as_of: Option<Date>,
    #[command(flatten)]
    detail: DetailOption,
}

pub fn run(global: &Global, arguments: &Arguments) -> anyhow::Result<Status> {
    let is_json = global.wants_json()?;
    let evidence = read_evidence(&arguments.evidence)?;
    let score = score(&evidence, arguments.as_of.unwrap_or(global.clock().today()));
    match is_json {
        true => print_json(&score)?,
        false => print(&score_text(&score, arguments.detail.detail()))?,
    }
    Ok(score.status.into())
}

fn read_evidence(path: &Path) -> anyhow::Result<Evidence> {
    let name = path.display();
    let (start, rest) = read_start_of_file(path)?;
    if start.len() > MAX_FILE_BYTES {
        let whole = BufReader::new(start.chain(rest).take(MAX_EVIDENCE_BYTES));
        return Evidence::from_reader(whole).with_context(|| {
            let (limit, most) = (MAX_FILE_BYTES >> 20, MAX_EVIDENCE_BYTES >> 30);
            format!("{name} is larger than the limit of {limit} MiB, and is not plain evidence of up to {most} GiB")
        });
    }
    let json = read_json(&start).with_context(|| format!("cannot use {name}"))?;
    if let (true, Some(detail)) = (json["status"].is_u64(), json["detail"].as_str()) {
        bail!("{name} holds an error of the API in place of evidence: {}", shortened(&printable(detail), 400));
    }
    serde_json::from_value(json).with_context(|| format!("{name} is not evidence, as /api/v1/evidence gives it"))
}
