//! The `perks` command on a person's terminal.

use std::fs::File;
use std::io::Write;

use perks_tests::commands::{dev, file, name};
use perks_tests::process::Dev;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::{Value, json};

/// Runs a command at a terminal on which `typed` is typed, and returns what it asked.
fn at_a_terminal(dev: &Dev, command: &str, typed: &str) -> String {
    let mut keyboard = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
    grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
    let terminal = File::open(ptsname(&keyboard, []).unwrap().to_str().unwrap()).unwrap();
    keyboard.write_all(typed.as_bytes()).unwrap();
    let output = dev.command(&command.split(' ').collect::<Vec<_>>()).stdin(terminal).output();
    String::from_utf8(output.unwrap().stderr).unwrap()
}

#[tokio::test]
async fn what_cannot_be_undone_is_shown_and_asked_about_first() {
    let dev = dev().await;
    dev.run(&["import", "users", name(&file("user_id\nann\nbob\n"))]);
    dev.run(&["import", "list", name(&file("user_id\nann\nbob\n"))]);
    dev.run(&["campaigns", "create", "n", "--list", "1", "--days", "30", "--at", "now"]);
    dev.run(&["coupons", "issue", "n", "--days", "1", "--code", "HELLO", "--max-redemptions", "9"]);
    for (command, question) in [
        ("campaigns revoke 1 --reason r", "takes back 60 days from 2 grants"),
        ("coupons recall 1 --scope all --reason r", "would stop 1 code"),
        ("coupons revoke HELLO --reason r", "This stops the code"),
        ("migration begin", "will be refused"),
    ] {
        let asked = at_a_terminal(&dev, command, "n\n");
        assert!(asked.contains(question) && asked.contains("nothing was changed"), "{asked}");
    }
    assert!(dev.run(&["campaigns", "show", "1"]).contains("COMPLETED"));
    at_a_terminal(&dev, "campaigns revoke 1 --reason r", "y\n");
    assert!(dev.run(&["campaigns", "show", "1"]).contains("REVOKED"));
}

#[tokio::test]
async fn control_characters_in_user_text_are_not_printed() {
    let dev = dev().await;
    let mut printed = Vec::new();
    for content in ["user_id,\x1b[2Jnote\nann,x\n", "user_id,closed\nann,\x1b[2J\n"] {
        printed.extend(
            dev.command(&["import", "users", name(&file(content))]).output().unwrap().stderr,
        );
    }
    let gift = json!({ "reward": { "days": 1 }, "reason": "paid\rfree\u{202e}" });
    dev.client().post::<Value>(&["admin", "users", "ann", "gifts"], &gift).await.unwrap();
    let printed = String::from_utf8(printed).unwrap() + &dev.run(&["user", "history", "ann"]);
    assert!(printed.contains("[2Jnote") && printed.contains("paid free"), "{printed}");
    assert!(!printed.contains(['\x1b', '\r', '\u{202e}']), "{printed:?}");
}
