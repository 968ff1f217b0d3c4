//! Credentials: where a value comes from, and who holds it.

use super::{Class, Place, Rule, Zone};
use crate::rules::{Provider, Shape};

/// A secret's text. It cannot be printed or serialised.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: &str) -> Self {
        Self(value.to_owned())
    }

    /// For finding the value in a text and removing it.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("[secret]")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Store {
    /// Written out where it is used.
    Literal,
    #[default]
    Environment,
    /// Each person types their own.
    Prompt,
    /// A value that each person is meant to fill in.
    Placeholder,
    CiSecret,
    JobToken,
    AppToken,
    /// A command-line tool's saved login.
    Login,
    /// OAuth in the user's browser.
    SignIn,
    SecretManager,
    File,
    /// Kept by a low-code platform.
    Platform,
}

/// One use of a credential.
#[derive(Clone, Debug, Default)]
pub struct Credential {
    /// The name at the source; for a literal, the key that holds it.
    pub name: String,
    pub store: Store,
    /// The repository or CI environment within which the name means one thing.
    pub scope: String,
    pub environment: Option<String>,
    /// The key or header that receives it.
    pub receiver: String,
    pub place: Place,
    pub provider: Option<&'static Provider>,
    /// The shape of its value, or of the placeholder that stands for it.
    pub shape: Option<&'static Shape>,
    pub secret: Option<Secret>,
    /// The value stands in a file that other people get.
    pub is_committed: bool,
    /// The declaration stands in such a file.
    pub is_shared: bool,
    /// Comments and descriptions beside it.
    pub remark: String,
    /// A person's address or user name that is sent with it.
    pub login: Option<String>,
    /// What its address or file says about its environment.
    pub zone: Zone,
    /// The worst that its declared scopes allow, and the scope that does.
    pub scope_class: Option<(Class, Rule)>,
}

/// Something other than an agent that holds credentials.
#[derive(Clone)]
pub struct Holder {
    pub name: String,
    pub place: Place,
    /// The setting that names its environment.
    pub environment: Option<Rule>,
    /// What shows that it deploys, publishes or reaches other repositories.
    pub privilege: Option<Rule>,
    pub credentials: Vec<Credential>,
}
