//! Tests that run the binary as a user does.

mod action;
mod cases;
mod diff;
mod fix;
mod html;
mod manual;
mod recorded;
mod sarif;
mod secrets;
mod snapshot;
mod stale;
mod sturdy;
mod support;
