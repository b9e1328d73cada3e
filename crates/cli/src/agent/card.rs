//! The card that `-a` stands for: at an address, or in a file.

use std::path::{Path, PathBuf};

use triwire::{ClientFactory, Error, ErrorKind, FoundCard, Url, read_card};

use crate::failure::Failure;

pub(crate) async fn find_card(factory: &ClientFactory, reference: &str) -> Result<FoundCard, Failure> {
    let Some(path) = card_file(reference) else { return Ok(factory.card(reference).await?) };
    let found = read_card_file(&path)?;
    factory.verify(&found).await?;
    Ok(found)
}

pub(crate) fn read_card_file(path: &Path) -> Result<FoundCard, Error> {
    let about = |kind: ErrorKind, cause: &dyn std::error::Error| Error::caused_by(kind, path.display(), cause);
    let json = std::fs::read(path).map_err(|cause| about(ErrorKind::CardNotFound, &cause))?;
    let mut found = FoundCard::from(read_card(&json).map_err(|cause| about(cause.kind(), &cause))?);
    found.json = Some(json.into());
    Ok(found)
}

pub(crate) fn card_file(reference: &str) -> Option<PathBuf> {
    if reference.contains("://") {
        return Url::parse(reference).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok();
    }
    let path = Path::new(reference);
    let is_bare_name = !reference.contains('/') && reference.ends_with(".json");
    (path.is_file() || path.has_root() || reference.starts_with('.') || is_bare_name).then(|| path.into())
}
