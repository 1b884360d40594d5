//! No top-level module of a crate depends on itself, directly or through others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::Visit;

/// For each top-level module, those that it names.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// The paths that a file names outside its tests, each as its segments.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn of(file: &Path) -> Vec<Vec<String>> {
        let mut paths = Self::default();
        paths.visit_file(&syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap());
        paths.0
    }

    fn add(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.add(&with(&path.ident), &path.tree),
            syn::UseTree::Name(name) => self.0.push(with(&name.ident)),
            syn::UseTree::Rename(rename) => self.0.push(with(&rename.ident)),
            syn::UseTree::Glob(_) => self.0.push(prefix.to_vec()),
            syn::UseTree::Group(group) => group.items.iter().for_each(|item| self.add(prefix, item)),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if module.ident != "tests" {
            syn::visit::visit_item_mod(self, module);
        }
    }
}

/// The name at the crate's root that a path starts from, for a file that is `depth` modules below the root.
fn name_at_the_root(path: &[String], depth: usize) -> Option<&String> {
    let steps_up = path.iter().take_while(|segment| *segment == "super").count();
    match path.first()?.as_str() {
        "crate" => path.get(1),
        _ if steps_up == depth => path.get(steps_up),
        _ => None,
    }
}

fn graph_of(source: &Path) -> Graph {
    let root = ["lib.rs", "main.rs"].map(|name| source.join(name)).into_iter().find(|file| file.exists()).unwrap();
    // A name that the root takes from a module stands for that module.
    let home_of: BTreeMap<String, String> = Paths::of(&root)
        .into_iter()
        .filter(|path| path.len() > 1)
        .map(|path| (path[path.len() - 1].clone(), path[0].clone()))
        .collect();
    let mut graph = Graph::new();
    for file in walkdir::WalkDir::new(source).into_iter().map(|entry| entry.unwrap().into_path()) {
        if file == root || file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let relative = file.strip_prefix(source).unwrap().with_extension("");
        let modules: Vec<&str> =
            relative.iter().filter_map(|part| part.to_str()).filter(|part| *part != "mod").collect();
        let named = graph.entry(modules[0].to_owned()).or_default();
        for path in Paths::of(&file) {
            let Some(name) = name_at_the_root(&path, modules.len()) else { continue };
            let is_module = source.join(name).exists() || source.join(name).with_extension("rs").exists();
            named.extend(if is_module { Some(name) } else { home_of.get(name) }.cloned());
        }
        named.remove(modules[0]);
    }
    graph
}

/// Takes away, again and again, the modules that need none of the rest or that none of the rest needs.
fn cycles_in(mut graph: Graph) -> Graph {
    loop {
        let before = graph.clone();
        graph.values_mut().for_each(|named| named.retain(|name| before.contains_key(name)));
        graph.retain(|module, named| !named.is_empty() && before.values().any(|others| others.contains(module)));
        if graph == before {
            return graph;
        }
    }
}

#[test]
fn no_crate_has_a_cycle_among_its_modules() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().read_dir().unwrap();
    let sources = crates.map(|entry| entry.unwrap().path().join("src"));
    let cycles: Vec<_> = sources.map(|source| (cycles_in(graph_of(&source)), source)).collect();
    let found: Vec<_> = cycles.iter().filter(|(cycle, _)| !cycle.is_empty()).collect();
    assert!(cycles.len() > 10 && found.is_empty(), "{found:?}");
}

#[test]
fn a_cycle_is_found_through_the_root_and_through_folders() {
    let machine = crate::support::Machine::new();
    machine.write("src/lib.rs", "mod a; mod b; mod c; mod d; pub use a::First;");
    machine.write("src/a.rs", "use super::b::Second;");
    machine.write("src/b/inner.rs", "fn f() { crate::c::third() }");
    machine.write("src/c.rs", "use crate::{First, d};");
    machine.write("src/d.rs", "mod tests { use crate::a; }");
    let cycle = cycles_in(graph_of(&machine.path("src")));
    assert_eq!(cycle.keys().collect::<Vec<_>>(), ["a", "b", "c"]);
}
