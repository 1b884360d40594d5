//! A release that is ready to run, and what its files say about how to start it.

use std::path::{Path, PathBuf};

use driftless_contract::Dependencies;
use driftless_sandbox::{Job, Limits, Mount};
use serde_json::Value;

use crate::image::Start;
use crate::tree::{TREE_INSIDE, Tree};
use crate::{Depth, InstallError, Language, Program, Runtime};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Executable {
    pub name: String,
    /// As seen inside the sandbox.
    pub command: Vec<String>,
}

/// Read before any package code has run.
#[derive(Debug, Default)]
pub struct Contents {
    pub dependencies: Dependencies,
    pub executables: Vec<Executable>,
    pub readme: String,
    pub server_json: Option<Value>,
    /// The packages that have install scripts, the top-level one last.
    pub scripted: Vec<String>,
}

/// What a release runs on.
#[derive(Debug)]
pub(crate) enum Ground {
    Runtime(Runtime),
    /// Nothing of the host: the tree is the whole root.
    Image(Start),
}

/// Its files are removed when it is dropped.
#[derive(Debug)]
pub struct Installed {
    pub contents: Contents,
    pub notes: Vec<String>,
    /// The packages whose install scripts failed.
    pub failed_scripts: Vec<String>,
    pub depth: Depth,
    /// Whether a thorough install could start where this one does not.
    pub can_go_deeper: bool,
    pub(crate) ground: Ground,
    pub(crate) tree: Tree,
}

impl Installed {
    /// Whether this is what npx or uvx would have installed. A break is never recorded from any other install.
    pub fn is_as_users_get(&self) -> bool {
        !self.can_go_deeper || matches!(self.ground, Ground::Runtime(Runtime { language: Language::Python, .. }))
    }

    /// What an image passes to its entry point when it is given no argument.
    pub fn default_arguments(&self) -> &[String] {
        match &self.ground {
            Ground::Image(start) => &start.default_arguments,
            Ground::Runtime(_) => &[],
        }
    }

    /// The file on the host, if this program is WebAssembly.
    pub fn module(&self, program: &str) -> Option<PathBuf> {
        self.tree.module(Path::new(program).strip_prefix(TREE_INSIDE).ok()?)
    }

    /// Runs a command offline, with the release read-only.
    pub fn job(&self, command: Vec<String>, limits: Limits) -> Result<Job, InstallError> {
        let needs_bun = command.first().is_some_and(|program| program == Program::Bun.name());
        let mut job = Job::new(command, limits);
        let runtime = match &self.ground {
            Ground::Runtime(runtime) => runtime,
            Ground::Image(Start { env, folder, .. }) => {
                return Ok(Job {
                    root: Some(self.tree.folder.clone()),
                    env: env.clone(),
                    folder: folder.clone(),
                    ..job
                });
            }
        };
        job.mounts.push(Mount::read_only(&self.tree.folder, TREE_INSIDE));
        job.folder = "/tmp/work".into();
        match runtime.language {
            Language::Node => job.path.push(format!("{TREE_INSIDE}/node_modules/.bin").into()),
            Language::Python => {
                job.path.push(format!("{TREE_INSIDE}/bin").into());
                job.set(&[("PYTHONUNBUFFERED", "1")]);
            }
        }
        runtime.lend_to(&mut job);
        if needs_bun {
            Program::Bun.lend_to(&mut job)?;
        }
        Ok(job)
    }
}
