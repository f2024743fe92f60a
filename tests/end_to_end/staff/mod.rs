//! What keeps staff from costly mistakes, and what helps them answer a customer.

mod approval;
mod limits;
mod log;
mod pages;
mod search;
