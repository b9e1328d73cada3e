//! The JSON of a snapshot's summary and notes. Stores keep it, so it only ever gains fields with defaults.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use triwire_core::log::{Checkpoint, Origin, Resumption, Wait};
use triwire_core::{ProtoValue, Task};

use crate::{RunState, Wake};

#[derive(Serialize, Deserialize)]
pub(super) struct Summary {
    /// Without its history and artifacts.
    pub(super) task: Task,
    /// The length of its history.
    pub(super) messages: usize,
}

/// A [`RunState`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Notes {
    checkpoints: Vec<Arc<Checkpoint>>,
    inbox: Vec<Arc<Checkpoint>>,
    message_index: usize,
    origin: Option<Arc<Origin>>,
    wait: Option<Box<Wait>>,
    waits: u32,
    wake: Option<SavedWake>,
    resumed: Option<Resumption>,
    handed_over: bool,
    crashes: u32,
    queued: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum SavedWake {
    Signal(ProtoValue),
    Deadline,
}

impl From<RunState> for Notes {
    fn from(state: RunState) -> Self {
        let RunState {
            checkpoints,
            inbox,
            message_index,
            origin,
            wait,
            waits,
            wake,
            resumed,
            handed_over,
            crashes,
            queued,
        } = state;
        let checkpoints = checkpoints.into_values().collect();
        let wake = wake.map(|wake| match wake {
            Wake::Signal(value) => SavedWake::Signal(value.into()),
            Wake::Deadline => SavedWake::Deadline,
        });
        Self { checkpoints, inbox, message_index, origin, wait, waits, wake, resumed, handed_over, crashes, queued }
    }
}

impl From<Notes> for RunState {
    fn from(notes: Notes) -> Self {
        let Notes {
            checkpoints,
            inbox,
            message_index,
            origin,
            wait,
            waits,
            wake,
            resumed,
            handed_over,
            crashes,
            queued,
        } = notes;
        let checkpoints = checkpoints.into_iter().map(|saved| (saved.key.clone(), saved)).collect();
        let wake = wake.map(|wake| match wake {
            SavedWake::Signal(value) => Wake::Signal(value.0),
            SavedWake::Deadline => Wake::Deadline,
        });
        Self { checkpoints, inbox, message_index, origin, wait, waits, wake, resumed, handed_over, crashes, queued }
    }
}
