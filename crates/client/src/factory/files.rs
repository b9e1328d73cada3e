//! Where an agent takes uploads and serves its links, and the credentials that go there.

use http::Method;
use triwire_auth::Credentials;
use triwire_core::{AgentCard, Result};
use triwire_http::client::{HttpClient, Url, parse_url};
use triwire_http::files::FilesExtension;

use super::{ClientFactory, Routes};
use crate::card::with_scheme;
use crate::client::Settings;

#[derive(Debug)]
pub(crate) struct FileRoute {
    pub(crate) extension: FilesExtension,
    pub(crate) url: Url,
    pub(crate) http: HttpClient,
    /// The hosts and ports of the agent. A link begins with the one that its reader called.
    authorities: Vec<String>,
    /// `None` if the client has no secret of any kind.
    credentials: Option<Credentials>,
}

impl ClientFactory {
    pub(super) fn with_file_route(&self, mut routes: Routes, card_url: Option<&Url>) -> Routes {
        routes.files = self.file_route(&routes.card, card_url);
        routes
    }

    /// `None` if the card offers no files, or puts them at an origin that is not the agent's own.
    fn file_route(&self, card: &AgentCard, card_url: Option<&Url>) -> Option<FileRoute> {
        let extension = FilesExtension::of(card)?;
        let url = parse_url(extension.url.trim_end_matches('/')).ok()?;
        let interfaces = card.supported_interfaces.iter().filter_map(|each| with_scheme(&each.url).ok());
        let own: Vec<Url> = interfaces.chain(card_url.cloned()).collect();
        if !own.iter().any(|own| own.origin() == url.origin()) {
            return None;
        }
        let credentials = self.has_secrets().then(|| {
            let mut credentials = self.credentials.clone();
            // A card that came from no server is the user's own word.
            credentials.allow(card_url.unwrap_or(&url).clone());
            credentials
        });
        let authorities = own.iter().map(|own| own.authority().to_owned()).collect();
        Some(FileRoute { extension, url, http: self.http.clone(), authorities, credentials })
    }
}

impl FileRoute {
    /// Where to get the file at this link, if it is one of the agent's own.
    pub(crate) fn own(&self, link: &str) -> Option<Url> {
        let link = parse_url(link).ok()?;
        let id = link.path().strip_prefix(self.url.path())?.strip_prefix('/')?;
        let is_id = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if !is_id || !self.authorities.iter().any(|own| own == link.authority()) {
            return None;
        }
        let mut url = self.url.clone();
        url.set_path(link.path());
        url.set_query(link.query());
        Some(url)
    }

    /// The address and head of a request, with the credentials that the card asks for.
    pub(crate) async fn request(
        &self,
        card: &AgentCard,
        method: Method,
        mut url: Url,
        settings: &Settings,
    ) -> Result<(Url, http::request::Parts)> {
        let mut parameters = settings.parameters.clone();
        if let Some(credentials) = &self.credentials {
            credentials.add_to(card, &self.http, settings.principal.as_deref(), &mut url, &mut parameters).await?;
        }
        let (mut head, ()) = http::Request::new(()).into_parts();
        head.method = method;
        head.headers = parameters.into();
        Ok((url, head))
    }
}
