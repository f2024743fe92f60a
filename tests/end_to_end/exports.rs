//! Files out, and back in.

use calamine::{Data, Reader, Xlsx, open_workbook};
use perks_tests::commands::{dev, file, name};
use serde_json::{Value, json};

#[tokio::test]
async fn ids_and_labels_leave_as_text_and_a_workbook_reads_back_as_its_csv_does() {
    let (dev, folder) = (dev().await, tempfile::tempdir().unwrap());
    let (client, soon) = (dev.client(), chrono::Utc::now() + chrono::TimeDelta::days(3));
    client.put::<Value>(&["users", "00123"], &json!({ "label": "=1+1" })).await.unwrap();
    client
        .post::<Value>(
            &["users", "00123", "points", "earn"],
            &json!({ "amount": 5, "expires_at": soon }),
        )
        .await
        .unwrap();

    assert!(
        dev.run(&["export", "expiring"])
            .starts_with("user_id,label,points,first_expiry\n00123,'=1+1,5,")
    );
    let [workbook, csv] = ["out.xlsx", "out.csv"].map(|file| folder.path().join(file));
    dev.run(&["export", "expiring", "-o", name(&workbook)]);
    let sheet =
        open_workbook::<Xlsx<_>, _>(&workbook).unwrap().worksheet_range_at(0).unwrap().unwrap();
    assert_eq!(
        sheet[1][..3],
        [Data::String("00123".into()), Data::String("=1+1".into()), Data::Float(5.0)]
    );

    let [from_workbook, from_csv] = [workbook, csv].map(|path| {
        dev.run(&["export", "ledger", "-o", name(&path)]);
        dev.run(&["import", "ledger", name(&path), "--dry-run"])
    });
    assert!(from_workbook == from_csv && from_csv.contains(r#""user_id":"00123""#));
    let log = client.get::<Value>(&["admin", "log"]).await.unwrap();
    assert_eq!(
        (&log["data"][0]["action"], &log["data"][0]["subject"]),
        (&json!("export"), &json!("ledger"))
    );
}

#[test]
fn a_workbooks_dates_and_numbers_are_read_as_shown_and_a_rounded_id_is_refused() {
    use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
    let read = |id: f64| {
        let (mut workbook, path) = (Workbook::new(), file(""));
        let sheet = workbook.add_worksheet();
        sheet
            .write(0, 1, "October")
            .unwrap()
            .write_row(2, 1, ["ID", "User ID", "Paid At", "Amount", "Status"])
            .unwrap();
        sheet
            .write(4, 1, 1)
            .unwrap()
            .write(4, 2, id)
            .unwrap()
            .write(4, 4, 12_000)
            .unwrap()
            .write(4, 5, "paid")
            .unwrap();
        sheet
            .write_with_format(
                4,
                3,
                ExcelDateTime::from_ymd(2025, 10, 6).unwrap(),
                &Format::new().set_num_format("d/m/yy"),
            )
            .unwrap();
        workbook.save(&path).unwrap();
        let output = perks_tests::process::perks()
            .args(["import", "payments", name(&path), "--dry-run"])
            .output()
            .unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let row = json!({ "id": "1", "user_id": "123", "paid_at": "2025-10-06", "amount": 12_000, "status": "PAID" });
    assert_eq!(read(123.0).trim(), row.to_string());
    assert!(read(9_007_199_254_740_993.0).starts_with("line 5: user_id"));
}

#[tokio::test]
async fn an_id_that_looks_like_a_formula_leaves_as_text_and_comes_back_exact() {
    let (dev, ids) = (dev().await, ["=1+1", "-Nx7", "'@ann", "+821012345678", "'quoted"]);
    for id in ids {
        dev.client()
            .post::<Value>(&["users", id, "points", "earn"], &json!({ "amount": 5 }))
            .await
            .unwrap();
    }
    let csv = dev.run(&["export", "ledger"]);
    let cells: Vec<_> = csv.lines().skip(1).map(|line| line.split(',').nth(1).unwrap()).collect();
    assert_eq!(cells, ["'=1+1", "'-Nx7", "''@ann", "+821012345678", "'quoted"]);
    let read = dev.run(&["import", "ledger", name(&file(&csv)), "--dry-run"]);
    let read =
        read.lines().map(|row| serde_json::from_str::<Value>(row).unwrap()["user_id"].clone());
    assert_eq!(Value::from_iter(read), json!(ids));
}
