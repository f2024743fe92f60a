//! The search box over 1,000,000 users, and what its index costs a write.

use serde_json::{Value, json};

use crate::lab::{Lab, compare, median, timed};

/// Half have an e-mail address as their label, and half a Korean name.
const USERS: &str = "
    INSERT INTO perks.users (id, free_from, label)
    SELECT 'cus_' || left(md5(n::text), 14), 'epoch', CASE WHEN n % 2 = 0 THEN left(md5('a' || n), 9) || '@example.com'
        ELSE chr(44032 + n % 97 * 28) || chr(44032 + n % 389 * 28) || chr(44032 + n % 397 * 28) END
    FROM generate_series(1, 1000000) AS n";

pub async fn among_a_million(lab: &Lab) {
    let database = lab.seeded(USERS).await;
    let (dev, sql) = (database.serve(), database.sql().await);
    let client = dev.client();
    for (what, part, remainder) in [
        ("the middle of an id", "substr(id, 8, 8)", 0),
        ("an e-mail address", "substr(label, 3)", 0),
        ("a Korean given name", "substr(label, 2)", 1),
    ] {
        let sample =
            format!("SELECT {part} FROM perks.users WHERE key % 90000 = {remainder} AND key > 1");
        let (mut ours, mut scans) = (Vec::new(), Vec::new());
        for row in sql.query(&sample, &[]).await.unwrap() {
            let words: String = row.get(0);
            let search = async {
                let found: Value =
                    client.post(&["admin", "search"], &json!({ "q": words })).await.unwrap();
                assert_ne!(found["users"], json!([]));
            };
            ours.push(timed(search).await.as_secs_f64() * 1e3);
            let scan = format!(
                "SELECT count(*) FROM perks.users WHERE id ILIKE '%{words}%' OR label ILIKE '%{words}%'"
            );
            scans.push(database.time(&scan).await.as_secs_f64() * 1e3);
        }
        compare(
            &format!("Search for {what}"),
            median(ours),
            "a scan with ILIKE",
            median(scans),
            "ms",
        );
    }
    let more = |tag: &str| USERS.replace("'cus_'", tag).replace("1000000", "50000");
    let indexed = database.time(&more("'one_'")).await.as_secs_f64();
    database.time("DROP INDEX perks.users_by_any_part").await;
    compare(
        "Storing 50,000 more users",
        indexed,
        "without the index",
        database.time(&more("'two_'")).await.as_secs_f64(),
        "s",
    );
}
