//! Reads a file that the user names.

use std::io::Read;
use std::path::Path;

use anyhow::Context;
use driftless_contract::MAX_FILE_BYTES;

/// `-` is standard input. Reading stops just past the limit, which the parser then refuses by name.
pub fn read_file(path: &Path) -> anyhow::Result<Vec<u8>> {
    let read = || {
        let source: Box<dyn Read> =
            if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
        let mut bytes = Vec::new();
        source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
