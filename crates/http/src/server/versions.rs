//! Choosing the version of the protocol in which a call is answered.

use std::any::Any;
use std::sync::Arc;

use http::{HeaderName, request};
use triwire_core::{Service, ServiceParameters};

use super::request::version_in_query;
use crate::{V1_0, Version};

static VERSION_HEADER: HeaderName = HeaderName::from_static(ServiceParameters::VERSION);

/// The versions that a binding's server answers, each with its dialect `D` and its service. Clones are cheap.
#[derive(Debug)]
pub struct VersionTable<D: 'static> {
    /// The first is 1.0.
    rows: Arc<[Row<D>]>,
}

#[derive(Debug)]
struct Row<D: 'static> {
    /// `None` for a dialect that was added alone, which `A2A-Version` cannot pick.
    version: Option<&'static Version>,
    dialect: &'static D,
    service: Arc<dyn Service>,
}

impl<D: Any> VersionTable<D> {
    /// A table with only 1.0, in this dialect.
    pub fn new(v1_0: &'static D, service: impl Service) -> Self {
        Self { rows: Arc::new([Row { version: Some(&V1_0), dialect: v1_0, service: Arc::new(service) }]) }
    }

    /// Adds a version, unless it has no dialect for this binding.
    pub fn add(&mut self, version: &'static Version, service: impl Service) {
        if let Some(dialect) = version.dialect(self.rows[0].dialect) {
            self.push(Row { version: Some(version), dialect, service: Arc::new(service) });
        }
    }

    /// Adds a dialect of no named version. It answers the methods that no earlier one has.
    pub fn add_dialect(&mut self, dialect: &'static D, service: impl Service) {
        self.push(Row { version: None, dialect, service: Arc::new(service) });
    }

    fn push(&mut self, row: Row<D>) {
        self.rows = self.rows.iter().cloned().chain([row]).collect();
    }

    /// The dialect and the service for a request, with what `find` gave for that dialect.
    ///
    /// `find` looks the request's method or path up in a dialect. Of the versions that have it, the one that
    /// `A2A-Version` names is chosen, or else the earliest, whose service refuses a version that it does not speak.
    pub fn select<T>(
        &self,
        head: &request::Parts,
        find: impl Fn(&'static D) -> Option<T>,
    ) -> Option<(&'static D, &dyn Service, T)> {
        let in_query;
        let named = match head.headers.get(&VERSION_HEADER) {
            Some(header) => header.to_str().ok(),
            None => {
                in_query = version_in_query(&head.uri);
                in_query.as_deref()
            }
        };
        let is_named = |row: &&Row<D>| row.version.zip(named).is_some_and(|(version, named)| version.is_named(named));
        let mut by_preference = self.rows.iter().filter(is_named).chain(self.rows.iter());
        by_preference.find_map(|row| Some((row.dialect, &*row.service, find(row.dialect)?)))
    }

    /// The dialect of each version, with that of 1.0 first.
    pub fn dialects(&self) -> impl Iterator<Item = &'static D> {
        self.rows.iter().map(|row| row.dialect)
    }
}

// Deriving these would ask for `D: Clone`.
impl<D> Clone for VersionTable<D> {
    fn clone(&self) -> Self {
        Self { rows: self.rows.clone() }
    }
}

impl<D> Clone for Row<D> {
    fn clone(&self) -> Self {
        Self { version: self.version, dialect: self.dialect, service: self.service.clone() }
    }
}
