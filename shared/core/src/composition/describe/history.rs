//! A user's history, in words.

use crate::access::PaidUntil;
use crate::access::log::{CancelCause, SubscriptionChange as Change, SubscriptionEvent};
use crate::gift::{Gift, Source};
use crate::history::{Facts, What};
use crate::message;
use crate::message::Message;
use crate::points::set_aside::{Hold, Pending};
use crate::points::{EntryKind, LedgerEntry, PointsSource};
use crate::time::FOREVER;
use crate::words::{Unit, counted, span, time};
use chrono_tz::Tz;

pub fn entry(entry: &LedgerEntry) -> Message {
    match entry.kind {
        _ if entry.revokes.is_some() => message!("entry_revokes", "Adjustment revoked"),
        _ if entry.source == PointsSource::Merge => message!("entry_merged", "Moved by a merge"),
        EntryKind::Clawback
            if entry.amount == 0 && entry.waived == 0 && entry.order_id.is_some() =>
        {
            message!("entry_repaid", "Debt repaid from a hold")
        }
        EntryKind::Earn => message!("entry_earn", "Earned"),
        EntryKind::Use => message!("entry_use", "Spent"),
        EntryKind::Refund => message!("entry_refund", "Refunded"),
        EntryKind::Expired => message!("entry_expired", "Expired"),
        EntryKind::Clawback => message!("entry_clawback", "Taken back"),
    }
}

pub fn source(source: Source) -> Message {
    match source {
        Source::Campaign => message!("source_campaign", "Campaign"),
        Source::Support => message!("source_support", "Support gift"),
        Source::Coupon => message!("source_coupon", "Coupon"),
        Source::Offer => message!("source_offer", "Offer"),
    }
}

/// One event of a user's history.
pub struct EventLine {
    pub what: Message,
    pub effect: Message,
    pub why: String,
    pub who: String,
}

pub fn event(event: &What, zone: Tz) -> EventLine {
    let line = |what, effect, why: Option<&String>, who: Option<&String>| EventLine {
        what,
        effect,
        why: why.cloned().unwrap_or_default(),
        who: who.cloned().unwrap_or_default(),
    };
    match event {
        What::Billing(facts) => line(
            message!("event_billing", "Billing"),
            billing(facts, zone),
            None,
            Some(&facts.actor),
        ),
        What::Gift(gift) => {
            let claim = gift
                .name
                .as_ref()
                .zip(gift.reference.as_ref())
                .map(|(offer, reference)| format!("{offer}: {reference}"));
            let why = claim.as_ref().or(gift.name.as_ref()).or(gift.reason.as_ref());
            line(source(gift.source), given(gift, zone), why, gift.actor.as_ref())
        }
        What::Revocation(gift) => {
            let (why, who) =
                gift.revoked.as_ref().map(|revoked| (&revoked.reason, &revoked.actor)).unzip();
            line(message!("event_revocation", "Revoked"), removed(gift), why, who)
        }
        What::Subscription(event) => {
            let (what, effect) = subscription_event(event, zone);
            line(what, effect, event.detail.as_ref(), Some(&event.actor))
        }
        What::Points(entry) => {
            let effect =
                points_of(entry.amount, entry.order_id.as_deref(), entry.line_id.as_deref());
            line(self::entry(entry), effect, entry.reason.as_ref(), entry.actor.as_ref())
        }
        What::Hold(held) => {
            line(message!("event_hold", "Held"), hold(held, zone), None, Some(&held.actor))
        }
        What::Pending(row) => {
            let why = row.reason.as_ref().map(ToString::to_string);
            line(
                message!("event_pending", "Pending"),
                pending(row, zone),
                why.as_ref(),
                Some(&row.actor),
            )
        }
        What::Merge(merge) => {
            let (from, into) = (&*merge.merged_id, &*merge.into_id);
            let effect = message!("merged_into", "{from} was merged into {into}", from, into);
            line(message!("event_merge", "Merge"), effect, None, Some(&merge.actor))
        }
    }
}

fn points_of(amount: i64, order: Option<&str>, line: Option<&str>) -> Message {
    let points = counted(amount, Unit::Point);
    match (order, line) {
        (Some(order), Some(line)) => {
            message!("points_of_line", "{points}, order {order}, line {line}", points, order, line)
        }
        (Some(order), None) => {
            message!("points_of_order", "{points}, order {order}", points, order)
        }
        _ => points,
    }
}

fn hold(hold: &Hold, zone: Tz) -> Message {
    let (points, until) =
        (points_of(hold.amount, Some(&hold.order_id), None), time(hold.expires_at, zone));
    let captured = counted(hold.captured, Unit::Point);
    match hold.ended_at {
        _ if hold.captured > 0 => {
            message!("hold_captured", "{points}; {captured} captured", points, captured)
        }
        Some(end) if end < hold.expires_at => {
            message!("hold_released", "{points}; released", points)
        }
        _ => message!("hold_until", "{points}, until {until}", points, until),
    }
}

fn pending(row: &Pending, zone: Tz) -> Message {
    let points = points_of(row.amount, row.order_id.as_deref(), row.line_id.as_deref());
    match row.available_at.map(|at| time(at, zone)) {
        _ if row.amount < 0 => points,
        Some(until) => message!("pending_until", "{points}, spendable from {until}", points, until),
        None => message!(
            "pending_until_confirmed",
            "{points}, spendable once the order is confirmed",
            points
        ),
    }
}

