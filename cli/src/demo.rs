//! `perks demo`: the product at work on a private database, through its own API.

use std::time::Instant;

use anyhow::{Result, ensure};
use chrono::{TimeDelta, Utc};
use chrono_tz::Asia::Seoul;
use perks_core::access::AccessStatus;
use perks_core::campaign::{Campaign, Explanation, Preview, Status};
use perks_core::coupon::batch::Batch;
use perks_core::coupon::recall::Recalled;
use perks_core::page::Page;
use perks_core::subscription::Due;
use perks_core::time::{Moment, Time};
use perks_core::words::number;
use serde_json::{Value, json};

use crate::client::Client;
use crate::dev::Stack;
use crate::import::Spool;
use crate::{audit, clock, progress};

#[derive(clap::Args)]
pub struct Args {
    /// How many users to make up
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(10..=10_000_000))]
    users: u32,
}

pub async fn run(args: Args) -> Result<()> {
    println!("Starting a private PostgreSQL, on a test clock.");
    let stack =
        Stack::standing_at(Moment::Day(Utc::now().with_timezone(&Seoul).date_naive()), Seoul)
            .await?;
    let client = Client::new(&stack.url, &stack.key)?;

    let now = perks_core::clock::read(&stack.db).await?.now;
    import_payments(&client, args.users, now).await?;
    run_campaign(&client, now).await?;
    spend_points(&client, now).await?;
    redeem_and_recall(&client).await?;
    charge_whoever_is_due(&client, now).await?;

    println!("\n{}", audit::verdict(&perks_core::audit::run(&stack.db).await?)?);
    println!("Next: `perks dev` serves the same API for you to try.");
    Ok(())
}

/// Every fifth user last paid over a year ago, and user-1 has a subscription that renews in 20 days.
async fn import_payments(client: &Client, users: u32, now: Time) -> Result<()> {
    let mut spool = Spool::new()?;
    for n in 1..=users {
        let days_ago = if n % 5 == 0 { 500 } else { 1 + n % 360 };
        let paid_at = now - TimeDelta::days(days_ago.into());
        let (id, user_id) = (format!("payment-{n}"), format!("user-{n}"));
        spool.push(
            &id,
            &json!({ "id": id, "user_id": user_id, "paid_at": paid_at, "status": "PAID" }),
        )?;
    }
    spool.send(client, &["admin", "imports", "payments"]).await?;
    let paid_until = json!({ "paid_until": now + TimeDelta::days(20) });
    client
        .put::<AccessStatus>(&["users", "user-1", "subscriptions", "monthly"], &paid_until)
        .await?;
    println!("Imported made-up payments for {} users.", number(users.into()));
    Ok(())
}

async fn run_campaign(client: &Client, now: Time) -> Result<()> {
    println!("\nA campaign: 3 free months for everyone who paid in the last year");
    let audience = json!({ "paid_from": now - TimeDelta::days(365), "paid_through": now });
    let mut plan = json!({ "audience": audience, "reward": { "months": 3 } });
    let preview: Preview = client.post(&["admin", "campaigns", "preview"], &plan).await?;
    let (users, charges) = (number(preview.targets), preview.charges.charges_to_move);
    println!("  The preview finds {users} users, and {charges} charge to move.");

    (plan["name"], plan["scheduled_at"]) = (json!("Chuseok"), json!("now"));
    let started = Instant::now();
    let campaign: Campaign = client.post(&["admin", "campaigns"], &plan).await?;
    let Campaign { id, status, counts, .. } = progress::follow(client, campaign).await?;
    ensure!(status == Status::Completed, "the campaign stopped as {status}");
    let (granted, failed) = (number(counts.completed), counts.failed);
    println!("  {status} in {:.1?}: {granted} granted, {failed} failed.", started.elapsed());

    for user in ["user-1", "user-2", "user-5"] {
        match client.get(&["admin", "campaigns", &id.to_string(), "users", user]).await? {
            Explanation::Target { grant, .. } => {
                println!(
                    "  {user}: access until {} became {}.",
                    day(grant.before),
                    day(grant.after)
                );
            }
            Explanation::NotATarget { detail, .. } => println!("  {user} got nothing: {detail}."),
        }
    }
    Ok(())
}

