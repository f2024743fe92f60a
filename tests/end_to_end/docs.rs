//! The worked examples in the docs are run as they are written, and their links are followed.

use perks_tests::process::{Dev, ROOT, binary, free_port};
use perks_tests::world::includes;
use regex::Regex;

fn bash_blocks(page: &str) -> Vec<String> {
    let page = std::fs::read_to_string(format!("{ROOT}/docs/{page}.md")).unwrap();
    page.split("```bash\n")
        .skip(1)
        .map(|block| block.split("```").next().unwrap().to_owned())
        .collect()
}

/// In a `bash` block, a line `#> …` shows part of what the command before it prints, as JSON or as text.
#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn the_examples_give_the_replies_that_they_show() {
    let helper = bash_blocks("tutorial").remove(0);
    let path = format!(
        "{}:{}",
        binary("perks").parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let pages = [
        "tutorial",
        "integrating",
        "api",
        "campaigns",
        "audiences",
        "offers",
        "points",
        "coupons",
        "leaving",
        "billing/host",
        "billing/provider",
    ];
    let receiver_port = Regex::new(r#"(127.0.0.1(?::|", ))9000"#).unwrap();
    for page in pages {
        let dev = match page == "tutorial" || page.starts_with("billing") {
            true => Dev::start(&["--test-clock", "2027-01-02"]),
            false => perks_tests::commands::dev().await,
        };
        let script = helper.clone() + &bash_blocks(page).concat();
        let script = receiver_port.replace_all(&script, format!("${{1}}{}", free_port()));
        let folder = tempfile::tempdir().unwrap();
        let output = tokio::process::Command::new("bash")
            .args(["-ec", &script.replace("\n#> ", "\necho '\x1e'\n#> ")])
            .envs([("PERKS_URL", &dev.url), ("PERKS_KEY", &dev.key), ("PATH", &path)])
            .current_dir(&folder)
            .output()
            .await
            .unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(
            output.status.success(),
            "{page}: {printed}{}",
            String::from_utf8_lossy(&output.stderr)
        );

        let shown: Vec<_> = script.lines().filter_map(|line| line.strip_prefix("#> ")).collect();
        assert!(shown.len() >= 3);
        for (printed, shown) in printed.split('\x1e').zip(shown) {
            let last_line = printed.trim().lines().last().unwrap_or_default();
            let matches = match shown.starts_with('{') {
                true => includes(&last_line.parse().unwrap_or_default(), &shown.parse().unwrap()),
                false => printed.contains(shown),
            };
            assert!(matches, "{page}: {printed} is not {shown}");
        }
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_that_exist() {
    let (link, mut links) = (Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap(), 0);
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        String::from_iter(kept).trim().to_lowercase().replace(' ', "-")
    };
    for page in ["*.md", "docs/**/*.md"]
        .into_iter()
        .flat_map(|pages| glob::glob(&format!("{ROOT}/{pages}")).unwrap())
    {
        let page = page.unwrap();
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match| {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            assert!(
                target.exists() && found.get(2).is_none_or(has_heading),
                "{}: {}",
                page.display(),
                &found[0]
            );
            links += 1;
        }
    }
    assert!(links > 100);
}
