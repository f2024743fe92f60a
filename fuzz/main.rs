//! No file and no webhook may make a parser panic, hang or run out of memory.

#![no_main]

use std::io::{Cursor, Write};
use std::sync::LazyLock;

use perks_core::access::Connector;
use perks_core::access::billing::UserRow;
use perks_core::access::payments::PaymentRow;
use perks_core::connector::webhook::{self, Secrets};
use perks_core::coupon::import::CodeRow;
use perks_core::ledger_migration::import::LedgerRow;
use perks_core::subscription::SubscriptionRow;
use perks_files::{Options, Row};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// Each has a folder of seeds with its name.
static TARGET: LazyLock<fn(&[u8])> =
    LazyLock::new(|| match std::env::var("PERKS_FUZZ").as_deref() {
        Ok("csv") => read_as_any_kind,
        Ok("xlsx") => read_sheet,
        Ok("webhooks") => read_webhook,
        _ => panic!("set PERKS_FUZZ to csv, xlsx or webhooks"),
    });

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));

/// The input's length chooses the kind of row and the options, so that every input stays a plain file.
fn read_as_any_kind(file: &[u8]) {
    let readers = [
        read::<PaymentRow>,
        read::<UserRow>,
        read::<SubscriptionRow>,
        read::<CodeRow>,
        read::<LedgerRow>,
    ];
    let options = match file.len() % 4 {
        0 => Options { date_format: Some("%d/%m/%Y".into()), ..Options::default() },
        1 => Options { time_zone: "America/Chicago".parse().ok(), ..Options::default() },
        2 => Options { encoding: Some("cp949".into()), ..Options::default() },
        _ => Options::default(),
    };
    readers[file.len() % readers.len()](file, &options);
}

fn read<R: Row>(file: &[u8], options: &Options) {
    perks_files::first_rows::<R>(Cursor::new(file), options).ok();
    perks_files::read::<R>(Cursor::new(file), options, |_| Ok(())).ok();
}

/// Mutating a zip file would only break its checksums. So the first line is a number format, the rest is a
/// sheet's rows, and the workbook is built around them.
fn read_sheet(input: &[u8]) {
    let (format, rows) = input.split_at(input.iter().position(|&byte| byte == b'\n').unwrap_or(0));
    let parts: [(&str, &[&[u8]]); 5] = [
        ("_rels/.rels", &[br#"<Relationships><Relationship Id="w" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument" Target="xl/workbook.xml"/></Relationships>"#]),
        ("xl/workbook.xml", &[br#"<workbook><sheets><sheet name="Sheet1" r:id="s"/></sheets></workbook>"#]),
        ("xl/_rels/workbook.xml.rels", &[br#"<Relationships><Relationship Id="s" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet" Target="worksheets/sheet1.xml"/></Relationships>"#]),
        ("xl/styles.xml", &[br#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode=""#, format, br#""/></numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="164"/><xf numFmtId="14"/></cellXfs></styleSheet>"#]),
        ("xl/worksheets/sheet1.xml", &[b"<worksheet><sheetData>", rows, b"</sheetData></worksheet>"]),
    ];
    let mut workbook = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        workbook.start_file(name, SimpleFileOptions::default()).unwrap();
        workbook.write_all(&content.concat()).unwrap();
    }
    read::<PaymentRow>(workbook.finish().unwrap().get_ref(), &Options::default());
}

fn read_webhook(body: &[u8]) {
    let secrets = Secrets { stripe: Some("secret".into()), revenuecat: None };
    assert!(!secrets.verify(Connector::Stripe, &String::from_utf8_lossy(body), b"{}"));
    for connector in [Connector::Stripe, Connector::RevenueCat] {
        webhook::problem_with(connector, body);
    }
}
