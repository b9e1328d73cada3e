//! Erasing a caller, a context or a task.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use triwire_core::{Caller, Error, ErrorKind, Result};
use triwire_server::store::operator::Search;
use triwire_server::store::{Detail, Query, Scope, Selection, StoreError, TaskKey};

use crate::{Operator, failed, operable};

/// Tasks are deleted this many at a time, so that other writes are not held up.
const BATCH: usize = 100;

/// What to erase: the tasks that meet all that is named here. They must have one owner.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Erasure {
    /// The owner's name. Alone, it also erases that owner's uploads.
    pub caller: Option<String>,
    /// Who vouches for the name, where several do.
    pub realm: Option<String>,
    /// The context's id.
    pub context: Option<String>,
    /// The task's id.
    pub task: Option<String>,
    /// Only counts.
    pub dry_run: bool,
}

impl Erasure {
    /// All that the caller of this name has.
    pub fn of_caller(name: impl Into<String>) -> Self {
        Self { caller: Some(name.into()), ..Self::default() }
    }

    /// The tasks of one context.
    pub fn of_context(id: impl Into<String>) -> Self {
        Self { context: Some(id.into()), ..Self::default() }
    }

    /// One task.
    pub fn of_task(id: impl Into<String>) -> Self {
        Self { task: Some(id.into()), ..Self::default() }
    }
}

/// What an [`Erasure`] has erased, or would.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Erased {
    /// The owner's name.
    pub caller: String,
    /// Who vouches for that name.
    pub realm: String,
    /// How many tasks.
    pub tasks: usize,
}

impl Operator {
    /// Deletes tasks with their files, webhooks, signals and message keys, and has the store drop what they leave in its
    /// own files. A run is stopped, and nothing that the task deferred is done.
    ///
    /// # Errors
    /// If it names nothing, no task matches, or tasks of several owners do. Nothing is erased then.
    pub async fn erase(&self, erasure: &Erasure) -> Result<Erased> {
        let names = Vec::from_iter([&erasure.caller, &erasure.context, &erasure.task].into_iter().flatten());
        if names.is_empty() || names.iter().any(|name| name.trim().is_empty()) {
            return Err(Error::invalid(
                "the erasure",
                "must name a caller, a context or a task, and none may be empty",
            ));
        }
        let store = operable(self.store())?;
        let is_whole_caller = erasure.context.is_none() && erasure.task.is_none();
        let mut by_scope = self.matching(erasure).await?;
        // With the realm, the owner is known even if all that is left is uploads.
        if let (Some(name), Some(realm), true) =
            (&erasure.caller, &erasure.realm, is_whole_caller && by_scope.is_empty())
        {
            by_scope.entry(Scope::new("", &Caller::new(name).with_realm(realm).id())).or_default();
        }
        if by_scope.is_empty() && !erasure.dry_run {
            // An earlier try may have deleted the tasks, and failed at this.
            store.purge(Vec::new()).await.map_err(failed)?;
        }
        let owner = only_owner(by_scope.keys())?;
        let (realm, caller) = owner.realm_and_name();
        let mut erased = Erased { caller: caller.into(), realm, tasks: by_scope.values().map(BTreeSet::len).sum() };
        if erasure.dry_run {
            return Ok(erased);
        }

        for tenant in self.handler.tenants().iter().map(String::as_str).chain([""]).filter(|_| is_whole_caller) {
            by_scope.entry(Scope::new(tenant, &owner.owner)).or_default();
        }
        let mut signal_keys = Vec::new();
        erased.tasks = 0;
        for (scope, ids) in by_scope {
            let mut ids = Vec::from_iter(ids);
            erased.tasks += self.delete(&scope, &ids, &mut signal_keys).await?;
            // The index may have moved a task while it was being read.
            while erasure.task.is_none() {
                let left = self.left_in(&scope, erasure.context.clone()).await?;
                erased.tasks += self.delete(&scope, &left, &mut signal_keys).await?;
                let is_last = left.len() < BATCH;
                ids.extend(left);
                if is_last {
                    break;
                }
            }
            if let Some(files) = self.handler.file_backend() {
                files.erase(&scope, (!is_whole_caller).then_some(&ids)).await?;
            }
        }
        store.purge(signal_keys).await.map_err(failed)?;
        Ok(erased)
    }

    async fn matching(&self, erasure: &Erasure) -> Result<HashMap<Scope, BTreeSet<String>>> {
        let mut by_scope: HashMap<Scope, BTreeSet<String>> = HashMap::new();
        let mut add = |key: TaskKey| {
            let (realm, name) = key.scope.realm_and_name();
            let fits = |wanted: &Option<String>, real: &str| wanted.as_ref().is_none_or(|wanted| wanted == real);
            if fits(&erasure.caller, name) && fits(&erasure.realm, &realm) && fits(&erasure.task, &key.id) {
                by_scope.entry(key.scope).or_default().insert(key.id.to_string());
            }
        };
        match (&erasure.task, &erasure.context) {
            (Some(id), None) => self.store().find(id).await.map_err(failed)?.into_iter().for_each(add),
            _ => {
                let mut search = Search::default();
                search.caller.clone_from(&erasure.caller);
                search.context.clone_from(&erasure.context);
                self.index.catch_up_fully().await?;
                self.scan(search, |listing| add(listing.key)).await?;
            }
        }
        Ok(by_scope)
    }

    async fn left_in(&self, scope: &Scope, context_id: Option<String>) -> Result<Vec<String>> {
        let mut query = Query::new(BATCH, Detail::WithoutArtifacts);
        query.context_id = context_id;
        query.history = 0;
        Ok(self.store().list(scope, &query).await.map_err(failed)?.tasks.into_iter().map(|task| task.id).collect())
    }

    /// Gives their number, and adds the keys of their latest waits, under which a late signal would be kept.
    async fn delete(&self, scope: &Scope, ids: &[String], signal_keys: &mut Vec<String>) -> Result<usize> {
        let mut deleted = 0;
        for batch in ids.chunks(BATCH) {
            let keys = Vec::from_iter(batch.iter().map(|id| TaskKey::new(scope.clone(), id)));
            for key in &keys {
                match self.store().select(key, Selection::RUN_STATE).await {
                    Ok(task) => signal_keys.extend(task.run_state.wait.map(|wait| wait.key)),
                    Err(StoreError::NotFound | StoreError::Damaged(_)) => {}
                    Err(error) => return Err(failed(error)),
                }
            }
            deleted += self.store().delete(&keys).await.map_err(failed)?;
        }
        Ok(deleted)
    }
}

/// One of these scopes, if all have the same owner. Two people may have one name, and may choose one context id.
pub(crate) fn only_owner<'a>(scopes: impl Iterator<Item = &'a Scope>) -> Result<Scope> {
    let owners = BTreeSet::from_iter(scopes.map(|scope| &*scope.owner));
    let scopes = Vec::from_iter(owners.into_iter().take(10).map(|owner| Scope::new("", owner)));
    match &scopes[..] {
        [] => Err(Error::new(ErrorKind::TaskNotFound, "no task matches")),
        [only] => Ok(only.clone()),
        several => {
            let names = several.iter().map(Scope::realm_and_name).map(|(realm, name)| format!("{name:?} in {realm:?}"));
            let names = Vec::from_iter(names).join(", ");
            Err(Error::new(
                ErrorKind::InvalidParams,
                format!("tasks of several owners match ({names}); name the caller and the realm"),
            ))
        }
    }
}
