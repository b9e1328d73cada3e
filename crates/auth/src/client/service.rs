//! Putting credentials on each call.

use std::sync::Arc;

use triwire_core::{BoxFuture, CallContext, ErrorKind, Reply, Request, Result, Service, ServiceParameters};
use triwire_http::client::HttpClient;

use super::on_behalf::{OnBehalfOf, Principal, cannot_act};
use super::token::{Token, TokenCache};
use crate::Secret;

pub(super) enum Header {
    Fixed { name: String, value: Secret },
    Tokens(Arc<TokenCache>),
    OnBehalf(Arc<OnBehalfOf>, HttpClient),
}

impl Header {
    pub(super) fn fixed(name: &str, prefix: &str, secret: &Secret) -> Self {
        Self::Fixed { name: name.to_ascii_lowercase(), value: format!("{prefix}{}", secret.expose()).into() }
    }

    /// Sets the header, avoiding the `refused` tokens. Gives the token that it used, if that can be renewed.
    pub(super) async fn write(
        &self,
        to: &mut ServiceParameters,
        principal: Option<&Principal>,
        refused: &[Arc<Token>],
    ) -> Result<Option<Arc<Token>>> {
        let bearer = |token: Arc<Token>| ("authorization", format!("Bearer {}", token.secret.expose()), Some(token));
        let (name, value, token) = match self {
            Self::Fixed { name, value } => match to.get(name) {
                Some(others) if name == "cookie" => (&**name, format!("{others}; {}", value.expose()), None),
                _ => (&**name, value.expose().into(), None),
            },
            Self::Tokens(tokens) => bearer(tokens.get(refused).await?),
            Self::OnBehalf(source, http) => match principal {
                Some(principal) => bearer(source.token(principal, refused, http).await?),
                // A card is fetched for nobody in particular.
                None => return Ok(None),
            },
        };
        to.insert(name, &value)?;
        if let Some(value) = to.headers_mut().get_mut(name) {
            value.set_sensitive(true);
        }
        Ok(token)
    }
}

pub(super) struct Authenticated {
    pub(super) inner: Arc<dyn Service>,
    pub(super) headers: Vec<Header>,
}

impl Authenticated {
    async fn write(&self, context: &mut CallContext, refused: &[Arc<Token>]) -> Result<Vec<Arc<Token>>> {
        let principal = context.locals.get::<Arc<Principal>>().map(|principal| &**principal);
        let mut tokens = Vec::new();
        for header in &self.headers {
            if principal.is_none() && matches!(header, Header::OnBehalf(..)) {
                return Err(cannot_act("this call is not made from a task"));
            }
            tokens.extend(header.write(&mut context.parameters, principal, refused).await?);
        }
        Ok(tokens)
    }
}

impl Service for Authenticated {
    fn call(&self, mut context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        Box::pin(async move {
            let mut first = context.clone();
            let tokens = self.write(&mut first, &[]).await?;
            if tokens.is_empty() {
                return self.inner.call(first, request).await;
            }
            match self.inner.call(first, request.clone()).await {
                // A token may have been revoked, so try once more with new ones.
                Err(error) if error.kind() == ErrorKind::Unauthenticated => {
                    self.write(&mut context, &tokens).await?;
                }
                answered => return answered,
            }
            self.inner.call(context, request).await
        })
    }
}
