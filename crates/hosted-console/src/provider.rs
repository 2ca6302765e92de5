//! The OpenID provider: the authorization code flow with PKCE, and refreshing.
//!
//! Its keys are read anew for each token, so that one which has just been rotated is never missed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreErrorResponseType, CoreIdTokenClaims, CoreProviderMetadata,
    CoreTokenResponse,
};
use openidconnect::{
    AuthorizationCode, ClaimsVerificationError, ClientId, ClientSecret, CsrfToken, DiscoveryError, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, IssuerUrl, Nonce, NonceVerifier, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope, StandardErrorResponse, TokenResponse,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::provider_http::{HttpError, ProviderHttp};
use crate::settings::{ProviderSettings, StartError};

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;
type TokenError = RequestTokenError<HttpError, StandardErrorResponse<CoreErrorResponseType>>;

/// Anyone can start a sign-in, so that step makes do with metadata of this age.
const METADATA_MAX_AGE: Duration = Duration::from_secs(60);

pub struct Provider {
    settings: ProviderSettings,
    issuer: IssuerUrl,
    redirect_url: RedirectUrl,
    http: ProviderHttp,
    last_metadata: Mutex<Option<(Instant, CoreProviderMetadata)>>,
}

/// What ties the provider's answer to the browser that asked.
#[derive(Serialize, Deserialize)]
pub struct Challenge {
    pub state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
}

pub struct Tokens {
    pub id_token: String,
    /// Of the ID token, from when it arrived.
    pub lifetime: Duration,
    pub refresh_token: Option<RefreshToken>,
    pub subject: String,
    pub display_name: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error("cannot read the provider's configuration")]
    Discovery(#[from] DiscoveryError<HttpError>),
    #[error("the provider has no token endpoint")]
    NoTokenEndpoint(#[from] openidconnect::ConfigurationError),
    #[error("cannot read the client's secret from {}", path.display())]
    Secret { path: PathBuf, source: io::Error },
    #[error("the provider gave no token")]
    Token(#[from] TokenError),
    #[error("the provider's answer has no ID token")]
    NoIdToken,
    #[error("the provider's ID token is not valid")]
    Claims(#[from] ClaimsVerificationError),
}

impl ProviderError {
    /// Whether the provider has refused a grant, and is not merely in trouble. Providers differ in the code that they
    /// use for a revoked one. `invalid_client` passes once a rotated secret has arrived.
    pub fn is_refusal(&self) -> bool {
        let Self::Token(RequestTokenError::ServerResponse(response)) = self else { return false };
        !matches!(response.error().as_ref(), "server_error" | "temporarily_unavailable" | "invalid_client")
    }
}

impl Provider {
    pub fn new(settings: ProviderSettings, redirect_url: Url) -> Result<Self, StartError> {
        let issuer = match IssuerUrl::new(settings.issuer.clone()) {
            Ok(issuer) if issuer.url().scheme() == "https" => issuer,
            _ => return Err(StartError::Issuer(settings.issuer)),
        };

        let http = ProviderHttp::new(settings.ca_file.as_deref())?;
        Ok(Self {
            settings,
            issuer,
            redirect_url: RedirectUrl::from_url(redirect_url),
            http,
            last_metadata: Mutex::default(),
        })
    }

    /// Where to send the browser. With `ask_again`, the provider asks who it is even if it remembers someone.
    pub async fn authorize(&self, ask_again: bool) -> Result<(Url, Challenge), ProviderError> {
        let client = self.client(self.recent_metadata().await?)?;
        let (pkce_challenge, verifier) = PkceCodeChallenge::new_random_sha256();

        let mut request = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(self.settings.scopes.iter().cloned().map(Scope::new))
            .set_pkce_challenge(pkce_challenge);
        for (name, value) in auth_params(&self.settings.auth_params, ask_again) {
            request = request.add_extra_param(name, value);
        }

        let (url, state, nonce) = request.url();
        Ok((url, Challenge { state, nonce, verifier }))
    }

    pub async fn exchange(&self, code: String, challenge: Challenge) -> Result<Tokens, ProviderError> {
        let client = self.client(self.discover().await?)?;
        let request = client.exchange_code(AuthorizationCode::new(code))?.set_pkce_verifier(challenge.verifier);

        let response = request.request_async(&self.http).await?;
        verify(&client, &response, &challenge.nonce)
    }

    pub async fn refresh(&self, token: RefreshToken) -> Result<Tokens, ProviderError> {
        let client = self.client(self.discover().await?)?;
        let response = client.exchange_refresh_token(&token)?.request_async(&self.http).await?;

        // No browser takes part in a refresh, so there is no nonce to compare.
        verify(&client, &response, |_: Option<&Nonce>| Ok(()))
    }

    async fn discover(&self) -> Result<CoreProviderMetadata, ProviderError> {
        let metadata = CoreProviderMetadata::discover_async(self.issuer.clone(), &self.http).await?;
        *self.last_metadata.lock() = Some((Instant::now(), metadata.clone()));
        Ok(metadata)
    }

    async fn recent_metadata(&self) -> Result<CoreProviderMetadata, ProviderError> {
        let last = self.last_metadata.lock().clone();
        match last {
            Some((read_at, metadata)) if read_at.elapsed() < METADATA_MAX_AGE => Ok(metadata),
            _ => self.discover().await,
        }
    }

    fn client(&self, metadata: CoreProviderMetadata) -> Result<Client, ProviderError> {
        let id = ClientId::new(self.settings.client_id.clone());

        let client = CoreClient::from_provider_metadata(metadata, id, self.client_secret()?);
        Ok(client.set_redirect_uri(self.redirect_url.clone()))
    }

    fn client_secret(&self) -> Result<Option<ClientSecret>, ProviderError> {
        let Some(path) = &self.settings.client_secret_file else { return Ok(None) };

        let text = fs::read_to_string(path).map_err(|source| ProviderError::Secret { path: path.clone(), source })?;
        Ok(Some(ClientSecret::new(text.trim().into())))
    }
}

fn verify(client: &Client, response: &CoreTokenResponse, nonce: impl NonceVerifier) -> Result<Tokens, ProviderError> {
    let id_token = response.id_token().ok_or(ProviderError::NoIdToken)?;

    // The token must name this client. It may name others too, such as the one that the API server expects.
    let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
    let claims = id_token.claims(&verifier, nonce)?;

    let expiry = SystemTime::from(claims.expiration());
    Ok(Tokens {
        id_token: id_token.to_string(),
        lifetime: expiry.duration_since(SystemTime::now()).unwrap_or_default(),
        refresh_token: response.refresh_token().cloned(),
        subject: claims.subject().to_string(),
        display_name: display_name(claims),
    })
}

fn display_name(claims: &CoreIdTokenClaims) -> Option<String> {
    let name = claims.name().and_then(|names| names.get(None)).map(|name| name.to_string());
    let username = claims.preferred_username().map(|name| name.to_string());
    let email = claims.email().map(|email| email.to_string());
    name.or(username).or(email)
}

fn auth_params(configured: &[(String, String)], ask_again: bool) -> BTreeMap<String, String> {
    let mut params: BTreeMap<_, _> = configured.iter().cloned().collect();

    if ask_again {
        let configured = params.remove("prompt").unwrap_or_default();
        let mut prompts: Vec<_> = configured.split_whitespace().filter(|prompt| *prompt != "login").collect();
        prompts.push("login");
        params.insert("prompt".into(), prompts.join(" "));
    }
    params
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn asking_again_adds_to_the_configured_prompt() {
        let prompt = |configured: Option<&str>, ask_again| {
            let configured = Vec::from_iter(configured.map(|value| ("prompt".to_owned(), value.to_owned())));
            auth_params(&configured, ask_again).remove("prompt")
        };

        assert_eq!(prompt(None, false), None);
        assert_eq!(prompt(None, true).unwrap(), "login");
        assert_eq!(prompt(Some("consent"), false).unwrap(), "consent");
        assert_eq!(prompt(Some("login consent"), true).unwrap(), "consent login");
    }
}
