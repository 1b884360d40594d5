//! Reads every client's files, and works out which entry of a name each client uses.

use std::path::{Path, PathBuf};

use driftless_diff::{Finding, rules};
use serde_json::{Value, json};

use crate::document::{Document, ServerTable};
use crate::text_file::Syntax;
use crate::{Client, Entry, FileError, Places, Scope, TextFile, conventions, unknown_keys};

#[derive(Default)]
pub struct Configuration {
    /// By name, client and precedence. When files are named, only theirs.
    pub entries: Vec<Entry>,
    pub problems: Vec<Finding>,
    /// The clients of the named files.
    pub named_clients: Vec<Client>,
}

/// A place in which a client looks.
#[derive(Clone)]
struct ClientFile {
    client: Client,
    scope: Scope,
    path: PathBuf,
}

impl Configuration {
    /// Reads and nothing more: no variable is expanded and nothing runs.
    pub fn find(places: &Places, named: &[PathBuf]) -> Result<Self, FileError> {
        let mut found = Self::default();
        let documents = found.read_documents(places, named)?;
        for document in &documents {
            match entries_of(document, places) {
                Ok(entries) if entries.is_empty() => match unknown_keys::error_in(document, places) {
                    Some(error) if document.is_from_named_file => return Err(error),
                    Some(error) => found.note_unreadable(&error),
                    None => {}
                },
                Ok(entries) => found.entries.extend(entries),
                Err(error) if document.is_from_named_file || must_be_readable(document.client, document.scope) => {
                    return Err(error);
                }
                Err(error) => found.note_unreadable(&error),
            }
        }
        found.entries.sort_by_key(|entry| (entry.name.clone(), entry.client, entry.scope));
        for rivals in found.entries.chunk_by_mut(Entry::has_same_name_and_client) {
            apply_precedence(rivals);
        }
        found.entries.retain(|entry| named.is_empty() || entry.is_from_named_file);
        for entry in &mut found.entries {
            entry.disabled_by = what_turns_off(entry, &documents, places);
        }
        Ok(found)
    }

    /// Whether every entry is from a named file that a client would read in this project.
    pub fn is_only_named_project_files(&self, places: &Places) -> bool {
        let qualifies =
            |entry: &Entry| entry.is_from_named_file && !entry.is_personal() && is_project_file(&entry.file, places);
        !self.entries.is_empty() && self.entries.iter().all(qualifies)
    }

    fn note_unreadable(&mut self, error: &FileError) {
        self.problems.push(Finding::about_server(&rules::UNREADABLE_FILE, error.to_string()));
    }

    /// The named files come first. A client's other files are read too, since they may shadow or turn off an entry.
    fn read_documents(&mut self, places: &Places, named: &[PathBuf]) -> Result<Vec<Document>, FileError> {
        let usual = usual_files(places);
        let mut documents: Vec<Document> = Vec::new();
        let is_read = |documents: &[Document], path: &Path| documents.iter().any(|known| known.file.path == path);
        // A file in no usual place stands alone: no client ranks it against its own.
        let mut clients_to_read = if named.is_empty() { Client::ALL.to_vec() } else { Vec::new() };
        for path in named {
            let known = usual.iter().find(|usual| is_same_file(&usual.path, &places.folder.join(path)));
            clients_to_read.extend(known.map(|known| known.client));
            let document = read_named(path, known, places)?;
            self.named_clients.push(document.client);
            if !is_read(&documents, &document.file.path) {
                documents.push(document);
            }
        }
        for file in usual {
            if !clients_to_read.contains(&file.client) || is_read(&documents, &file.path) {
                continue;
            }
            match read_usual(&file) {
                Ok(document) => documents.extend(document),
                Err(error) if must_be_readable(file.client, file.scope) && named.is_empty() => return Err(error),
                Err(error) => self.note_unreadable(&error),
            }
        }
        Ok(documents)
    }
}

fn must_be_readable(client: Client, scope: Scope) -> bool {
    scope == Scope::Project && conventions::of(client).requires_a_readable_project_file()
}

/// Of two files of one client and scope, the earlier wins.
fn usual_files(places: &Places) -> Vec<ClientFile> {
    let personal_file = |client| conventions::of(client).personal_file(places);
    let mut files =
        Vec::from(Client::ALL.map(|client| ClientFile { client, scope: Scope::User, path: personal_file(client) }));
    for client in Client::ALL {
        let conventions = conventions::of(client);
        let Some(name) = conventions.project_file() else { continue };
        let levels = if conventions.reads_parent_folders() { usize::MAX } else { 1 };
        for folder in places.folder.ancestors().take(levels) {
            let path = folder.join(name);
            // In the home folder, a client's project file is its personal one.
            if path != personal_file(client) {
                files.push(ClientFile { client, scope: Scope::Project, path });
            }
        }
    }
    let jsonc_forms = files.iter().filter(|file| conventions::of(file.client).reads_jsonc_files());
    let jsonc_forms = jsonc_forms.map(|file| ClientFile { path: file.path.with_extension("jsonc"), ..file.clone() });
    jsonc_forms.chain(files.clone()).collect()
}

