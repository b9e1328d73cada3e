use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Struct;

const SCOPE_CLAIMS: [&str; 2] = ["scope", "scp"];

/// Somebody whom a server has authenticated. Tasks belong to a caller; all anonymous calls count as one.
///
/// A binding takes the caller from the extensions of the HTTP request, where middleware can put one.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Caller(Arc<Identity>);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Identity {
    realm: String,
    name: String,
    claims: Struct,
}

impl Caller {
    /// The caller with this name, in no realm.
    pub fn new(name: impl Into<String>) -> Self {
        Self(Arc::new(Identity { name: name.into(), ..Identity::default() }))
    }

    /// Says who vouches for the name: an issuer, or a scheme. Equal names in two realms are two callers.
    #[must_use]
    pub fn with_realm(mut self, realm: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).realm = realm.into();
        self
    }

    /// Adds what else is known of the caller. A task that can be resumed stores these, so leave out credentials.
    #[must_use]
    pub fn with_claims(mut self, claims: impl Into<Struct>) -> Self {
        Arc::make_mut(&mut self.0).claims.extend(claims.into().0);
        self
    }

    /// What the caller is called.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Who vouches for the name.
    pub fn realm(&self) -> &str {
        &self.0.realm
    }

    /// The realm and the name as one text, which no other caller has. Stores keep it, so its form never changes.
    pub fn id(&self) -> String {
        format!("{} {}", self.realm().replace('%', "%25").replace(' ', "%20"), self.name())
    }

    /// All that is known of the caller, such as the claims of its token.
    pub fn claims(&self) -> &Struct {
        &self.0.claims
    }

    /// One claim, if it is text.
    pub fn claim(&self, name: &str) -> Option<&str> {
        self.claims().get(name)?.as_str()
    }

    /// Whether the claim `scope` or `scp`, as words or as a list, has this scope. It reads no other claim, so
    /// look in [`Caller::claims`] for an issuer's `roles` or `permissions`.
    pub fn has_scope(&self, scope: &str) -> bool {
        SCOPE_CLAIMS.into_iter().filter_map(|name| self.claims().get(name)).any(|granted| match granted {
            Value::String(words) => words.split(' ').any(|word| word == scope),
            Value::Array(list) => list.iter().any(|item| item == scope),
            _ => false,
        })
    }

    /// Whether a server that asks for this scope lets the caller in: by [`Caller::has_scope`], or by the claim `roles` if
    /// the caller has no scopes at all, as a program from Entra ID does. Where there are both, the roles are a person's,
    /// who may have granted this client less.
    pub fn meets_scope(&self, scope: &str) -> bool {
        if SCOPE_CLAIMS.iter().any(|name| self.claims().get(*name).is_some()) {
            return self.has_scope(scope);
        }
        let roles = self.claims().get("roles");
        roles.is_some_and(|roles| {
            roles == scope || roles.as_array().is_some_and(|list| list.iter().any(|role| role == scope))
        })
    }
}

impl From<&str> for Caller {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Caller {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

/// Leaves out the claims, which are personal.
impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Caller").field("realm", &self.realm()).field("name", &self.name()).finish_non_exhaustive()
    }
}
