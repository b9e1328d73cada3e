//! The paths that a server claims: for the router of a mounted agent, and to keep a custom binding out of their way.

use std::collections::BTreeSet;

use triwire_core::{Binding, Error, Result};
use triwire_grpc::GrpcServer;
use triwire_http::CARD_PATHS;
use triwire_http::catalog::Catalog;

use super::custom::{CustomBinding, path_below};
use crate::server::address::{Addresses, JWKS_PATH, tenant_segments};
use crate::server::monitor::Probe;

/// The routes of the cards and of the standard bindings, in axum's syntax.
pub(in crate::server) struct Routes {
    /// Those that are ours whatever the method.
    pub(in crate::server) any_method: BTreeSet<String>,
    /// The JSON-RPC endpoints, which take only POST.
    pub(in crate::server) jsonrpc: Vec<String>,
}

impl Routes {
    pub(in crate::server) fn standard(addresses: &Addresses, tenants: &[String]) -> Self {
        let paths = &addresses.paths;
        let serves = |binding| addresses.bindings.contains(&binding);
        let mut routes = Self { any_method: BTreeSet::new(), jsonrpc: Vec::new() };
        for tenant in tenant_segments(tenants) {
            for card in CARD_PATHS {
                routes.any_method.extend([format!("{tenant}{card}"), format!("{}{tenant}{card}", paths.card)]);
            }
            if serves(Binding::JsonRpc) {
                routes.jsonrpc.push(format!("{}{tenant}", paths.jsonrpc));
            }
            if serves(Binding::Rest) {
                routes.add_rest(&triwire_http::V1_0, &format!("{}{tenant}", paths.rest));
            }
        }
        if serves(Binding::Rest) {
            for version in addresses.other_versions {
                routes.add_rest(version, &paths.rest);
            }
        }
        if let Some(admin) = &addresses.admin {
            routes.any_method.extend([format!("{admin}/{{*rest}}"), format!("{admin}/"), admin.clone()]);
        }
        if addresses.catalog.is_some() {
            routes.any_method.extend([Catalog::PATH.into(), format!("{}{}", paths.card, Catalog::PATH)]);
        }
        if let Some(files) = &addresses.files {
            routes.any_method.extend([format!("{files}/{{*rest}}"), format!("{files}/"), files.clone()]);
        }
        if serves(Binding::Grpc) {
            let others = addresses.other_versions.iter().filter_map(|version| triwire_grpc::Dialect::of(version));
            let services = GrpcServer::SERVICES.iter().copied().chain(others.map(|dialect| dialect.service));
            routes.any_method.extend(services.map(|service| format!("/{service}/{{method}}")));
        }
        routes
    }

    fn add_rest(&mut self, version: &'static triwire_http::Version, base: &str) {
        if let Some(dialect) = triwire_rest::Dialect::of(version) {
            self.any_method.extend(dialect.router_paths().iter().map(|route| format!("{base}{route}")));
        }
    }
}

/// Refuses a custom binding that has no name or path of its own.
pub(super) fn check(custom: &[CustomBinding], addresses: &Addresses, tenants: &[String]) -> Result<()> {
    let prefix = &addresses.paths.card;
    let standard = Routes::standard(addresses, tenants);
    let fixed_part = |route: &String| route.split("/{").next().unwrap_or_default().to_owned();
    let mut taken: Vec<String> = standard.any_method.iter().map(fixed_part).collect();
    taken.extend(Probe::PATHS.iter().map(|(path, _)| format!("{prefix}{path}")));
    taken.push(format!("{prefix}{JWKS_PATH}"));
    taken.extend(addresses.inspector.clone());

    for (index, CustomBinding { name, path, .. }) in custom.iter().enumerate() {
        let unusable = |why: &str| Err(Error::setup(format!("the binding {name:?} at {path:?} {why}")));
        // The name becomes the value of a metric's label, which is not escaped.
        if name.is_empty() || !name.chars().all(|each| each.is_ascii_graphic() && each != '"' && each != '\\') {
            return unusable("needs a name such as urn:example:binding, with no space, quote or backslash");
        }
        if name.parse::<Binding>().is_ok() || custom[..index].iter().any(|earlier| earlier.name == *name) {
            return unusable("has the name of another binding");
        }
        if path.is_empty() || !path.chars().all(|each| each.is_ascii_alphanumeric() || "/-._~".contains(each)) {
            return unusable("needs a path such as /example, of letters, digits and -._~");
        }
        let mut bases: Vec<String> = tenant_segments(tenants).map(|tenant| format!("{prefix}{tenant}{path}")).collect();
        // An error should name the path as it was given, without a tenant.
        bases.sort_by_key(String::len);
        for base in &bases {
            let covered = taken.iter().chain(&standard.jsonrpc).find(|other| path_below(base, other).is_some());
            if let Some(other) = covered.or_else(|| taken.iter().find(|other| path_below(other, base).is_some())) {
                return unusable(&format!("overlaps with {other}, which is served already"));
            }
        }
        taken.extend(bases);
    }
    Ok(())
}
