//! What is stored stays true: stores, recovery, waits, streams that resume, and housekeeping.

mod clean_up;
mod crashes;
mod damage;
mod database;
mod file;
mod format_2;
mod formats;
mod heavy;
mod housekeeping;
mod large_files;
mod model;
mod notifications;
mod operator;
mod postgres;
mod queued;
mod recovery;
mod resuming;
mod sizes;
mod snapshots;
mod steps;
mod stores;
mod support;
mod waiting;
