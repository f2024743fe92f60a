//! Searching the project's own files.

use std::collections::BTreeSet;

use regex::Regex;

use super::process::ROOT;

/// What the first group of `pattern` captures in the files that match a glob.
pub fn found_in(files: &str, pattern: &str) -> BTreeSet<String> {
    let source: String = glob::glob(&format!("{ROOT}/{files}"))
        .unwrap()
        .map(|path| std::fs::read_to_string(path.unwrap()).unwrap())
        .collect();
    Regex::new(pattern).unwrap().captures_iter(&source).map(|found| found[1].to_owned()).collect()
}
