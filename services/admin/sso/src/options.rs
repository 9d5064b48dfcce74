use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser as NonEmpty;
use jetjob_protocol::Period;
use url::Url;

use crate::groups::GroupRole;

#[derive(clap::Args, Clone, Default)]
#[group(id = "sso")]
#[command(next_help_heading = "Single sign-on")]
pub struct Options {
    /// A role for the members of a group at the provider, for one app or for all; may be repeated
    #[arg(long, env = "JETJOB_GROUP_ROLE", value_name = "GROUP:[APP=]ROLE", value_delimiter = ',')]
    #[arg(value_parser = GroupRole::parse)]
    pub(crate) group_role: Vec<GroupRole>,

    /// How long the provider's word holds. Someone who is removed there is out within this time [default: 5m]
    #[arg(long, env = "JETJOB_SSO_RECHECK", value_name = "DURATION")]
    pub(crate) sso_recheck: Option<Period>,

    #[command(flatten)]
    pub(crate) oidc: OidcOptions,

    #[command(flatten)]
    pub(crate) ldap: LdapOptions,
}

#[derive(clap::Args, Clone, Default)]
#[group(requires = "oidc_issuer")]
pub struct OidcOptions {
    /// The OpenID Connect provider, exactly as it names itself. It needs --public-url
    #[arg(long, env = "JETJOB_OIDC_ISSUER", value_name = "URL", value_parser = issuer)]
    pub oidc_issuer: Option<String>,

    /// jetjob's name at the provider
    #[arg(long, env = "JETJOB_OIDC_CLIENT_ID", value_name = "ID", value_parser = NonEmpty::new())]
    pub oidc_client_id: Option<String>,

    /// jetjob's secret at the provider [default: none, as a public client]
    #[arg(long, env = "JETJOB_OIDC_CLIENT_SECRET", value_name = "SECRET")]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    pub oidc_client_secret: Option<String>,

    /// A file with that secret
    #[arg(long, env = "JETJOB_OIDC_CLIENT_SECRET_FILE", value_name = "FILE", conflicts_with = "oidc_client_secret")]
    pub oidc_client_secret_file: Option<PathBuf>,

    /// What to ask for beside `openid`. It must bring the name, the groups and a refresh token
    #[arg(long, env = "JETJOB_OIDC_SCOPES", value_name = "SCOPE,...", value_delimiter = ',')]
    #[arg(default_value = "profile,offline_access", value_parser = NonEmpty::new())]
    pub oidc_scopes: Vec<String>,

    /// What the provider is to ask people at each login. Some give a refresh token only with `consent`
    #[arg(long, env = "JETJOB_OIDC_PROMPT", value_name = "WORD", value_parser = ["consent", "login", "select_account"])]
    pub oidc_prompt: Option<String>,

    /// The claim with a person's name. Choose one that people cannot change themselves
    #[arg(long, env = "JETJOB_OIDC_NAME_CLAIM", value_name = "CLAIM", default_value = "preferred_username")]
    #[arg(value_parser = NonEmpty::new())]
    pub oidc_name_claim: String,

    /// The claim with a person's groups
    #[arg(long, env = "JETJOB_OIDC_GROUPS_CLAIM", value_name = "CLAIM", default_value = "groups")]
    #[arg(value_parser = NonEmpty::new())]
    pub oidc_groups_claim: String,

    /// The authorities that the provider's certificate may come from [default: the system's]
    #[arg(long, env = "JETJOB_OIDC_CA", value_name = "FILE")]
    pub oidc_ca: Option<PathBuf>,
}

#[derive(clap::Args, Clone, Default)]
#[group(requires = "ldap_url")]
pub struct LdapOptions {
    /// The directory: ldaps://HOST, or ldap://HOST for StartTLS. Nothing is sent without TLS
    #[arg(long, env = "JETJOB_LDAP_URL", value_name = "URL", value_parser = directory)]
    pub ldap_url: Option<Url>,

