//! From a tag or a digest to the layers that this machine can run.

use oci_spec::image::{Arch, Config, Descriptor, Os};
use serde::{Deserialize, de::DeserializeOwned};

use crate::SourceError;
use crate::oci_repository::{MAX_DOCUMENT_BYTES, Repository};

const MAX_NESTED_INDEXES: usize = 3;
const MAX_LAYERS: usize = 256;

#[derive(Debug)]
pub struct Image {
    /// That of the index, if there is one: it is what the tag points at.
    pub digest: String,
    pub config: Config,
    pub layers: Vec<Descriptor>,
}

#[derive(Deserialize)]
struct IndexOrManifest {
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

/// The configuration of an artefact may be empty.
#[derive(Deserialize)]
struct Configuration {
    os: Option<Os>,
    architecture: Option<Arch>,
    config: Option<Config>,
}

fn is_native(os: &Os, architecture: &Arch) -> bool {
    *os == Os::Linux && *architecture == Arch::default()
}

/// Native code first, then WebAssembly, then an entry that names no platform.
fn best_entry(entries: &[Descriptor]) -> Option<&Descriptor> {
    let rank = |entry: &Descriptor| match entry.platform() {
        Some(platform) if is_native(platform.os(), platform.architecture()) => Some(0),
        Some(platform) => (*platform.architecture() == Arch::Wasm).then_some(1),
        None => Some(2),
    };
    entries.iter().filter(|entry| rank(entry).is_some()).min_by_key(|entry| rank(entry))
}

impl Repository {
    pub async fn image(&self, reference: &str) -> Result<Image, SourceError> {
        let wrong_platform = || self.unusable(format!("it is not built for linux/{} or for WASI", Arch::default()));
        let (digest, body) = self.manifest(reference).await?;
        let mut found: IndexOrManifest = self.parse(&body)?;
        for _ in 0..MAX_NESTED_INDEXES {
            let Some(entries) = &found.manifests else { break };
            let entry = best_entry(entries).ok_or_else(wrong_platform)?.digest().to_string();
            let (_, body) = self.manifest(&entry).await?;
            found = self.parse(&body)?;
        }
        let Some((config, layers)) = found.config.zip(found.layers) else {
            return Err(self.unusable("its manifest describes no image"));
        };
        if config.size() > MAX_DOCUMENT_BYTES as u64 || layers.len() > MAX_LAYERS {
            return Err(self.unusable(format!("it has over {MAX_LAYERS} layers, or a configuration over 4 MiB")));
        }
        let mut body = Vec::new();
        self.copy_blob(&config, &mut body).await.map_err(|error| self.unusable(error))??;
        let Configuration { os, architecture, config } = self.parse(if body.is_empty() { b"{}" } else { &body })?;
        match os.zip(architecture) {
            Some((os, architecture)) if !is_native(&os, &architecture) && architecture != Arch::Wasm => {
                Err(wrong_platform())
            }
            _ => Ok(Image { digest, config: config.unwrap_or_default(), layers }),
        }
    }

    fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T, SourceError> {
        serde_json::from_slice(body).map_err(|error| self.unusable(error))
    }
}