/// `name` is that of a campaign.
pub fn points_source(source: PointsSource, name: Option<&str>) -> Message {
    match source {
        PointsSource::Orders => message!("source_orders", "Orders"),
        PointsSource::Campaign(id) => {
            let (id, name) = (id.0, name.unwrap_or_default());
            message!("source_named_campaign", "Campaign {id}: {name}", id, name)
        }
        PointsSource::Coupons => message!("source_coupons", "Coupons and offers"),
        PointsSource::Staff => message!("source_staff", "Staff"),
        PointsSource::OldLedger => message!("source_old_ledger", "The old ledger"),
        PointsSource::Erasure => message!("source_erasure", "Erased users"),
        PointsSource::Merge => message!("entry_merged", "Moved by a merge"),
    }
}

fn billing(facts: &Facts, zone: Tz) -> Message {
    match facts.paid_until {
        _ if facts.closed => message!("billing_closed", "Closed"),
        _ if facts.organization => message!("billing_organization", "In an organization"),
        Some(PaidUntil::At(until)) => {
            let until = time(until.end(zone), zone);
            message!("billing_paid_until", "Paid until {until}", until)
        }
        Some(PaidUntil::Forever) => message!("billing_forever", "Paid for ever"),
        None => message!("billing_not_paying", "Not paying"),
    }
}

fn given(gift: &Gift, zone: Tz) -> Message {
    let reward = gift.reward;
    match gift.after.filter(|_| gift.seconds > 0).map(|after| time(after, zone)) {
        Some(until) => message!("gift_extends", "{reward}, so access until {until}", reward, until),
        None => reward.into(),
    }
}

fn removed(Gift { revoked, reward, lot_id, .. }: &Gift) -> Message {
    if reward.batch().is_some() {
        let reward = *reward;
        return message!(
            "code_withdrawn",
            "{reward}, which stopped working if it was unused",
            reward
        );
    }
    let (points, seconds) = revoked
        .as_ref()
        .map_or((0, 0), |revoked| (revoked.removed_points, revoked.removed_seconds));
    let (removed, reward) =
        (if lot_id.is_some() { counted(points, Unit::Point) } else { span(seconds) }, *reward);
    match revoked
        .as_ref()
        .map(|revoked| revoked.deferred_seconds)
        .filter(|&seconds| seconds > 0)
        .map(span)
    {
        Some(kept) => message!(
            "gift_removed_in_part",
            "{removed} unused, out of {reward}; {kept} stayed, because a charge had been moved",
            removed,
            reward,
            kept
        ),
        None => message!("gift_removed", "{removed} unused, out of {reward}", removed, reward),
    }
}

pub fn cause(cause: CancelCause) -> Message {
    match cause {
        CancelCause::Refused => message!("cause_refused", "the provider refused"),
        CancelCause::Changed => message!("cause_changed", "the subscription had changed"),
        CancelCause::Charged => message!("cause_charged", "the user was charged first"),
        CancelCause::Ended => message!("cause_ended", "the subscription ended"),
        CancelCause::Withdrawn => message!("cause_withdrawn", "it was withdrawn"),
    }
}

/// What happened, and its effect.
fn subscription_event(event: &SubscriptionEvent, zone: Tz) -> (Message, Message) {
    let (id, from, to) = (
        event.subscription_id.as_deref().unwrap_or_default(),
        &time(event.from, zone),
        &time(event.to, zone),
    );
    let why = event.reason.map_or_else(|| "".into(), cause);
    let effect = match event.change {
        Change::Reported if event.to == Some(FOREVER) => {
            message!("reported_forever", "{id} is paid for ever", id)
        }
        Change::Reported if event.renews == Some(true) => {
            message!("reported_renewing", "{id} is paid until {to}, and renews", id, to)
        }
        Change::Reported => {
            message!("reported_ending", "{id} is paid until {to}, and does not renew", id, to)
        }
        Change::TransferredIn => message!("transferred_in", "{id} came from another user", id),
        Change::TransferredOut => message!("transferred_out", "{id} went to another user", id),
        Change::DeferralAsked => {
            message!("deferral_asked", "Asked to move the charge of {from} to {to}", from, to)
        }
        Change::DeferralConfirmed => {
            message!("deferral_moved", "The charge of {from} moved to {to}", from, to)
        }
        Change::DeferralCancelled => {
            message!(
                "deferral_not_moved",
                "The charge of {from} did not move, because {why}. The time is still queued",
                from,
                why
            )
        }
        Change::DeferralCut => message!(
            "deferral_cut",
            "The time from {from} to {to} is back in the queue, because {why}",
            from,
            to,
            why
        ),
        Change::TimeGivenBack => {
            let length = span(event.seconds.unwrap_or(0));
            message!(
                "time_given_back",
                "{length} of free time came back, having run in a paid period",
                length
            )
        }
    };
    match event.change {
        Change::Reported | Change::TransferredIn | Change::TransferredOut => {
            (message!("event_subscription", "Subscription"), effect)
        }
        Change::TimeGivenBack => (message!("event_billing", "Billing"), effect),
        _ => (message!("event_deferral", "Deferral"), effect),
    }
}
