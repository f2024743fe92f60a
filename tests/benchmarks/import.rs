//! `perks import`, from start to exit, beside `COPY` of the same rows into the same table.

use std::process::Command;

use crate::lab::{Lab, compare, median, note, peak_mib, timed};

const ROWS: i64 = 1_000_000;

struct Case {
    kind: &'static str,
    seed: &'static str,
    /// Makes the rows from `n`, in the file's columns and then in the table's.
    file: &'static str,
    table: &'static str,
    copied: &'static str,
}

const CASES: [Case; 3] = [
    Case {
        kind: "users",
        seed: "",
        file: "md5(n::text)::uuid AS user_id, date '2027-01-01' + n % 300 AS paid_until",
        table: "perks.users (id, paid_until, free_from)",
        copied: "md5(n::text)::uuid, date '2027-01-01' + n % 300, date '2027-01-01'",
    },
    Case {
        kind: "payments",
        seed: "INSERT INTO perks.users (id, free_from) SELECT md5(n::text)::uuid, 'epoch' FROM generate_series(0, 333333) AS n",
        file: "md5('p' || n)::uuid AS id, md5((n::bigint * 7919 % 333333)::text)::uuid AS user_id,
               date '2026-01-01' + n % 300 AS paid_at, 9900 AS amount, 'PAID' AS status",
        table: "perks.payments (id, user_key, paid_at, amount, status)",
        copied: "md5('p' || n)::uuid, n::bigint * 7919 % 333333, date '2026-01-01' + n % 300, 9900, 'PAID'",
    },
    Case {
        kind: "list",
        seed: "",
        file: "md5(n::text)::uuid AS user_id",
        table: "perks.list_members (list_id, user_id)",
        copied: "1, md5(n::text)::uuid",
    },
];

pub async fn against_copy(lab: &Lab) {
    for case in CASES {
        let seeded = lab.seeded(case.seed).await;
        let psql = |url: &str, command: String| {
            let mut psql = Command::new(lab.postgres.bin.join("psql"));
            assert!(
                psql.args([url, "-qc", &command.replace('\n', " ")]).status().unwrap().success()
            );
        };
        let [file, copied] = [("file", case.file), ("copied", case.copied)].map(|(name, columns)| {
            let path = lab.folder.path().join(name).display().to_string();
            psql(&seeded.url, format!("\\copy (SELECT {columns} FROM generate_series(1, {ROWS}) AS n) TO '{path}' CSV HEADER"));
            path
        });

        let (mut ours, mut copies, mut peak) = (Vec::new(), Vec::new(), 0.0);
        for _ in 0..3 {
            let database = lab.copy(&seeded).await;
            let copy = format!("\\copy {} FROM '{copied}' CSV HEADER", case.table);
            copies.push(timed(async { psql(&database.url, copy) }).await.as_secs_f64());
            database.remove().await;

            let database = lab.copy(&seeded).await;
            let dev = database.serve();
            ours.push(timed(async { dev.run(&["import", case.kind, &file]) }).await.as_secs_f64());
            peak = peak_mib(dev.process.0.id());
            database.remove().await;
        }
        compare(
            &format!("Import, 1,000,000 {} rows", case.kind),
            median(ours),
            "COPY",
            median(copies),
            "s",
        );
        note("Peak memory of the API meanwhile", format!("{peak:.0} MiB"));
    }
}
