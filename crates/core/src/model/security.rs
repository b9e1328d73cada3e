//! The common kinds of credentials, as a card lists them.

use crate::{ApiKeySecurityScheme, HttpAuthSecurityScheme, SecurityRequirement, SecurityScheme};

impl SecurityScheme {
    /// A token in `Authorization: Bearer`.
    pub fn bearer() -> Self {
        Self::new().with_http_auth_security_scheme(HttpAuthSecurityScheme::new("bearer"))
    }

    /// A key in this header.
    pub fn header(name: impl Into<String>) -> Self {
        Self::new().with_api_key_security_scheme(ApiKeySecurityScheme::new("header", name))
    }

    /// A key or a session in this cookie.
    pub fn cookie(name: impl Into<String>) -> Self {
        Self::new().with_api_key_security_scheme(ApiKeySecurityScheme::new("cookie", name))
    }
}

impl SecurityRequirement {
    /// In a skill's requirement, this stands for each way in which its server authenticates. The card that is served has
    /// those in its place.
    pub const ANY_SCHEME: &str = "*";
}
