//! The account that rolegate has on a forge, and the HTTP client that signs in as it.

use std::error::Error as _;
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, HeaderValue};
use http_body_util::BodyExt;
use octocrab::secrecy::{ExposeSecret, SecretString};
use octocrab::{EncodingKey, Octocrab};
use serde::Deserialize;
use url::Url;

use crate::config::forge::{ForgeKind, ForgeSettings};
use crate::error::{Error, ForgeError, IoContext, Result};
use crate::keys;

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
const REQUEST_DEADLINE: Duration = Duration::from_secs(60);

/// An App's token must outlast the push that it is handed to.
const TOKEN_MARGIN: jiff::SignedDuration = jiff::SignedDuration::from_mins(15);

/// What the settings name, before any of it is used.
pub enum Credential {
    Variable { name: String, token: SecretString },
    App { id: u64, key: EncodingKey },
    Gh { host: String },
}

impl Credential {
    pub fn read(host: &str, settings: &ForgeSettings) -> Result<Self> {
        let host = host.to_owned();
        match (settings.kind, &settings.token_env, &settings.app) {
            (_, Some(name), None) => Ok(Self::Variable { name: name.clone(), token: variable(name, &host)?.into() }),
            (ForgeKind::Github, None, None) => Ok(Self::Gh { host }),
            (ForgeKind::Github, None, Some(app)) => {
                let path = app.key_file();
                let key = EncodingKey::from_rsa_pem(&std::fs::read(&path).on("read", &path)?);
                let key = key.map_err(|_| ForgeError::BadAppKey { path: path.display().to_string() })?;
                Ok(Self::App { id: app.id, key })
            }
            (ForgeKind::Github, Some(_), Some(_)) => Err(ForgeError::TokenAndApp { host }.into()),
            (_, _, Some(_)) => Err(ForgeError::AppNeedsGithub { host }.into()),
            (_, None, None) => Err(ForgeError::NoTokenSetting { host }.into()),
        }
    }

    /// Where the user would go to replace it.
    pub fn source(&self) -> String {
        match self {
            Self::Variable { name, .. } => name.clone(),
            Self::App { id, .. } => format!("GitHub App {id}"),
            Self::Gh { .. } => "`gh auth token`".to_owned(),
        }
    }
}

/// A secret from the environment.
pub fn variable(name: &str, host: &str) -> Result<String> {
    let value = std::env::var(name).unwrap_or_default().trim().to_owned();
    if value.is_empty() {
        return Err(ForgeError::VariableUnset { name: name.into(), host: host.into() }.into());
    }
    Ok(value)
}

/// For an App, octocrab renews the installation's token.
pub enum Client {
    Plain { http: reqwest::Client, token: SecretString },
    Github { octocrab: Octocrab, token: SecretString },
    App { octocrab: Octocrab, login: String },
}

#[derive(Deserialize)]
struct Installation {
    id: u64,
    app_slug: String,
}

impl Client {
    pub async fn sign_in(kind: ForgeKind, api: &Url, repository: &str, credential: &Credential) -> Result<Self> {
        let failed = |error| octocrab_failure(credential, error);
        // A redirect can turn a write into a read, which would pass for a success.
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let http = http.connect_timeout(CONNECT_DEADLINE).timeout(REQUEST_DEADLINE).user_agent("rolegate").build();
        let http = http.map_err(|error| ForgeError::NoHttpClient { said: with_causes(&error) })?;
        let token = match credential {
            Credential::Variable { token, .. } => token.clone(),
            Credential::Gh { host } => keys::gh_token(host).await?.into(),
            Credential::App { id, key } => {
                let builder = Octocrab::builder().base_uri(api.as_str()).map_err(failed)?;
                let app = builder.app((*id).into(), key.clone()).build_with_reqwest(http).map_err(failed)?;
                let route = format!("/repos/{repository}/installation");
                let Installation { id, app_slug } = app.get(route, None::<&()>).await.map_err(failed)?;
                let octocrab = app.installation(id.into()).map_err(failed)?;
                return Ok(Self::App { octocrab, login: format!("{app_slug}[bot]") });
            }
        };
        if !token.expose_secret().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ForgeError::TokenMalformed { credential: credential.source() }.into());
        }
        if kind != ForgeKind::Github {
            return Ok(Self::Plain { http, token });
        }
        let builder = Octocrab::builder().base_uri(api.as_str()).map_err(failed)?.personal_token(token.clone());
        Ok(Self::Github { octocrab: builder.build_with_reqwest(http).map_err(failed)?, token })
    }

    pub async fn token(&self, credential: &Credential) -> Result<SecretString> {
        match self {
            Self::Plain { token, .. } | Self::Github { token, .. } => Ok(token.clone()),
            Self::App { octocrab, .. } => {
                let token = octocrab.installation_token_with_buffer(TOKEN_MARGIN).await;
                token.map_err(|error| octocrab_failure(credential, error))
            }
        }
    }

    pub async fn send(
        &self,
        mut request: http::Request<String>,
        account: &Credential,
    ) -> Result<http::Response<Bytes>> {
        match self {
            Self::Plain { http, token } => {
                let mut login =
                    HeaderValue::try_from(format!("token {}", token.expose_secret())).map_err(Error::bug)?;
                login.set_sensitive(true);
                request.headers_mut().insert(AUTHORIZATION, login);
                let response = http.execute(request.try_into().map_err(Error::bug)?).await;
                let (parts, body) = http::Response::from(response.map_err(|error| unreachable(&error))?).into_parts();
                let body = body.collect().await.map_err(|error| unreachable(&error))?;
                Ok(http::Response::from_parts(parts, body.to_bytes()))
            }
            Self::Github { octocrab, .. } | Self::App { octocrab, .. } => {
                let failed = |error| octocrab_failure(account, error);
                let (parts, body) = octocrab.execute(request).await.map_err(failed)?.into_parts();
                Ok(http::Response::from_parts(parts, body.collect().await.map_err(failed)?.to_bytes()))
            }
        }
    }
}

/// octocrab reads a reply itself only while it signs in as an App.
fn octocrab_failure(credential: &Credential, error: octocrab::Error) -> Error {
    match &error {
        octocrab::Error::GitHub { source, .. } if source.status_code.is_client_error() => {
            ForgeError::SignInFailed { credential: credential.source(), said: source.message.clone() }.into()
        }
        // Its own text ends in a backtrace.
        _ => unreachable(error.source().unwrap_or(&error)),
    }
}

fn unreachable(error: &dyn std::error::Error) -> Error {
    ForgeError::Unreachable { said: with_causes(error) }.into()
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    let first_line = |error: &dyn std::error::Error| error.to_string().lines().next().unwrap_or_default().to_owned();
    causes.map(first_line).collect::<Vec<_>>().join(": ")
}
