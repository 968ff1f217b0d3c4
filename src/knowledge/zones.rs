//! The environment that a name or an address points to.

use crate::matching::url::Url;
use crate::matching::words;
use crate::model::Zone;
use crate::rules::names;

/// A name that mixes zones, such as `prod-to-staging` or `non-prod`, tells nothing.
pub fn of_name(name: &str) -> Zone {
    let words = words::split(name);
    let zones = [
        (names::PRODUCTION, Zone::Production),
        (names::STAGING, Zone::Staging),
        (names::DEVELOPMENT, Zone::Development),
    ];
    let mut named = zones.into_iter().filter(|(list, _)| list.has_any(&words)).map(|(_, zone)| zone);
    match (named.next(), named.next()) {
        (Some(zone), None) if !words.iter().any(|word| word == "non" || word == "pre") => zone,
        _ => Zone::Unknown,
    }
}

pub fn of_address(address: &str) -> Zone {
    let Some(url) = Url::parse(address) else { return Zone::Unknown };
    if url.is_local() {
        return Zone::Development;
    }
    // A vendor's own domain, such as `svelte.dev` or `dev.azure.com`, names no environment.
    let subdomains = url.host.rsplitn(3, '.').nth(2).unwrap_or(if url.host.contains('.') { "" } else { url.host });
    let subdomains = if url.host.ends_with("dev.azure.com") { "" } else { subdomains };
    let query: Vec<&str> = url.parameters().filter(|(key, _)| key.starts_with("env")).map(|(_, value)| value).collect();
    of_name(&format!("{subdomains} {} {}", url.path, query.join(" ")))
}
