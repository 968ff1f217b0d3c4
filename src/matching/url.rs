//! Addresses, split without being normalised: configs write `${VAR}` where a strict parser would refuse it.

#[derive(Clone, Copy)]
pub struct Url<'a> {
    pub scheme: &'a str,
    pub user: &'a str,
    pub password: &'a str,
    /// Without the port.
    pub host: &'a str,
    pub path: &'a str,
    query: &'a str,
}

impl<'a> Url<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        if scheme.is_empty() || !scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.:".contains(letter))
        {
            return None;
        }
        // People leave `?` and `#` unescaped in passwords, so the login is cut off first.
        let first_part = rest.split('/').next().unwrap_or_default();
        let (login, rest) = first_part.rfind('@').map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let rest = rest.split('#').next().unwrap_or_default();
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let port = authority.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
        Some(Self { scheme, user, password, host: port.map_or(authority, |(host, _)| host), path, query })
    }

    pub fn parameters(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")))
    }

    pub fn is_local(&self) -> bool {
        ["localhost", "127.0.0.1", "0.0.0.0", "[::1]", "host.docker.internal"].contains(&self.host)
    }
}

/// The host of an address, in lower case.
pub fn host_of(address: &str) -> String {
    Url::parse(address).map_or(address, |url| url.host).to_lowercase()
}

/// `*` is every host, a leading `*.` any subdomain, and any other `*` stays within one label.
pub fn domain_matches(pattern: &str, host: &str) -> bool {
    let pattern = pattern.to_lowercase();
    let labels = |pattern: &str, host: &str| super::glob::path(&pattern.replace('.', "/"), &host.replace('.', "/"));
    match pattern.strip_prefix("*.") {
        Some(parent) => host.match_indices('.').any(|(at, _)| labels(parent, &host[at + 1..])),
        None => pattern == "*" || (!pattern.contains('/') && labels(&pattern, host)),
    }
}
