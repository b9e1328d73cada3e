//! The ways to find one scope's tasks.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::sync::Arc;

use triwire_core::TaskState;

use super::record::Record;
use crate::{MessageKey, Place, Query};

/// Up to this many tasks of a context are looked through, which saves the memory of an order.
const FEW_MEMBERS: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Index {
    all: Places,
    by_context: HashMap<Arc<str>, Members>,
    /// Its keys are hashes already, so a quick hash with a secret seed is enough.
    pub(super) by_message: foldhash::HashMap<MessageKey, Arc<str>>,
}

/// Tasks in order. An unfiltered page merges the tops of these few sets, so one order serves every listing.
#[derive(Debug, Default)]
struct Places(BTreeMap<TaskState, BTreeSet<Place>>);

/// The tasks of one context.
#[derive(Debug)]
enum Members {
    /// Most contexts have one task, which then takes no allocation.
    One((TaskState, Place)),
    Few(Vec<(TaskState, Place)>),
    Many(Places),
}

/// The places of a page and of one task more, in order, and the total.
type Found<'a> = (Vec<&'a Place>, usize);

impl Index {
    pub(super) fn is_empty(&self) -> bool {
        self.by_context.is_empty()
    }

    /// Moves a task from where it stood, if it stood anywhere, to where it stands now.
    pub(super) fn place(&mut self, record: &Record, old: Option<(TaskState, &Place)>) {
        let members = self.by_context.entry(record.context_id.clone()).or_insert(Members::NONE);
        if let Some((state, place)) = old {
            self.all.remove(state, place);
            members.remove(state, place);
        }
        self.all.insert(record.head.state, record.place.clone());
        members.insert(record.head.state, record.place.clone());
    }

    pub(super) fn remove(&mut self, record: &Record) {
        self.all.remove(record.head.state, &record.place);
        for message in &record.messages {
            self.by_message.remove(message);
        }
        if let Entry::Occupied(mut members) = self.by_context.entry(record.context_id.clone()) {
            members.get_mut().remove(record.head.state, &record.place);
            if members.get().is_empty() {
                members.remove();
            }
        }
    }

    pub(super) fn count(&self) -> impl Iterator<Item = (TaskState, u64)> {
        self.all.0.iter().map(|(state, places)| (*state, places.len() as u64))
    }

    /// The places in this state, oldest first.
    pub(super) fn in_state(&self, state: TaskState) -> impl Iterator<Item = &Place> {
        self.all.0.get(&state).into_iter().flatten()
    }

    pub(super) fn find(&self, query: &Query) -> Found<'_> {
        let (mut places, total) = match &query.context_id {
            None => self.all.find(query),
            Some(id) => self.by_context.get(id.as_str()).map(|members| members.find(query)).unwrap_or_default(),
        };
        places.sort_unstable_by(|a, b| b.cmp(a));
        places.truncate(query.limit.saturating_add(1));
        (places, total)
    }
}

impl Places {
    fn insert(&mut self, state: TaskState, place: Place) {
        self.0.entry(state).or_default().insert(place);
    }

    fn remove(&mut self, state: TaskState, place: &Place) {
        if let Some(places) = self.0.get_mut(&state) {
            places.remove(place);
        }
    }

    fn find(&self, query: &Query) -> Found<'_> {
        let recent = |place: &&Place| is_recent(query, place);
        let below = query.below.as_ref().map_or(Bound::Unbounded, Bound::Excluded);
        let mut places = Vec::new();
        let mut total = 0;
        for (_, set) in self.0.iter().filter(|(state, _)| has_state(query, **state)) {
            total += if query.since.is_some() { set.iter().rev().take_while(recent).count() } else { set.len() };
            let top = set.range((Bound::Unbounded, below)).rev().take_while(recent);
            places.extend(top.take(query.limit.saturating_add(1)));
        }
        (places, total)
    }
}

impl Members {
    const NONE: Self = Self::Few(Vec::new());

    fn is_empty(&self) -> bool {
        match self {
            Self::One(_) => false,
            Self::Few(few) => few.is_empty(),
            Self::Many(many) => many.0.values().all(BTreeSet::is_empty),
        }
    }

    fn insert(&mut self, state: TaskState, place: Place) {
        match self {
            Self::One(first) => *self = Self::Few(vec![first.clone(), (state, place)]),
            Self::Few(few) if few.is_empty() => *self = Self::One((state, place)),
            Self::Few(few) if few.len() < FEW_MEMBERS => few.push((state, place)),
            Self::Few(few) => {
                let mut many = Places::default();
                for (state, place) in few.drain(..).chain([(state, place)]) {
                    many.insert(state, place);
                }
                *self = Self::Many(many);
            }
            Self::Many(many) => many.insert(state, place),
        }
    }

    fn remove(&mut self, state: TaskState, place: &Place) {
        match self {
            Self::One((_, only)) if only == place => *self = Self::NONE,
            Self::One(_) => {}
            Self::Few(few) => few.retain(|(_, other)| other != place),
            Self::Many(many) => many.remove(state, place),
        }
    }

    fn find(&self, query: &Query) -> Found<'_> {
        let few = match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Few(few) => few,
            Self::Many(many) => return many.find(query),
        };
        let matches = few.iter().filter(|(state, place)| has_state(query, *state) && is_recent(query, place));
        let mut places: Vec<&Place> = matches.map(|(_, place)| place).collect();
        let total = places.len();
        places.retain(|place| query.below.as_ref().is_none_or(|below| *place < below));
        (places, total)
    }
}

fn has_state(query: &Query, state: TaskState) -> bool {
    query.state.is_none_or(|wanted| wanted == state)
}

fn is_recent(query: &Query, place: &Place) -> bool {
    query.since.is_none_or(|since| place.time >= since)
}