    /// The authorities that the directory's certificate may come from [default: the system's]
    #[arg(long, env = "JETJOB_LDAP_CA", value_name = "FILE")]
    pub ldap_ca: Option<PathBuf>,

    /// The account with which jetjob searches [default: none]
    #[arg(long, env = "JETJOB_LDAP_BIND_DN", value_name = "DN", value_parser = NonEmpty::new())]
    pub ldap_bind_dn: Option<String>,

    /// That account's password
    #[arg(long, env = "JETJOB_LDAP_BIND_PASSWORD", value_name = "PASSWORD")]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    pub ldap_bind_password: Option<String>,

    /// A file with that password
    #[arg(long, env = "JETJOB_LDAP_BIND_PASSWORD_FILE", value_name = "FILE", conflicts_with = "ldap_bind_password")]
    pub ldap_bind_password_file: Option<PathBuf>,

    /// Where people are, such as ou=people,dc=example,dc=com
    #[arg(long, env = "JETJOB_LDAP_USER_BASE", value_name = "DN", value_parser = NonEmpty::new())]
    pub ldap_user_base: Option<String>,

    /// The attribute with the name that people log in with
    #[arg(long, env = "JETJOB_LDAP_NAME_ATTRIBUTE", value_name = "NAME", default_value = "uid")]
    #[arg(value_parser = attribute)]
    pub ldap_name_attribute: String,

    /// What a person's entry must also match. Use it to leave out locked accounts
    #[arg(long, env = "JETJOB_LDAP_USER_FILTER", value_name = "FILTER", default_value = "(objectClass=*)")]
    #[arg(value_parser = filter)]
    pub ldap_user_filter: String,

    /// Where groups are. --group-role names each by its `cn`
    #[arg(long, env = "JETJOB_LDAP_GROUP_BASE", value_name = "DN", value_parser = NonEmpty::new())]
    pub ldap_group_base: Option<String>,

    /// Finds a person's groups, by their {dn} or their {user} name
    #[arg(long, env = "JETJOB_LDAP_GROUP_FILTER", value_name = "FILTER", default_value = "(member={dn})")]
    #[arg(value_parser = group_filter)]
    pub ldap_group_filter: String,
}

fn is_bare(url: &Url) -> bool {
    url.has_host() && url.username().is_empty() && url.password().is_none() && url.query().is_none()
}

/// It stays text, since a provider's name differs from the same with a slash at its end.
fn issuer(text: &str) -> Result<String, &'static str> {
    let is_safe = |url: &Url| url.scheme() == "https" || url.scheme() == "http" && jetjob_tls::is_loopback(url);
    let is_valid = Url::parse(text).is_ok_and(|url| is_bare(&url) && is_safe(&url));
    is_valid.then(|| text.into()).ok_or("must be an address such as https://login.example.com; http:// is for loopback")
}

fn directory(text: &str) -> Result<Url, &'static str> {
    let is_valid = |url: &Url| is_bare(url) && matches!(url.scheme(), "ldap" | "ldaps") && url.path().len() <= 1;
    Url::parse(text).ok().filter(is_valid).ok_or("must be an address such as ldaps://ldap.example.com")
}

fn attribute(text: &str) -> Result<String, &'static str> {
    let is_valid = text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    is_valid.then(|| text.into()).ok_or("must be an attribute's name, such as uid or sAMAccountName")
}

fn filter(text: &str) -> Result<String, &'static str> {
    let is_valid = text.starts_with('(') && ldap3::parse_filter(text).is_ok();
    is_valid.then(|| text.into()).ok_or("must be an LDAP filter in brackets, such as (objectClass=person)")
}

fn group_filter(text: &str) -> Result<String, &'static str> {
    match text.contains("{dn}") || text.contains("{user}") {
        true => filter(text),
        false => Err("must hold {dn} or {user}, or else everyone would be in the same groups"),
    }
}
