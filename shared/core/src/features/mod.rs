//! The ways in which things are given: campaigns, coupons, the billing connectors and the ledger
//! migration. Also how the host hears of them: webhooks and notices. A checkup tries the stack that they run on.

pub mod campaign;
pub mod checkup;
pub mod connector;
pub mod coupon;
pub mod ledger_migration;
pub mod notice;
pub mod results;
pub mod webhook;
