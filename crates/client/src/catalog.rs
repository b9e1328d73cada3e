//! Finding the agents at one address.

use http::{Method, header};
use triwire_core::{Error, ErrorKind, Result, from_json};
use triwire_http::catalog::Catalog;
use triwire_http::client::HttpRequest;

use crate::ClientFactory;
use crate::card::with_scheme;

impl ClientFactory {
    /// Fetches the catalog at a base URL, at a bare host, or at its own URL. Each entry's URL is made absolute.
    ///
    /// # Errors
    /// [`ErrorKind::CardNotFound`] if there is no catalog, and [`ErrorKind::InvalidCard`] if it cannot be read.
    pub async fn catalog(&self, address: &str) -> Result<Catalog> {
        let mut url = with_scheme(address)?;
        if !url.path().ends_with(".json") {
            url.set_path(&format!("{}{}", url.path().trim_end_matches('/'), Catalog::PATH));
        }
        let request = HttpRequest::new(Method::GET, url.clone(), self.parameters_with_credentials().await?);
        let fetch = async {
            let accepted = "application/ai-catalog+json, application/json";
            let mut reply =
                self.http().send(request.with_header(header::ACCEPT, accepted).with_visible_reply()).await?;
            let body = reply.read().await?;
            if reply.status().is_success() { Ok(body) } else { Err(reply.unexpected(&body)) }
        };
        let body = crate::client::within(self.card_deadline(), fetch).await;
        let body = body.map_err(|error| crate::card::not_found("no catalog of agents", error))?;
        let unreadable = |cause| Error::caused_by(ErrorKind::InvalidCard, format!("{url} is not a catalog"), &cause);
        let mut catalog: Catalog = from_json(&body).map_err(unreadable)?;
        for entry in &mut catalog.entries {
            entry.url = entry.url.as_ref().and_then(|own| url.join(own).ok()).map(String::from);
        }
        Ok(catalog)
    }
}