async fn spend_points(client: &Client, now: Time) -> Result<()> {
    println!("\nPoints: user-2 earns 300 that never expire, and 500 that expire tomorrow");
    let write = async |action: &str, body: Value| -> Result<Value> {
        client.post(&["users", "user-2", "points", action], &body).await
    };
    let expiry = now + TimeDelta::days(1);
    write("earn", json!({ "amount": 300 })).await?;
    write("earn", json!({ "amount": 500, "expires_at": expiry })).await?;
    let spent = write("spend", json!({ "amount": 600, "order_id": "order-1" })).await?;
    let parts =
        spent["usages"].as_array().into_iter().flatten().map(|usage| usage["amount"].to_string());
    let parts = parts.collect::<Vec<_>>().join(" + ");
    println!("  An order spends {parts}, soonest expiry first. Balance {}.", spent["balance"]);

    clock::move_to(client, expiry).await?;
    let refund = write("refund", json!({ "order_id": "order-1" })).await?;
    let (refunded, expired, balance) =
        (&refund["refunded"], &refund["expired"], &refund["balance"]);
    println!(
        "  A day later it is cancelled: {refunded} come back, of which {expired} have expired. Balance {balance}."
    );
    Ok(())
}

async fn redeem_and_recall(client: &Client) -> Result<()> {
    println!("\nCoupons: 1,000 codes for 7 free days");
    let batch =
        json!({ "name": "Autumn fair", "reward": { "days": 7 }, "count": 1_000, "prefix": "FALL" });
    let id = client.post::<Batch>(&["admin", "coupon-batches"], &batch).await?.id.to_string();
    let codes: Value = client.get(&["admin", "coupon-batches", &id, "codes"]).await?;
    let typed =
        codes["data"][0]["code"].as_str().unwrap_or_default().to_lowercase().replace('-', " ");
    let redeemed: AccessStatus =
        client.post(&["users", "user-5", "coupons", "redeem"], &json!({ "code": typed })).await?;
    println!(
        "  user-5 types \"{typed}\": tier {}, until {}.",
        redeemed.tier,
        day(redeemed.access_until)
    );

    let recall = json!({ "scope": "all", "reason": "The codes leaked" });
    let recalled: Recalled =
        client.post(&["admin", "coupon-batches", &id, "revoke"], &recall).await?;
    progress::follow_job(client, "Recalling", recalled.job_id).await?;
    let after: AccessStatus = client.get(&["users", "user-5", "tier"]).await?;
    println!(
        "  The batch leaks and is recalled: {} codes disabled, and user-5 is {} again.",
        recalled.disabled, after.tier
    );
    Ok(())
}

async fn charge_whoever_is_due(client: &Client, start: Time) -> Result<()> {
    let first_charge = start + TimeDelta::days(20);
    let status: AccessStatus = client.get(&["users", "user-1", "tier"]).await?;
    let moved_to = status.next_charge_at.unwrap_or(first_charge);
    println!(
        "\nA subscriber: the campaign moved user-1's next charge from {} to {}",
        day(Some(first_charge)),
        day(Some(moved_to))
    );
    for today in [first_charge, moved_to] {
        clock::move_to(client, today).await?;
        let due: Page<Due> = client.get(&["subscriptions", "due"]).await?;
        let status: AccessStatus = client.get(&["users", "user-1", "tier"]).await?;
        let due = due.data.first().map_or("nobody".into(), |due| due.user_id.to_string());
        println!(
            "  On {}, {due} is due to be charged, and user-1's tier is {}.",
            day(Some(today)),
            status.tier
        );
    }
    Ok(())
}

fn day(time: Option<Time>) -> String {
    time.map_or("(none)".into(), |time| time.with_timezone(&Seoul).date_naive().to_string())
}
