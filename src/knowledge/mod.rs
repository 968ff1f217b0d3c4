//! What tools, commands, credentials and sentences mean, from the data in `rules/`. Nothing here knows a host's files.

pub mod catalog;
pub mod classifier;
pub mod commands;
pub mod dates;
pub mod guards;
pub mod owners;
pub mod pages;
pub mod policies;
pub mod programs;
pub mod secrets;
pub mod zones;
