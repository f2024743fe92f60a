//! The shape of the code: no import runs up a layer, and no modules import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};

use perks_tests::process::ROOT;
use perks_tests::sources::found_in;

const LAYERS: [&str; 5] = ["base", "mechanisms", "holdings", "features", "composition"];

type Imports = BTreeMap<String, BTreeSet<String>>;

/// Each module in a folder, with the other modules of its crate that it names.
fn imports_in(folder: &str) -> Imports {
    let entries =
        std::fs::read_dir(format!("{ROOT}/{folder}")).unwrap().map(|entry| entry.unwrap().path());
    let modules = entries.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned());
    let imports = modules.filter(|module| module != "mod" && module != "lib").map(|module| {
        let files = [format!("{folder}/{module}.rs"), format!("{folder}/{module}/**/*.rs")];
        let paths = files.iter().flat_map(|files| found_in(files, r"crate::(\{[^}]*|\w+)"));
        let names = paths.flat_map(|path| Vec::from_iter(path.split(['{', ',']).map(module_of)));
        let others = names.filter(|name| !name.is_empty() && *name != module).collect();
        (module, others)
    });
    imports.collect()
}

/// The core's root has five names that are not modules.
fn module_of(name: &str) -> String {
    match name.trim() {
        "Jobs" => "job".into(),
        "Result" => "error".into(),
        name => name.to_lowercase(),
    }
}

/// What is left once every module that imports nothing that is left has been taken away.
fn in_circles(mut imports: Imports) -> Imports {
    while let Some(leaf) =
        imports.iter().find(|(_, used)| !used.iter().any(|used| imports.contains_key(used)))
    {
        imports.remove(&leaf.0.clone());
    }
    imports
}

#[test]
fn each_layer_of_the_core_uses_only_itself_and_those_below() {
    let mut so_far = Imports::new();
    for layer in LAYERS {
        so_far.extend(imports_in(&format!("shared/core/src/{layer}")));
        for (module, used) in &so_far {
            let above = Vec::from_iter(used.iter().filter(|used| !so_far.contains_key(*used)));
            assert!(above.is_empty(), "{layer}/{module} uses {above:?}");
        }
    }
    assert!(so_far["campaign"].contains("job"));
    assert_eq!(in_circles(so_far), Imports::new());
}

#[test]
fn the_modules_of_the_console_form_no_circle() {
    let imports = imports_in("shared/console/src");
    assert!(imports["visit"].contains("layout"));
    assert_eq!(in_circles(imports), Imports::new());
}
