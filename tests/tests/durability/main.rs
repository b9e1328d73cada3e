//! What is stored stays true: stores, recovery, waits, streams that resume, and housekeeping.

mod stores;
