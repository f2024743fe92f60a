//! Holds. Held points are out of their lots, so nothing else can spend or expire them, but the ledger still
//! counts them.

use postgres_types::Json;

use super::{Wallet, Whole};
use crate::points::set_aside::Hold;
use crate::points::{EntryDetails, EntryKind, Move, Refusal, Usage};
use crate::time::Time;
use crate::values::Reference;

impl Wallet<Whole> {
    /// The position of an order's open hold.
    pub fn hold_of(&self, order_id: &Reference) -> Option<usize> {
        self.holds.iter().position(|hold| hold.is_open() && hold.order_id == *order_id)
    }

    pub fn hold(
        &mut self,
        amount: i64,
        order_id: &Reference,
        expires_at: Time,
        actor: &str,
    ) -> Result<(), Refusal> {
        let parts = Json(self.take_or_refuse(amount)?);
        let (user_key, order_id, actor) = (self.user.key, order_id.clone(), actor.into());
        self.holds.push(Hold {
            user_key,
            id: None,
            order_id,
            amount,
            captured: 0,
            expires_at,
            ended_at: None,
            actor,
            parts,
        });
        Ok(())
    }

    /// Spends the held points that expire soonest, even if they have expired meanwhile, and releases the rest.
    pub fn capture(
        &mut self,
        position: usize,
        amount: Option<i64>,
        details: EntryDetails,
    ) -> Result<Vec<Usage>, Refusal> {
        let held = self.holds[position].amount;
        let amount = amount.unwrap_or(held);
        if amount > held {
            return Err(Refusal::CaptureExceedsHold { held });
        }
        let (spent, _) = split(&self.held_parts(position), amount);
        let usages = spent.iter().map(Usage::from).collect();
        self.book(EntryKind::Use, spent, details);
        self.end_hold(position, amount);
        Ok(usages)
    }

    /// A hold's moves, with their lots' expiry as it is now: activating a ledger migration gives converted lots one.
    pub(super) fn held_parts(&self, position: usize) -> Vec<Move> {
        let dated = |part: &Move| Move {
            expires_at: self
                .position(part.lot.0)
                .map_or(part.expires_at, |at| self.lots[at].expires_at),
            ..*part
        };
        self.holds[position].parts.0.iter().map(dated).collect()
    }

    /// What is not captured goes back as a refund would: it repays debt, and leaves a lot that has ended.
    pub fn end_hold(&mut self, position: usize, captured: i64) {
        let hold = &mut self.holds[position];
        (hold.ended_at, hold.captured) = (Some(self.now), captured);
        let (_, released) = split(&hold.parts.0, captured);
        let details =
            EntryDetails { order_id: Some(hold.order_id.clone()), ..EntryDetails::default() };
        let credits =
            Vec::from_iter(released.iter().map(|part| self.credit(part.lot, -part.amount)));
        // The user's total does not change, but the ledger must show which lots paid the debt.
        let repaying = credits.iter().filter(|credit| credit.repaid > 0);
        let moves = Vec::from_iter(repaying.map(|credit| Move {
            amount: -credit.repaid,
            repaid: 0,
            ..*credit
        }));
        if !moves.is_empty() {
            self.push_entry(EntryKind::Clawback, 0, moves, details.clone());
        }
        self.remove_what_cannot_stay(&credits, details);
    }
}

/// The moves that take the first so many points, and those that take the rest.
fn split(parts: &[Move], mut first: i64) -> (Vec<Move>, Vec<Move>) {
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for part in parts {
        let taken = first.min(-part.amount);
        first -= taken;
        before.extend((taken > 0).then_some(Move { amount: -taken, ..*part }));
        after.extend(
            (taken < -part.amount).then_some(Move { amount: part.amount + taken, ..*part }),
        );
    }
    (before, after)
}