/// A file of another name may be the user's own, copied into a stranger's folder.
fn is_project_file(file: &Path, places: &Places) -> bool {
    let project_files = Client::ALL.into_iter().filter_map(|client| conventions::of(client).project_file());
    let names: Vec<&str> = project_files.filter_map(|path| path.split('/').next()).collect();
    let is_name = |part: &Path, name: &str| part == name || part.with_extension("json") == Path::new(name);
    let has_a_clients_name =
        file.iter().rev().take(2).any(|part| names.iter().any(|name| is_name(part.as_ref(), name)));
    let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
    has_a_clients_name && folder.is_some_and(|folder| folder.starts_with(&places.folder))
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

fn read_named(path: &Path, known: Option<&ClientFile>, places: &Places) -> Result<Document, FileError> {
    let file = TextFile::require(path)?;
    let is_toml = path.extension().is_some_and(|ending| ending == "toml") || conventions::is_codex_text(&file.text);
    let json = parse(&file, is_toml)?;
    let path = known.map_or_else(|| places.folder.join(path), |known| known.path.clone());
    let client = known.map(|known| known.client).or_else(|| conventions::client_of(&path, &file.text, &json));
    Ok(Document {
        // Its form is the common one.
        client: client.unwrap_or(Client::ClaudeCode),
        scope: known.map_or(Scope::Project, |known| known.scope),
        file: TextFile { path, ..file },
        json,
        is_from_named_file: true,
        is_client_assumed: client.is_none(),
    })
}

/// None when there is no such file.
fn read_usual(ClientFile { client, scope, path }: &ClientFile) -> Result<Option<Document>, FileError> {
    let Some(file) = TextFile::read(path)? else { return Ok(None) };
    let json = parse(&file, conventions::of(*client).uses_toml())?;
    Ok(Some(Document {
        client: *client,
        scope: *scope,
        file,
        json,
        is_from_named_file: false,
        is_client_assumed: false,
    }))
}

fn parse(file: &TextFile, is_toml: bool) -> Result<Value, FileError> {
    if is_toml {
        return file.toml();
    }
    // Editors leave an empty file behind, which holds no server.
    let is_blank = file.text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with("//"));
    if is_blank { Ok(json!({})) } else { file.json() }
}

fn entries_of(document: &Document, places: &Places) -> Result<Vec<Entry>, FileError> {
    let mut entries = Vec::new();
    for table in conventions::of(document.client).server_tables(document, places) {
        entries.extend(entries_in(document, &table, places)?);
    }
    Ok(entries)
}

fn entries_in(document: &Document, table: &ServerTable, places: &Places) -> Result<Vec<Entry>, FileError> {
    let file = &document.file;
    let keys: Vec<&str> = table.keys.iter().map(String::as_str).collect();
    let servers = match keys.iter().fold(&document.json, |json, key| &json[key]) {
        Value::Object(servers) => servers,
        Value::Null => return Ok(Vec::new()),
        _ => {
            let line = file.line_of(&keys);
            let key = keys[keys.len() - 1];
            return Err(file.error(format!("line {line}: `{key}` must map each server's name to its entry")));
        }
    };
    let conventions = conventions::of(document.client);
    let syntax_fault = syntax_fault(document);
    let mut entries = Vec::new();
    for (name, raw) in servers.iter().filter(|(_, raw)| conventions.is_entry(raw)) {
        // People write a comment as an entry named `//`.
        if !raw.is_object() && name.starts_with(['/', '_', '$']) {
            continue;
        }
        let line = file.line_of(&[keys.as_slice(), &[name.as_str()]].concat());
        let entry = Entry {
            name: name.clone(),
            client: document.client,
            scope: table.scope,
            file: file.path.clone(),
            place: format!("{} line {line}", places.shown(&file.path)),
            is_from_named_file: document.is_from_named_file,
            is_client_assumed: document.is_client_assumed,
            keys: [&table.keys[..], std::slice::from_ref(name)].concat(),
            syntax_fault,
            disabled_by: None,
            shadowed_by: None,
            is_proxied: false,
            raw: Value::Null,
        };
        let mut entry = entry.written_as(raw.clone());
        conventions.complete_entry(&mut entry.raw, document);
        entries.push(entry);
    }
    Ok(entries)
}

fn syntax_fault(document: &Document) -> Option<&'static str> {
    let syntax = conventions::of(document.client).syntax();
    if document.is_client_assumed || syntax == Syntax::CommentsAndTrailingCommas {
        return None;
    }
    match document.file.syntax() {
        needed if needed <= syntax => None,
        Syntax::Comments => Some("a comment"),
        _ => Some("a trailing comma, or text outside its JSON"),
    }
}

/// Among the entries of one name in one client, the first wins.
fn apply_precedence(rivals: &mut [Entry]) {
    let Some((winner, losers)) = rivals.split_first_mut() else { return };
    let merges = conventions::of(winner.client).merges_entries() && !winner.is_personal();
    for loser in losers {
        if merges && loser.is_personal() {
            add_missing_keys(&mut winner.raw, &loser.raw);
        }
        if loser.raw != winner.raw {
            loser.shadowed_by = Some(winner.place.clone());
        }
    }
}

fn add_missing_keys(upper: &mut Value, lower: &Value) {
    if let (Value::Object(upper), Value::Object(lower)) = (upper, lower) {
        for (key, value) in lower {
            add_missing_keys(upper.entry(key).or_insert(value.clone()), value);
        }
    }
}

fn what_turns_off(entry: &Entry, documents: &[Document], places: &Places) -> Option<String> {
    if entry.raw["disabled"] == true || entry.raw["enabled"] == false {
        return Some(entry.place.clone());
    }
    let own: Vec<&Document> = documents.iter().filter(|document| document.client == entry.client).collect();
    let file = conventions::of(entry.client).turned_off_in(entry, &own, places)?;
    Some(places.shown(&file))
}
