//! OpenID Connect's code flow with PKCE. Whoever begins a login keeps its secret, so admins store nothing for strangers.

use anyhow::{Context, anyhow};
use jetjob_api::OidcStart;
use openidconnect::core::{
    CoreAuthDisplay, CoreAuthPrompt, CoreAuthenticationFlow, CoreClientAuthMethod, CoreErrorResponseType,
    CoreGenderClaim, CoreJsonWebKey, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata,
    CoreRevocableToken, CoreRevocationErrorResponse, CoreTokenIntrospectionResponse, CoreTokenType,
};
use openidconnect::{
    AdditionalClaims, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EmptyExtraTokenFields,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, IdTokenFields, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope, StandardErrorResponse,
    StandardTokenResponse, SubjectIdentifier, TokenResponse, UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tracing::{info, warn};
use url::Url;

use crate::files::secret;
use crate::groups::{GroupRole, roles_of};
use crate::options::OidcOptions;
use crate::person::{Person, Proof, Refusal, is_name};
use crate::web::Web;

/// Begins the state of a login whose code the console is to show.
const SHOW_CODE: &str = "show.";
/// As RFC 7636 has it. The library panics on others.
const VERIFIER_BYTES: std::ops::RangeInclusive<usize> = 43..=128;

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    all: Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

type Encryption = CoreJweContentEncryptionAlgorithm;
type Fields = IdTokenFields<OtherClaims, EmptyExtraTokenFields, CoreGenderClaim, Encryption, CoreJwsSigningAlgorithm>;
type Tokens = StandardTokenResponse<Fields, CoreTokenType>;
type TokenRefusal = StandardErrorResponse<CoreErrorResponseType>;
type Client = openidconnect::Client<
    OtherClaims,
    CoreAuthDisplay,
    CoreGenderClaim,
    Encryption,
    CoreJsonWebKey,
    CoreAuthPrompt,
    TokenRefusal,
    Tokens,
    CoreTokenIntrospectionResponse,
    CoreRevocableToken,
    CoreRevocationErrorResponse,
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub struct Oidc {
    pub issuer: IssuerUrl,
    id: ClientId,
    secret: Option<ClientSecret>,
    redirect: RedirectUrl,
    web: Web,
    options: OidcOptions,
    rules: Vec<GroupRole>,
}

impl Oidc {
    pub fn new(options: &OidcOptions, rules: &[GroupRole], public_url: Option<&Url>) -> anyhow::Result<Option<Self>> {
        let Some(issuer) = options.oidc_issuer.clone().map(IssuerUrl::new).transpose()? else { return Ok(None) };
        let console =
            public_url.context("--oidc-issuer needs --public-url, to which the provider sends people back")?;
        let (given, file) = (options.oidc_client_secret.as_deref(), options.oidc_client_secret_file.as_deref());
        Ok(Some(Self {
            id: ClientId::new(options.oidc_client_id.clone().context("--oidc-issuer needs --oidc-client-id")?),
            secret: secret("--oidc-client-secret", given, file)?.map(ClientSecret::new),
            redirect: RedirectUrl::new(format!("{}/", console.as_str().trim_end_matches('/')))?,
            web: Web::new(issuer.url().scheme() == "https", options.oidc_ca.as_deref())?,
            issuer,
            options: options.clone(),
            rules: rules.to_vec(),
        }))
    }

    /// Read anew each time, so that the provider's new keys count at once.
    async fn discover(&self) -> anyhow::Result<Client> {
        let found = CoreProviderMetadata::discover_async(self.issuer.clone(), &self.web).await;
        let found = found.with_context(|| format!("--oidc-issuer {}", *self.issuer))?;
        let scheme = found.authorization_endpoint().url().scheme();
        anyhow::ensure!(scheme == "https" || scheme == self.issuer.url().scheme(), "its login page is not on HTTPS");
        let methods = found.token_endpoint_auth_methods_supported();
        let takes_header = methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let client = Client::from_provider_metadata(found, self.id.clone(), self.secret.clone());
        let auth_type = if takes_header { AuthType::BasicAuth } else { AuthType::RequestBody };
        Ok(client.set_redirect_uri(self.redirect.clone()).set_auth_type(auth_type))
    }

    pub async fn begin(&self, show_code: bool) -> Result<OidcStart, Refusal> {
        let client = self.discover().await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let state = format!("{}{}", if show_code { SHOW_CODE } else { "" }, CsrfToken::new_random().secret());
        let nonce = nonce_of(&verifier);
        let mut request = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, || CsrfToken::new(state), || nonce)
            .add_scopes(self.options.oidc_scopes.iter().filter(|it| *it != "openid").cloned().map(Scope::new))
            .set_pkce_challenge(challenge);
        if let Some(prompt) = &self.options.oidc_prompt {
            request = request.add_extra_param("prompt", prompt);
        }
        let (url, state, _) = request.url();
        Ok(OidcStart { url: url.into(), state: state.into_secret(), verifier: verifier.into_secret() })
    }

    pub async fn finish(&self, code: &str, verifier: &str) -> Result<(Person, Proof), Refusal> {
        if code.is_empty() || !VERIFIER_BYTES.contains(&verifier.len()) {
            return Err(Refusal::Denied(None));
        }
        let (client, verifier) = (self.discover().await?, PkceCodeVerifier::new(verifier.into()));
        let nonce = nonce_of(&verifier);
        let request = client.exchange_code(AuthorizationCode::new(code.into())).context("--oidc-issuer")?;
        let tokens = request.set_pkce_verifier(verifier).request_async(&self.web).await.map_err(refusal)?;
        let id_token = tokens.id_token().context("the provider has sent no ID token")?;
        let claims = id_token.claims(&client.id_token_verifier(), &nonce).context("the provider's ID token")?;
        let person = self.person(&client, &tokens, claims.subject(), json!(claims)).await?;
        let refresh_token = tokens.refresh_token().map(|token| token.secret().clone());
        if refresh_token.is_none() {
            warn!(
                "the provider has given no refresh token, so the login of {} ends after --sso-recheck: allow jetjob \
                 refresh tokens there, keep offline_access in --oidc-scopes, or try --oidc-prompt consent",
                person.name
            );
        }
        let (issuer, subject) = (self.issuer.to_string(), claims.subject().to_string());
        Ok((person, Proof::Oidc { issuer, subject, refresh_token }))
    }

    /// The provider may replace `refresh_token`, even if this then fails.
    pub async fn recheck(&self, subject: &str, refresh_token: &mut String) -> Result<Person, Refusal> {
        let (client, old) = (self.discover().await?, RefreshToken::new(refresh_token.clone()));
        let request = client.exchange_refresh_token(&old).context("--oidc-issuer")?;
        let tokens = request.request_async(&self.web).await.map_err(refusal)?;
        refresh_token.clone_from(tokens.refresh_token().unwrap_or(&old).secret());
        let (subject, verifier) = (SubjectIdentifier::new(subject.into()), client.id_token_verifier());
        // A refresh has no nonce of its own, and need not bring an ID token.
        let claims = tokens.id_token().map(|token| token.claims(&verifier, |_: Option<&Nonce>| Ok(())));
        match claims.transpose().context("the provider's ID token")? {
            Some(claims) if *claims.subject() != subject => Err(Refusal::Denied(None)),
            claims => self.person(&client, &tokens, &subject, json!(claims)).await,
        }
    }

    /// What the ID token's `claims` lack is looked for in the provider's user info.
    async fn person(
        &self,
        client: &Client,
        tokens: &Tokens,
        subject: &SubjectIdentifier,
        claims: Value,
    ) -> Result<Person, Refusal> {
        let (name_claim, groups_claim) = (&self.options.oidc_name_claim, &self.options.oidc_groups_claim);
        let mut more = Value::Null;
        if (claims[name_claim].is_null() || claims[groups_claim].is_null())
            && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(subject.clone()))
        {
            let info: UserInfoClaims<OtherClaims, CoreGenderClaim> =
                request.request_async(&self.web).await.context("the provider's user info")?;
            more = json!(info);
        }
        let claim = |name: &String| if claims[name].is_null() { &more[name] } else { &claims[name] };
        let name = claim(name_claim).as_str().filter(|name| is_name(name));
        let name =
            name.with_context(|| format!("--oidc-name-claim: the provider has sent no name in `{name_claim}`"))?;
        let groups = claim(groups_claim);
        if groups.is_null() {
            info!(
                "the provider has sent no claim `{groups_claim}` for {name}: see --oidc-groups-claim and --oidc-scopes"
            );
        }
        let groups = groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice);
        Person::new("oidc", name, roles_of(&self.rules, |group| groups.iter().any(|own| own == group)))
    }
}

/// Ties the ID token to the verifier, even at a provider that ignores PKCE.
fn nonce_of(verifier: &PkceCodeVerifier) -> Nonce {
    Nonce::new(PkceCodeChallenge::from_code_verifier_sha256(verifier).as_str().into())
}

/// Only a refusal of the grant is about the person. Others, as of jetjob's own secret, must end no login.
fn refusal(error: RequestTokenError<std::io::Error, TokenRefusal>) -> Refusal {
    match error {
        RequestTokenError::ServerResponse(answer) if *answer.error() == CoreErrorResponseType::InvalidGrant => {
            Refusal::Denied(None)
        }
        other => anyhow!(other).context("the provider has given no tokens").into(),
    }
}
