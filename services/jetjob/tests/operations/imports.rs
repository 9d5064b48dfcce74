//! Imports point one way. Cargo holds crates to that, and this holds the files within each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

type Module = Vec<String>;

fn sources(directory: &Path, found: &mut Vec<PathBuf>) {
    for path in std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if path.is_dir() && !name.starts_with('.') && !["target", "node_modules", "tests"].contains(&name) {
            sources(&path, found);
        } else if name.ends_with(".rs") && name != "tests.rs" {
            found.push(path);
        }
    }
}

/// The whole paths that the lines with this start name, as in `use a::{b, c::d};`.
fn paths(text: &str, start: &str, own: &Module) -> Vec<Module> {
    let mut found = Vec::new();
    for statement in format!("\n{text}").split(&format!("\n{start} ")).skip(1) {
        let (mut path, mut open) = (own.clone(), Vec::new());
        let statement = statement.split(';').next().unwrap().replace("::", ":") + ",";
        for piece in statement.split_inclusive([':', '{', '}', ',']) {
            let name = piece.trim_end_matches([':', '{', '}', ',']).split_whitespace().next();
            match name {
                Some("crate") => path.clear(),
                Some("super") => _ = path.pop(),
                Some("self") | None => {}
                Some(name) => path.push(name.into()),
            }
            if piece.ends_with('{') {
                open.push(path.clone());
            } else if piece.ends_with([',', '}']) {
                found.extend(name.map(|_| path.clone()));
                open.pop_if(|_| piece.ends_with('}'));
                path = open.last().unwrap_or(own).clone();
            }
        }
    }
    found
}

/// The file that defines what a path names.
fn home(files: &BTreeMap<Module, String>, path: &Module) -> Module {
    let length = (0..=path.len()).rfind(|length| files.contains_key(&path[..*length])).unwrap();
    let module = path[..length].to_vec();
    let passed_on = paths(&files[&module], "pub use", &module).into_iter().find(|it| it.last() == path.get(length));
    passed_on.filter(|origin| origin != path).map_or(module, |origin| home(files, &origin))
}

/// The files that are on a cycle, or lead to one.
fn tangled(files: &BTreeMap<Module, String>) -> Vec<String> {
    let used = |(own, text): (&Module, &String)| {
        (
            own.clone(),
            BTreeSet::from_iter(paths(text, "use", own).iter().map(|path| home(files, path)).filter(|it| it != own)),
        )
    };
    let mut left = BTreeMap::from_iter(files.iter().map(used));
    while let Some(leaf) =
        left.iter().find(|(_, used)| used.iter().all(|it| !left.contains_key(it))).map(|it| it.0.clone())
    {
        left.remove(&leaf);
    }
    left.iter()
        .map(|(module, used)| {
            format!("{module:?} uses {:?}", Vec::from_iter(used.iter().filter(|it| left.contains_key(*it))))
        })
        .collect()
}

#[test]
fn no_crate_has_a_cycle_of_imports() {
    let (mut found, mut crates) = (Vec::new(), BTreeMap::<String, BTreeMap<Module, String>>::new());
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), &mut found);
    for path in found {
        let Some((name, file)) = path.to_str().unwrap().strip_suffix(".rs").unwrap().rsplit_once("/src/") else {
            continue;
        };
        let module = file.split('/').filter(|part| !["lib", "main", "mod"].contains(part)).map(String::from).collect();
        *crates.entry(name.into()).or_default().entry(module).or_default() += &std::fs::read_to_string(&path).unwrap();
    }
    assert!(crates.len() > 20);
    for (name, files) in &crates {
        assert_eq!(tangled(files), [""; 0], "in {name}");
    }
}

#[test]
fn a_cycle_is_found_also_through_a_name_that_is_passed_on() {
    let files = |last: &str| {
        let texts = [
            ("", "pub use b::{B, C};"),
            ("a", "use std::fmt;\nuse crate::{C, c::D};"),
            ("b", "use super::c;"),
            ("c", last),
        ];
        BTreeMap::from(
            texts.map(|(name, text)| (Vec::from_iter(name.split_terminator('/').map(String::from)), text.into())),
        )
    };
    assert_eq!([tangled(&files("use std::io;")).len(), tangled(&files("use crate::a::A;")).len()], [0, 3]);
}
