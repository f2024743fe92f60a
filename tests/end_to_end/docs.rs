//! The worked examples in the docs are run as they are written.

use perks_tests::process::{Dev, ROOT};
use perks_tests::world::includes;
use serde_json::Value;

/// In a `bash` block, a line `#> {…}` shows part of the reply to the command before it.
#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn the_examples_give_the_replies_that_they_show() {
    let blocks = |page: &str| -> Vec<String> {
        let page = std::fs::read_to_string(format!("{ROOT}/docs/{page}.md")).unwrap();
        page.split("```bash\n")
            .skip(1)
            .map(|block| block.split("```").next().unwrap().to_owned())
            .collect()
    };
    let helper = blocks("integrating").remove(0);
    for page in [
        "integrating",
        "campaigns",
        "audiences",
        "offers",
        "points",
        "coupons",
        "leaving",
        "billing/host",
        "billing/provider",
    ] {
        let dev = match page.starts_with("billing") {
            true => Dev::start(&["--test-clock", "2027-01-02"]),
            false => perks_tests::commands::dev().await,
        };
        let script = helper.clone() + &blocks(page).concat();
        let output = tokio::process::Command::new("bash")
            .args(["-ec", &script.replace("\n#> ", "\necho; echo '\x1e'\n#> ")])
            .envs([("PERKS_URL", &dev.url), ("PERKS_KEY", &dev.key)])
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
        for (replies, shown) in printed.split('\x1e').zip(shown) {
            let reply: Value =
                serde_json::Deserializer::from_str(replies).into_iter().last().unwrap().unwrap();
            assert!(
                includes(&reply, &serde_json::from_str(shown).unwrap()),
                "{page}: {reply} is not {shown}"
            );
        }
    }
}
