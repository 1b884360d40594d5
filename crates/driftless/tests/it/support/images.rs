//! A real image registry on loopback, and the images that the tests push to it.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::EntryType;
use tempfile::TempDir;

use super::{Background, Ran, eventually, fixture_text};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const NATIVE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

/// Each entry is a file's name, `NAME -> TARGET` for a symbolic link, or `NAME => TARGET` for a hard one.
pub fn layer(entries: &[&str]) -> Vec<u8> {
    layer_of(entries.iter().map(|entry| ((*entry).to_owned(), Vec::new())))
}

/// Names are written as given, `..` and all.
pub fn layer_of(entries: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (entry, bytes) in entries {
        let links = [(" -> ", EntryType::Symlink), (" => ", EntryType::Link)];
        let link = links.into_iter().find_map(|(arrow, kind)| Some((entry.split_once(arrow)?, kind)));
        let ((name, target), kind) = link.unwrap_or(((&entry, ""), EntryType::Regular));
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(kind);
        header.set_mode(0o700);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        archive.append(&header, &*bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// This computer's shell with its libraries, and the fixture server.
pub static SHELL: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let libraries = Ran::of(Command::new("ldd").arg("/bin/sh")).stdout;
    let paths = libraries.split_whitespace().filter(|word| word.starts_with('/')).chain(["/bin/sh"]);
    let files = paths.map(|path| (path[1..].to_owned(), std::fs::read(path).unwrap()));
    layer_of(files.chain([("server.sh".into(), fixture_text("server.sh").into_bytes())]))
});

pub struct Images {
    pub address: String,
    _process: Background,
    folder: TempDir,
}

impl Images {
    pub fn start() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let folder = tempfile::tempdir().unwrap();
        let storage = json!({"filesystem": {"rootdirectory": folder.path()}});
        let settings = folder.path().join("config.yml");
        std::fs::write(&settings, json!({"version": "0.1", "storage": storage, "http": {"addr": address}}).to_string())
            .unwrap();
        let mut command = Command::new("docker-registry");
        let process = command.arg("serve").arg(settings).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let process = Background(process.expect("docker-registry is installed; `make test` does that"));
        eventually("the image registry listens", || TcpStream::connect(&address).is_ok());
        Self { address, _process: process, folder }
    }

    /// Of the one repository, `team/notes`.
    pub fn name(&self) -> String {
        format!("{}/team/notes", self.address)
    }

    /// `suffix` is empty, `:TAG` or `@DIGEST`.
    pub fn target(&self, suffix: &str) -> String {
        format!("oci:{}{suffix}", self.name())
    }

    /// The fixture server with these tools. Returns the digest.
    pub fn push_server(&self, tag: &str, tools: &str) -> String {
        let config = json!({"Entrypoint": ["sh", "/server.sh"], "Cmd": tools.split(' ').collect::<Vec<_>>(), "WorkingDir": "/tmp/work"});
        self.push(tag, NATIVE, config, &[&SHELL])["digest"].as_str().unwrap().into()
    }

    /// Returns the entry for an index.
    pub fn push(&self, tag: &str, architecture: &str, config: Value, layers: &[&[u8]]) -> Value {
        let platform =
            json!({"os": if architecture == "wasm" { "wasip1" } else { "linux" }, "architecture": architecture});
        let config = json!({"os": platform["os"], "architecture": architecture, "config": config});
        let config = self.blob("application/vnd.oci.image.config.v1+json", config.to_string().as_bytes());
        let layers: Value =
            layers.iter().map(|layer| self.blob("application/vnd.oci.image.layer.v1.tar", layer)).collect();
        let mut entry = self.manifest(tag, MANIFEST, json!({"config": config, "layers": layers}));
        entry["platform"] = platform;
        entry
    }

    #[cfg(feature = "wasm")]
    pub fn push_module(&self, tag: &str, module: &[u8]) {
        let config = self.blob("application/vnd.wasm.config.v0+json", br#"{"os":"wasip2","architecture":"wasm"}"#);
        self.manifest(tag, MANIFEST, json!({"config": config, "layers": [self.blob("application/wasm", module)]}));
    }

    pub fn push_index(&self, tag: &str, entries: &[Value]) -> Value {
        self.manifest(tag, "application/vnd.oci.image.index.v1+json", json!({"manifests": entries}))
    }

    /// Changes a blob behind the registry's back.
    pub fn corrupt(&self, blob: &[u8]) {
        let hex = format!("{:x}", Sha256::digest(blob));
        let path = self.folder.path().join(format!("docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]));
        assert!(path.exists());
        std::fs::write(path, vec![0; blob.len()]).unwrap();
    }

    fn manifest(&self, tag: &str, kind: &str, mut manifest: Value) -> Value {
        (manifest["schemaVersion"], manifest["mediaType"]) = (2.into(), kind.into());
        let (url, body) = (format!("http://{}/v2/team/notes/manifests/{tag}", self.address), manifest.to_string());
        send(|client| client.put(url).header("content-type", kind).body(body.clone()));
        descriptor(kind, body.as_bytes())
    }

    fn blob(&self, kind: &str, bytes: &[u8]) -> Value {
        let descriptor = descriptor(kind, bytes);
        let upload = send(|client| client.post(format!("http://{}/v2/team/notes/blobs/uploads/", self.address)));
        let url = format!("{}&digest={}", upload["location"].to_str().unwrap(), descriptor["digest"].as_str().unwrap());
        send(|client| client.put(url).body(bytes.to_vec()));
        descriptor
    }
}

fn descriptor(kind: &str, bytes: &[u8]) -> Value {
    json!({"mediaType": kind, "digest": format!("sha256:{:x}", Sha256::digest(bytes)), "size": bytes.len()})
}

fn send(request: impl FnOnce(reqwest::Client) -> reqwest::RequestBuilder) -> reqwest::header::HeaderMap {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let response =
            request(reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()).send().await.unwrap();
        assert!(response.status().is_success(), "{}", response.text().await.unwrap());
        response.headers().clone()
    })
}
