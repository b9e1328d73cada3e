//! The logins that `auth login` keeps: one file for each agent, which only its user can read.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use triwire::{Credential, Error, HttpClient, Login, Result, agent_url};

/// The place of one agent's login.
#[derive(Clone)]
pub(crate) struct Slot {
    agent: String,
    pub(crate) file: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    agent: String,
    login: Login,
}

impl Slot {
    /// A login is for one endpoint too, so that a setting cannot send its token elsewhere.
    pub(super) fn of(reference: &str, endpoint: Option<&str>) -> Option<Self> {
        let mut agent = match super::card_file(reference) {
            Some(path) => path.canonicalize().ok()?.display().to_string(),
            None => agent_url(reference).ok()?.as_str().split("/.well-known/").next()?.trim_end_matches('/').into(),
        };
        agent.extend(endpoint.map(|url| format!(" at {url}")));
        let name = format!("{:032x}.json", xxhash_rust::xxh3::xxh3_128(agent.as_bytes()));
        Some(Self { agent, file: crate::settings::home()?.join("triwire-logins").join(name) })
    }

    pub(crate) fn keep(&self, login: &Login) -> io::Result<()> {
        let folder = self.file.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        // A temporary file is private from its first byte.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec(&Kept { agent: self.agent.clone(), login: login.clone() })?)?;
        file.persist(&self.file).map(drop).map_err(|failure| failure.error)
    }

    pub(super) fn credential(self, http: &HttpClient) -> Result<Option<Credential>> {
        let Ok(json) = std::fs::read(&self.file) else { return Ok(None) };
        let damaged = |_| Error::setup(format!("{} is damaged; run `triwire auth login` again", self.file.display()));
        let Kept { agent, login } = serde_json::from_slice(&json).map_err(damaged)?;
        Ok((agent == self.agent).then(|| {
            login.credential(http.clone(), move |renewed| {
                self.keep(renewed).unwrap_or_else(|error| tell!("warning: cannot keep the new token: {error}"));
            })
        }))
    }
}
