//! Reads what the user gives: a file, or a line that they type.

use std::io::Read;
use std::path::Path;

use anyhow::Context;
use driftless_contract::MAX_FILE_BYTES;

/// `-` is standard input. Reading stops just past the limit, which the parser then refuses by name.
pub fn read_file(path: &Path) -> anyhow::Result<Vec<u8>> {
    Ok(read_start_of_file(path)?.0)
}

/// As `read_file`, with a reader of whatever is past the limit.
pub fn read_start_of_file(path: &Path) -> anyhow::Result<(Vec<u8>, Box<dyn Read>)> {
    read_up_to_the_limit(path).with_context(|| format!("cannot read {}", path.display()))
}

fn read_up_to_the_limit(path: &Path) -> std::io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut source: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(std::io::stdin()),
        false => Box::new(std::fs::File::open(path)?),
    };
    let mut bytes = Vec::new();
    source.by_ref().take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes, source))
}

/// None at the end of the input. It reads on a thread of its own, so that a signal still ends the command.
pub async fn read_line() -> Option<String> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(std::io::stdin().lines().next()));
    receiver.await.ok()??.ok()
}
