//! Files as billing systems, shops and databases export them.

use std::fmt::Write;

use perks_tests::commands::{file, name};
use perks_tests::console::Session;
use perks_tests::process::perks;
use perks_tests::world::{World, field, text};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet, XlsxError};
use serde_json::{Value, json};

/// The rows of a dry run with what it noted, or what it said as it refused.
fn dry_run(args: &str, content: impl AsRef<[u8]>) -> Result<(Vec<Value>, String), String> {
    let (path, mut args) = (file(""), shlex::split(args).unwrap());
    std::fs::write(&path, content).unwrap();
    args.insert(1, name(&path).into());
    let output =
        perks().arg("import").args(args).args(["--dry-run", "--batch", "1"]).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    let rows = String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(|row| serde_json::from_str(row).unwrap())
        .collect();
    if output.status.success() { Ok((rows, said)) } else { Err(said) }
}

#[track_caller]
fn column(args: &str, content: impl AsRef<[u8]>, name: &str) -> Value {
    field(&dry_run(args, content).unwrap().0, name)
}

#[track_caller]
fn refused(args: &str, content: impl AsRef<[u8]>, complaints: &[&str]) {
    let said = dry_run(args, content).unwrap_err();
    assert!(complaints.iter().all(|complaint| said.contains(complaint)), "{said}");
}

fn workbook(fill: impl Fn(&mut Worksheet) -> Result<&mut Worksheet, XlsxError>) -> Vec<u8> {
    let mut workbook = Workbook::new();
    fill(workbook.add_worksheet()).unwrap();
    workbook.save_to_buffer().unwrap()
}

#[test]
fn times_are_in_the_zone_that_the_heading_or_the_option_names() {
    let rows = "\na,2099-01-20 20:00\nb,2099-01-20\nc,9999-12-31\n";
    let meant = json!(["2099-01-20T20:00:00Z", "2099-01-21T00:00:00Z", "forever"]);
    for (args, heading) in [
        ("users --map 'paid_until=Period End (UTC)'", "Period End (UTC)"),
        ("users", "Paid Until (UTC)"),
        ("users --time-zone UTC", "paid_until"),
    ] {
        assert_eq!(
            column(args, format!("user_id,{heading}{rows}"), "paid_until"),
            meant,
            "{heading}"
        );
    }
    refused("users", format!("user_id,paid_until (PST){rows}"), &["--time-zone"]);
    refused("users", "user_id,as_of\na,2062-01-01\n", &["line 2", "a day in the future"]);
}

#[test]
fn a_database_dumps_dates_are_read_as_meant() {
    let dump = "user_id,paid_until\na,0000-00-00 00:00:00\nb,infinity\nc,20280229235959\nd,2028-03-01 09:00:00 KST\ne,1830297600000\n";
    let meant = json!([
        null,
        "forever",
        "2028-02-29T23:59:59",
        "2028-03-01T00:00:00Z",
        "2028-01-01T00:00:00Z"
    ]);
    assert_eq!(column("users", dump, "paid_until"), meant);

    let codes =
        "code,used\nAAAA,1970-01-01 00:00:00\nBBBB,0000-00-00\nCCCC,0001-01-01\nDDDD,2026-05-01\n";
    assert_eq!(
        column("codes --set status=UNUSED", codes, "status"),
        json!(["UNUSED", "UNUSED", "UNUSED", "USED"])
    );
}

#[test]
fn an_id_that_comes_again_with_other_values_is_refused_however_far_apart() {
    let between = (0..60_000).fold(String::new(), |mut rows, n| {
        writeln!(rows, "u{n},2030-01-01").unwrap();
        rows
    });
    let users = |again| format!("user_id,paid_until\nann,2099-11-01\n{between}ann,{again}\n");
    refused("users", users("2026-04-01"), &["line 60003: user_id \"ann\": is also on line 2"]);
    dry_run("users", users("2099.11.01")).unwrap();
    dry_run("users", "user_id,closed,as_of\nann,yes,2026-01-01\nann,no,2026-01-02\n").unwrap();
    refused("users", "user_id,closed,as_of\nann,yes,\nann,no,2026-01-02\n", &["line 3", "line 2"]);
    let payments = |as_of| {
        format!(
            "id,user_id,paid_at,status,as_of\n1,a,2026-01-01,PAID,{as_of}\n1,a,2026-01-01,REFUNDED,\n"
        )
    };
    dry_run("payments", payments("")).unwrap();
    refused("payments", payments("2026-01-01"), &["line 3", "line 2"]);
    refused(
        "ledger",
        "id,user_id,amount,created_at\n1,a,5,2020-01-01\n1,a,6,2020-01-01\n",
        &["line 3", "line 2"],
    );
}

