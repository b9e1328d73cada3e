//! The crates that are published, as their manifests describe them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use toml::Table;

pub(crate) struct Crate {
    pub(crate) name: String,
    pub(crate) features: Vec<String>,
}

/// The libraries of the checkout at this path.
pub(crate) fn libraries(root: &Path) -> Result<Vec<Crate>> {
    let mut crates = Vec::new();
    for folder in fs::read_dir(root.join("crates"))? {
        let folder = folder?.path();
        if folder.join("src/lib.rs").exists() {
            let manifest = manifest(&folder)?;
            let name = manifest["package"]["name"].as_str().context("a package has no name")?.into();
            let features = manifest.get("features").and_then(|features| features.as_table()).into_iter().flatten();
            crates.push(Crate { name, features: features.map(|(name, _)| name.clone()).collect() });
        }
    }
    crates.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(crates)
}

pub(crate) fn manifest(folder: &Path) -> Result<Table> {
    Ok(fs::read_to_string(folder.join("Cargo.toml"))?.parse()?)
}
