//! `completions` and `man`: both are made from the command line's own definition.

use std::path::PathBuf;

use anyhow::Context;
use clap::Command;
use clap_complete::Shell;

use crate::output::print;
use crate::status::Status;

#[derive(clap::Args)]
pub struct CompletionArguments {
    shell: Shell,
}

pub fn completions(mut command: Command, arguments: &CompletionArguments) -> anyhow::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "driftless", &mut script);
    print(&String::from_utf8(script)?)?;
    Ok(Status::Fine)
}

#[derive(clap::Args)]
pub struct ManArguments {
    /// Where to write them, such as ~/.local/share/man/man1
    folder: PathBuf,
}

pub fn man(command: Command, ManArguments { folder }: &ManArguments) -> anyhow::Result<Status> {
    let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
    written.with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(Status::Fine)
}