#[test]
fn amounts_are_stored_in_minor_units() {
    let payments = |currency: &str, amounts: [&str; 2]| {
        let rows = (1..)
            .zip(amounts)
            .map(|(id, amount)| format!("{id},u,2026-03-10,PAID,{amount},{currency}\n"));
        "id,user_id,paid_at,status,Amount,Currency\n".to_owned() + &String::from_iter(rows)
    };
    for (args, currency, amounts, meant) in [
        ("payments", "usd", ["48.00", "9.99"], [4_800, 999]),
        ("payments", "usd", ["48", "9.99"], [4_800, 999]),
        ("payments", "KRW", ["19800.00", "500"], [19_800, 500]),
        ("payments --currency USD", "", ["48.00", "9.99"], [4_800, 999]),
        ("payments --amounts major", "USD", ["48", "10"], [4_800, 1_000]),
        ("payments --amounts minor", "USD", ["48", "10"], [48, 10]),
        ("payments --ignore currency", "USD", ["48", "10"], [48, 10]),
    ] {
        assert_eq!(
            column(args, payments(currency, amounts), "amount"),
            json!(meant),
            "{args} {amounts:?}"
        );
    }
    refused("payments", payments("", ["48.00", "9.99"]), &["line 2", "line 3", "--currency"]);
    refused("payments", payments("USD", ["48", "10"]), &["--amounts"]);
}

const SHOP: &str = "id,user_id,paid_at,status,amount\n1,a,2026-03-01,완료,9900\n1,a,,,\n2,b,,Past due,9900\n1,a,2026-03-02,취소,-9900\n";

#[test]
fn a_refusal_lists_the_unknown_words_with_the_option_that_reads_them() {
    refused(
        "payments",
        SHOP,
        &[
            "status:완료=skip",
            "--value 'status:=skip'",
            "--value 'status:Past due=skip'",
            "PAID, REFUNDED",
        ],
    );
    let args = "payments --value status:완료=PAID --value status:취소=CANCELLED --value status:=skip --value 'status:PAST DUE=skip'";
    let (rows, notes) = dry_run(args, SHOP).unwrap();
    assert_eq!(
        (field(&rows, "status"), field(&rows, "amount")),
        (json!(["PAID", "CANCELLED"]), json!([9_900, 9_900]))
    );
    assert!(notes.contains("Left out as asked: 2 rows"), "{notes}");
}

