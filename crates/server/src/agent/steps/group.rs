//! For code that makes steps on behalf of an agent, as a library does.

use std::fmt;

use super::record::used_twice;
use super::slot::is_in_step;
use crate::{AgentError, Turn};

/// Several steps that act as one, from [`Turn::group`].
#[must_use = "dropping a group frees its names"]
pub struct Group<'a> {
    turn: &'a Turn,
    name: String,
    is_reopened: bool,
    is_finished: bool,
}

impl Turn {
    /// Claims a name for steps whose own names begin with it and `/`. If the group is dropped before it is
    /// [finished](Group::finish), as by a `select!` in a loop, it can be made again and goes on from its stored steps.
    ///
    /// # Errors
    /// If the name is taken, or no step can be made here.
    pub fn group(&self, name: &str) -> Result<Group<'_>, AgentError> {
        self.0.check_name(name)?;
        let mut journal = self.0.journal();
        if !journal.names.insert(name.into()) {
            return Err(used_twice(name));
        }
        let is_reopened = journal.count_use(name) > 1;
        Ok(Group { turn: self, name: name.into(), is_reopened, is_finished: false })
    }

    /// A name that is new each time that the function comes here, and yet the same when it is replayed. It is new in
    /// each turn too, and after each [`Outcome::waiting`](crate::Outcome::waiting).
    pub fn next_name(&self, stem: &str) -> String {
        // A replay skips what is inside a finished step, so that must not count.
        if is_in_step() {
            return stem.into();
        }
        let stem = format!("{stem}/{}", super::reports::scope(&self.0.run_state));
        format!("{stem}/{}", self.0.journal().count_use(&stem))
    }

    /// False inside a step, and outside the agent's `run`, as in a clean-up or an extension.
    pub fn can_take_steps(&self) -> bool {
        self.0.steps.is_driven() && !is_in_step()
    }
}

impl Group<'_> {
    /// Whether this run has made and dropped a group of this name before.
    pub fn is_reopened(&self) -> bool {
        self.is_reopened
    }

    /// Its names stay taken.
    pub fn finish(mut self) {
        self.is_finished = true;
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        if self.is_finished {
            return;
        }
        let prefix = format!("{}/", self.name);
        let names = &mut self.turn.0.journal().names;
        let inner: Vec<String> =
            names.range(prefix.clone()..).take_while(|it| it.starts_with(&prefix)).cloned().collect();
        for name in inner.iter().chain([&self.name]) {
            names.remove(name);
        }
    }
}

impl fmt::Debug for Group<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Group").field("name", &self.name).finish_non_exhaustive()
    }
}
