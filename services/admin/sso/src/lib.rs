//! Asks an OpenID Connect provider or an LDAP directory who someone is, and which roles their groups give.

mod files;
mod groups;
mod ldap;
mod oidc;
mod options;
mod person;
mod providers;
mod web;

pub use files::secret;
pub use options::Options;
pub use person::{Person, Proof, Refusal};
pub use providers::{ANSWER_WITHIN, Providers};
