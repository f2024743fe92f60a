//! The ways in which things are given: campaigns, coupons and the ledger migration.

pub mod campaign;
pub mod coupon;
pub mod ledger_migration;
