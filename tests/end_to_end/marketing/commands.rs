//! The same jobs from the command line, on the test clock.

use perks_tests::commands::{file, name};
use perks_tests::console::assert_says;
use perks_tests::process::Dev;

#[test]
fn birthdays_an_offer_and_a_mistake_are_handled_with_commands_alone() {
    let dev = Dev::start(&["--test-clock", "2027-03-14"]);
    let run = |command: &str| dev.run(&Vec::from_iter(command.split(' ')));
    dev.run(&[
        "import",
        "users",
        name(&file("user_id,birthday\nann,1990-03-14\nbob,15-Mar\ncy,03-15\n")),
    ]);
    dev.run(&["import", "list", name(&file("user_id\ncy\nnobody\n"))]);
    assert_says(&run("export list 1"), &["user_id,label,known", "cy,,true", "nobody,,false"]);

    let plan = "--everyone --birthday today --points 500";
    let created = run(&format!(
        "campaigns create Birthdays {plan} --at now --every day --once-per-user-days 300 --budget 9000"
    ));
    assert_says(
        &created,
        &["Every day; each user at most once in 300 days", "500 given, of 9,000 points"],
    );
    assert_says(
        &run(&format!("campaigns preview {plan} --holdout-percent 10")),
        &["Same audience and reward as", "1: Birthdays"],
    );
    run("clock --days 2");
    assert_eq!(run("campaigns runs 1").matches("COMPLETED").count(), 3);
    assert_says(
        &run("campaigns revoke 1 --reason staff --list 1 --dry-run"),
        &["takes back 500 points"],
    );
    run("campaigns revoke 1 --reason staff --list 1");
    assert_says(&run("campaigns results 1"), &["1,500 points", "1,000 points"]);
    assert_says(
        &run("campaigns copy 1 --at 2027-06-01 --name Again"),
        &["Again", "birthday on that day"],
    );

    run("offers create invited --title Thanks --days 7 --budget 7");
    run("offers claim invited ann --reference invite-1");
    assert_says(&run("user history ann"), &["Offer", "invited: invite-1"]);
    assert_says(&run("offers edit invited --budget 70"), &["70 days"]);
    assert_says(&run("offers stop invited --reason abused --take-back"), &["stopped"]);
    assert!(
        regex::Regex::new("Taken back +7 days").unwrap().is_match(&run("offers results invited"))
    );
    run("audit");
}
