//! Finds people and their groups in a directory, and checks their passwords. Each question has its own connection.

use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use jetjob_api::Roles;
use ldap3::{Ldap, LdapConnAsync, LdapConnSettings, Scope, SearchEntry, SearchOptions, ldap_escape};
use rustls::ClientConfig;
use tokio::task::JoinSet;
use tracing::warn;
use url::Url;

use crate::files::{secret, trust};
use crate::groups::{GroupRole, roles_of};
use crate::options::LdapOptions;
use crate::person::{Person, Proof, Refusal, is_name};

const MOST_ENTRIES: i32 = 1000;
/// In OpenLDAP and in Active Directory, these tell an entry from a later one of the same name.
const ENTRY_IDS: [&str; 2] = ["entryUUID", "objectGUID"];
const BUSY: u32 = 51;
const UNAVAILABLE: u32 = 52;

pub struct Directory {
    url: Url,
    tls: Arc<ClientConfig>,
    account: Option<(String, String)>,
    user_base: String,
    group_base: String,
    options: LdapOptions,
    rules: Vec<GroupRole>,
}

struct Connection {
    ldap: Ldap,
    _driver: JoinSet<ldap3::result::Result<()>>,
}

struct Found {
    dn: String,
    id: String,
    roles: Roles,
}

impl Directory {
    pub fn new(options: &LdapOptions, rules: &[GroupRole]) -> anyhow::Result<Option<Self>> {
        let Some(url) = options.ldap_url.clone() else { return Ok(None) };
        let (given, file) = (options.ldap_bind_password.as_deref(), options.ldap_bind_password_file.as_deref());
        let account = match (options.ldap_bind_dn.clone(), secret("--ldap-bind-password", given, file)?) {
            (Some(dn), Some(password)) => Some((dn, password)),
            (None, None) => None,
            _ => bail!("--ldap-bind-dn and --ldap-bind-password (or --ldap-bind-password-file) need each other"),
        };
        let user_base = options.ldap_user_base.clone().context("--ldap-url needs --ldap-user-base")?;
        let group_base = options.ldap_group_base.clone().context("--ldap-url needs --ldap-group-base")?;
        let tls = Arc::new(trust("--ldap-ca", options.ldap_ca.as_deref())?);
        Ok(Some(Self { url, tls, account, user_base, group_base, options: options.clone(), rules: rules.to_vec() }))
    }

    async fn connect(&self) -> anyhow::Result<Connection> {
        // The library ignores StartTLS for ldaps://, and fails if the server refuses it.
        let settings = LdapConnSettings::new().set_starttls(true).set_config(self.tls.clone());
        let opened = LdapConnAsync::from_url_with_settings(settings, &self.url).await;
        let (connection, mut ldap) = opened.map_err(|cause| anyhow!("--ldap-url {}: {cause}", self.url))?;
        let _driver = JoinSet::from_iter([connection.drive()]);
        if let Some((dn, password)) = &self.account {
            let bound = ldap.simple_bind(dn, password).await.and_then(|outcome| outcome.success());
            bound.map_err(|cause| anyhow!("--ldap-bind-dn {dn}: {cause}"))?;
        }
        Ok(Connection { ldap, _driver })
    }

    /// Whether the directory takes jetjob's account, and has both bases.
    pub async fn check(&self) -> Result<(), Refusal> {
        let mut connection = self.connect().await?;
        connection.search(("--ldap-user-base", &self.user_base), Scope::Base, "(objectClass=*)", &["1.1"]).await?;
        connection.search(("--ldap-group-base", &self.group_base), Scope::Base, "(objectClass=*)", &["1.1"]).await?;
        Ok(())
    }

    pub async fn log_in(&self, name: &str, password: &str) -> Result<(Person, Proof), Refusal> {
        // A directory takes a bind with no password for an anonymous one, and says yes.
        if password.is_empty() || !is_name(name) {
            return Err(Refusal::Denied(None));
        }
        let (mut connection, name) = (self.connect().await?, name.to_lowercase());
        let Found { dn, id, roles } = self.find(&mut connection, &name).await?;
        match connection.ldap.simple_bind(&dn, password).await.context("--ldap-url")?.rc {
            0 => Ok((Person::new("ldap", &name, roles)?, Proof::Ldap { name, entry: id })),
            BUSY | UNAVAILABLE => Err(anyhow!("the directory is too busy to check a password").into()),
            _ => Err(Refusal::Denied(Some(format!("ldap:{name}")))),
        }
    }

    pub async fn recheck(&self, name: &str, entry: &str) -> Result<Person, Refusal> {
        let found = self.find(&mut self.connect().await?, name).await?;
        if found.id == entry { Person::new("ldap", name, found.roles) } else { Err(Refusal::Denied(None)) }
    }

    /// `name` is in lower case.
    async fn find(&self, connection: &mut Connection, name: &str) -> Result<Found, Refusal> {
        let LdapOptions { ldap_name_attribute: attribute, ldap_user_filter, ldap_group_filter, .. } = &self.options;
        let filter = format!("(&({attribute}={}){ldap_user_filter})", ldap_escape(name));
        let (base, wanted) = (("--ldap-user-base", &self.user_base[..]), [attribute, ENTRY_IDS[0], ENTRY_IDS[1]]);
        let entries = connection.search(base, Scope::Subtree, &filter, &wanted).await?;
        let entry = match &entries[..] {
            // A directory also matches other spellings, each of which would have its own count of wrong passwords.
            [entry] if has(entry, attribute, name) => entry,
            [] | [_] => return Err(Refusal::Denied(None)),
            [one, other, ..] => {
                warn!("{} and {} have the same {attribute}, so neither can log in", one.dn, other.dn);
                return Err(Refusal::Denied(None));
            }
        };
        let ids = ENTRY_IDS.map(|id| (entry.attrs.get(id), entry.bin_attrs.get(id)));
        let id = serde_json::json!([entry.dn, ids]).to_string();

        let parts = ldap_group_filter.split("{dn}").map(|part| part.replace("{user}", &ldap_escape(name)));
        let is_member = Vec::from_iter(parts).join(&ldap_escape(&entry.dn));
        let has_role = String::from_iter(self.rules.iter().map(|rule| format!("(cn={})", ldap_escape(&rule.group))));
        let (base, filter) = (("--ldap-group-base", &self.group_base[..]), format!("(&{is_member}(|{has_role}))"));
        let groups = connection.search(base, Scope::Subtree, &filter, &["cn"]).await?;
        let roles = roles_of(&self.rules, |group| groups.iter().any(|own| has(own, "cn", &group.to_lowercase())));
        Ok(Found { dn: entry.dn.clone(), id, roles })
    }
}

impl Connection {
    async fn search(
        &mut self,
        (flag, base): (&str, &str),
        scope: Scope,
        filter: &str,
        attributes: &[&str],
    ) -> anyhow::Result<Vec<SearchEntry>> {
        let ldap = self.ldap.with_search_options(SearchOptions::new().sizelimit(MOST_ENTRIES));
        let found = ldap.search(base, scope, filter, attributes).await.and_then(|outcome| outcome.success());
        let (entries, _) = found.map_err(|cause| anyhow!("{flag} {base}: {cause}"))?;
        Ok(entries.into_iter().map(SearchEntry::construct).collect())
    }
}

fn has(entry: &SearchEntry, attribute: &str, lower_case: &str) -> bool {
    let values = entry.attrs.iter().filter(|(name, _)| name.eq_ignore_ascii_case(attribute));
    values.flat_map(|(_, values)| values).any(|value| value.to_lowercase() == lower_case)
}
