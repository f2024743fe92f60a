//! Files as people really save them.

use std::io::Cursor;

use perks_core::access::payments::PaymentRow;
use perks_files::Options;
use serde_json::{Value, json};

const CLEAN: &str = "id,user_id,paid_at,amount,status\np1,00123,2025-10-06,12000,PAID\np2,김,2025-10-06T02:00,5,TEST\n";

/// The rows, or every complaint.
fn read(bytes: impl AsRef<[u8]>, options: &Options) -> Result<Vec<Value>, String> {
    let (mut rows, mut complaints) = (Vec::new(), Vec::new());
    perks_files::read::<PaymentRow>(Cursor::new(bytes), options, |line| {
        match line {
            Ok(row) => rows.push(json!(row)),
            Err(bad) => complaints.push(bad.to_string()),
        }
        Ok(())
    })
    .map_err(|error| error.to_string())?;
    if complaints.is_empty() { Ok(rows) } else { Err(complaints.join("\n")) }
}

fn plain(bytes: impl AsRef<[u8]>) -> Result<Vec<Value>, String> {
    read(bytes, &Options::default())
}

#[test]
fn every_usual_way_of_saving_gives_the_same_rows() {
    let clean = plain(CLEAN).unwrap();
    assert_eq!(
        clean[0],
        json!({ "id": "p1", "user_id": "00123", "paid_at": "2025-10-06", "amount": 12000, "status": "PAID" })
    );
    for variant in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace("user_id", "User ID"),
        CLEAN.replace('\n', "\n\n,,,,\n"),
        CLEAN.trim_end().to_owned(),
        format!("Payments; October, 2025\n\n{CLEAN}"),
        CLEAN
            .replace("2025-10-06,12000,PAID", "2025.10.06,\"12,000\",paid")
            .replace("2025-10-06T", "2025/10/06 "),
        CLEAN.replace("2025-10-06,12000", "20251006,12000.0"),
    ] {
        assert_eq!(plain(&variant), Ok(clean.clone()), "{variant:?}");
    }
    let utf16: Vec<_> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(plain(utf16), Ok(clean));
}

#[test]
fn cp949_is_read_when_named_and_otherwise_the_message_says_so() {
    let (before, after) = CLEAN.split_once('김').unwrap();
    let cp949 = [before.as_bytes(), b"\xB1\xE8", after.as_bytes()].concat();
    assert!(plain(&cp949).unwrap_err().contains(
        "line 3 is not in the expected encoding; for a file from Korean Excel use --encoding cp949"
    ));
    assert_eq!(
        read(&cp949, &Options { encoding: Some("cp949".into()), ..Options::default() }),
        plain(CLEAN)
    );
}

#[test]
fn what_cannot_be_trusted_is_refused_with_its_line() {
    for (from, to, complaint) in [
        (
            "2025-10-06,",
            "03/04/2025,",
            "line 2: paid_at \"03/04/2025\": is ambiguous; name the date format",
        ),
        (
            "00123",
            "9.00720E+15",
            "line 2: user_id \"9.00720E+15\": a spreadsheet has rounded this id",
        ),
        ("12000", "12,000", "line 2: has more cells than the header"),
        ("\np2,김", "\n\n\np2,", "line 5: user_id: is required"),
        ("TEST", "\"TEST", "a quote that opens on line 3 is never closed"),
        ("user_id", "customer", "--map user_id=COLUMN"),
        ("amount", "ID", "two columns are named id"),
    ] {
        for newline in ["\n", "\r\n"] {
            let said = plain(CLEAN.replace(from, to).replace('\n', newline)).unwrap_err();
            assert!(said.contains(complaint), "{said}");
        }
    }
}

#[test]
fn one_value_for_every_row_cannot_hide_the_files_own_column() {
    let options = Options { set: vec![("status".into(), "PAID".into())], ..Options::default() };
    assert!(read(CLEAN, &options).unwrap_err().contains("has its own column status"));
}

#[test]
fn a_birthday_is_read_as_people_and_spreadsheets_write_it() {
    let read = |cell: &str, format: Option<&str>| {
        let (file, mut read) = (format!("user_id;birthday\nann;{cell}\n"), String::new());
        let options = Options { date_format: format.map(String::from), ..Options::default() };
        perks_files::read::<perks_core::access::billing::UserRow>(
            Cursor::new(file),
            &options,
            |line| {
                read = line
                    .map_or_else(|bad| bad.to_string(), |row| row.birthday.unwrap().to_string());
                Ok(())
            },
        )
        .unwrap();
        read
    };
    for cell in [
        "03-05",
        "--03-05",
        "1990-03-05",
        "19900305",
        "1990. 3. 5.",
        "3월 5일",
        "5-Mar",
        "March 5",
        "1990-03-05T00:00:00+09:00",
    ] {
        assert_eq!(read(cell, None), "03-05", "{cell}");
    }
    for cell in ["05/03/1990", "5/3", "05-03", "1990-03-05"] {
        assert_eq!(read(cell, Some("%d/%m/%Y")), "03-05", "{cell}");
    }
    assert!(read("05/03/1990", None).contains("ambiguous"));
    for cell in ["5/3", "15-03", "02-30", "636595200"] {
        assert!(read(cell, None).contains("must be a month and a day"), "{cell}");
    }
}