#[tokio::test]
async fn the_console_offers_the_same_choices() {
    let world = World::new().await;
    let upload = async |choices: &[(&str, &str)]| {
        upload(&world, &[&[("kind", "payments")], choices].concat(), SHOP).await
    };
    assert!(upload(&[]).await.contains(r#"<select name="value:status:Past due">"#));
    let choices = [
        ("value:status:완료", "PAID"),
        ("value:status:취소", "skip"),
        ("values", "status:=skip\r\nstatus:Past due=skip"),
        ("currency", "usd"),
        ("amounts", "major"),
        ("time_zone", "UTC"),
    ];
    assert!(upload(&[&choices[..], &[("look", "1")]].concat()).await.contains("ready to load"));
    assert_eq!(world.count("SELECT count(*) FROM perks.payments").await, 0);
    assert!(upload(&choices).await.contains("Left out as asked: 3 rows"));
    let stored =
        "SELECT amount FROM perks.payments WHERE currency = 'USD' AND paid_at = '2026-03-01Z'";
    assert_eq!(world.count(stored).await, 990_000);
}

#[test]
fn no_row_vanishes_and_no_stray_line_becomes_a_user() {
    for (content, complaint) in [
        ("user_id,note\na,\"Big Al\nb,Bo\nc,\"Cy\"\nd,Di\n", "a quote that opens on line 2"),
        ("user_id\na\n\0\nb\n", "line 3 holds a NUL"),
        ("user_id\na\nnull\n", "user_id:null=skip"),
        ("user_id,points\na,5\nTotal,5\n", "line 3: user_id \"Total\""),
        ("user_id,points\na,5\n합계,5\n", "a line of totals"),
    ] {
        refused("list", content, &[complaint]);
    }
    for content in [
        "user_id,note\na,\"two\r\n\"\"lines\"\"\"\r\nb,\"Big\" Al\n",
        "user_id,note\na,Ren\u{fffd}e\nb,5\" disk\n",
        " user_id | note\n---------+------\n a       | x\n b       | y\n(2 rows)\n",
    ] {
        assert_eq!(column("list", content, "user_id"), json!(["a", "b"]), "{content}");
    }
    assert!(dry_run("list", "user_id\na\n(1 row)\n").unwrap().1.contains("footer"));
    assert_eq!(
        column("list --value user_id:null=null", "user_id\nnull\n", "user_id"),
        json!(["null"])
    );
}

#[test]
fn a_workbooks_hidden_rows_need_a_choice() {
    let filtered =
        workbook(|sheet| sheet.write_column(0, 0, ["user_id", "a", "b", "c"])?.set_row_hidden(2));
    refused("list", &filtered, &["row 3", "--hidden-rows"]);
    assert_eq!(column("list --hidden-rows skip", &filtered, "user_id"), json!(["a", "c"]));
    assert_eq!(column("list --hidden-rows include", &filtered, "user_id"), json!(["a", "b", "c"]));
}

#[test]
fn a_workbooks_cells_mean_what_their_formats_show() {
    let format = |code| Format::new().set_num_format(code);
    let codes = workbook(|sheet| {
        sheet.write(0, 0, "code")?.write_with_format(1, 0, 77_123, &format("00000000"))
    });
    assert_eq!(column("codes --set status=UNUSED", codes, "code"), json!(["00077123"]));

    let midnight = ExcelDateTime::from_ymd(2027, 3, 1).unwrap();
    let users = workbook(|sheet| {
        sheet.write_column(0, 0, ["user_id", "a", "b", "c"])?.write(0, 1, "paid_until")?;
        sheet.write_with_format(1, 1, &midnight, &format("yyyy-mm-dd"))?;
        sheet.write_with_format(2, 1, &midnight, &format("yyyy-mm-dd hh:mm:ss"))?;
        sheet.write_with_format(3, 1, &midnight, &Format::new().set_num_format_index(22))
    });
    assert_eq!(
        column("users", users, "paid_until"),
        json!(["2027-03-01", "2027-03-01T00:00:00", "2027-03-01T00:00:00"])
    );
}

#[test]
fn a_huge_cell_or_row_is_refused() {
    refused("list", format!("user_id,note\na,{}\n", "x".repeat(200_000)), &["line 2", "128 KB"]);
    refused("list", format!("user_id\na{}\n", ",".repeat(2_000_000)), &["line 2", "1 MB"]);
    let long = "x".repeat(32_000);
    let wide = workbook(|sheet| {
        sheet.write(0, 0, "user_id")?.write_row(1, 0, std::iter::repeat_n(&long, 40))
    });
    refused("list", wide, &["line 2", "1 MB"]);
}

#[test]
fn a_chart_on_a_tab_of_its_own_is_no_second_sheet() {
    let (mut workbook, mut chart) = (Workbook::new(), rust_xlsxwriter::Chart::new_line());
    workbook.add_worksheet().write_column(0, 0, ["user_id", "ann"]).unwrap();
    chart.add_series().set_values("Sheet1!$A$2:$A$2");
    workbook.add_chartsheet().insert_chart(0, 0, &chart).unwrap();
    assert_eq!(column("users", workbook.save_to_buffer().unwrap(), "user_id"), json!(["ann"]));
}

#[test]
fn a_code_that_was_used_in_a_year_of_two_digits_is_not_imported_as_unused() {
    let (args, file) =
        ("codes --set status=UNUSED --map used=redeemed_at", "code,redeemed_at\nAAAA,15-Mar-25\n");
    refused(args, file, &["15-Mar-25"]);
    assert_eq!(column(&format!("{args} --date-format %d-%b-%y"), file, "status"), json!(["USED"]));
}

async fn upload(world: &World, choices: &[(&str, &str)], content: &str) -> String {
    text(&Session::of(world).await.upload(choices, content).await.body)
}

#[tokio::test]
async fn the_review_keeps_every_choice_when_a_row_needs_two_and_when_another_choice_is_mistyped() {
    let world = World::new().await;
    let file = "id,user_id,paid_at,status\np1,ann,2026-05-01,fine\np2,,2026-05-01,fine\np3,total,2026-05-01,odd\n";
    for zone in ["", "Seoul"] {
        let values = ["value:status:fine", "value:user_id:", "value:status:odd"];
        let choices = [("kind", "payments"), ("look", "1"), ("time_zone", zone)];
        let choices =
            Vec::from_iter(values.into_iter().zip(["PAID", "skip", "skip"]).chain(choices));
        let page = upload(&world, &choices, file).await;
        assert_eq!(page.contains("ready to load"), zone.is_empty());
        assert_eq!(
            values.map(|name| page.matches(&format!(r#"<select name="{name}">"#)).count()),
            [1; 3]
        );
    }
}

#[tokio::test]
async fn an_upload_that_is_refused_partway_says_how_much_was_loaded() {
    let world = World::new().await;
    let mut file = "id,user_id,paid_until,renews,billed_by\n".to_owned();
    (0..=10_000).for_each(|n| writeln!(file, "sub_{n},u{n},2030-01-01,true,stripe").unwrap());
    let taken = json!({ "id": "sub_10000", "user_id": "other", "paid_until": "2030-01-01", "billed_by": "stripe" });
    world.post("/v1/admin/imports/subscriptions", json!({ "rows": [taken] })).await.ok();
    let page = upload(&world, &[("kind", "subscriptions")], &file).await;
    assert!(
        page.contains("the first 10,000 rows were loaded, and then: the subscription sub_10000"),
        "{page}"
    );
}
