//! The account that rolegate has on a forge, and the HTTP client that signs in as it.

use std::error::Error as _;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http::header::{AUTHORIZATION, HeaderValue};
use http_body_util::BodyExt;
use octocrab::secrecy::{ExposeSecret, SecretString};
use octocrab::{EncodingKey, Octocrab};
use serde::Deserialize;
use tokio::sync::Mutex;
use url::Url;

use crate::config::forge::{ForgeKind, ForgeSettings};
use crate::error::{Error, ForgeError, IoContext, Result, with_causes};
use crate::keys;

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
const REQUEST_DEADLINE: Duration = Duration::from_secs(60);

/// The next version has no `merge_commit_sha`.
const GITHUB_API_VERSION: &str = "2022-11-28";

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

/// Follows no redirect.
pub struct Client {
    http: reqwest::Client,
    kind: ForgeKind,
    account: Account,
}

enum Account {
    Token(SecretString),
    App(Box<App>),
}

/// octocrab signs in as the App, and renews the installation's token.
struct App {
    signed_in: Octocrab,
    installation: Installation,
    token_holder: Mutex<Option<Octocrab>>,
}

#[derive(Deserialize)]
struct Installation {
    id: u64,
    app_slug: String,
}

impl Client {
    pub async fn sign_in(kind: ForgeKind, api: &Url, repository: &str, credential: &Credential) -> Result<Self> {
        let failed = |error| octocrab_failure(credential, error);
        let http = reqwest::Client::builder().http1_only().redirect(reqwest::redirect::Policy::none());
        let http = http.connect_timeout(CONNECT_DEADLINE).timeout(REQUEST_DEADLINE).user_agent("rolegate").build();
        let http = http.map_err(|error| ForgeError::NoHttpClient { said: with_causes(&error) })?;
        let token = match credential {
            Credential::Variable { token, .. } => token.clone(),
            Credential::Gh { host } => keys::gh_token(host).await?.into(),
            Credential::App { id, key } => {
                let builder = Octocrab::builder().base_uri(api.as_str()).map_err(failed)?;
                let signed_in =
                    builder.app((*id).into(), key.clone()).build_with_reqwest(http.clone()).map_err(failed)?;
                let route = format!("/repos/{repository}/installation");
                let installation = signed_in.get(route, None::<&()>).await.map_err(failed)?;
                let app = App { signed_in, installation, token_holder: Mutex::default() };
                return Ok(Self { http, kind, account: Account::App(Box::new(app)) });
            }
        };
        if !token.expose_secret().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ForgeError::TokenMalformed { credential: credential.source() }.into());
        }
        Ok(Self { http, kind, account: Account::Token(token) })
    }

    /// `None` unless the account is an App.
    pub fn app_login(&self) -> Option<String> {
        let Account::App(app) = &self.account else { return None };
        Some(format!("{}[bot]", app.installation.app_slug))
    }

    pub async fn token(&self, credential: &Credential) -> Result<SecretString> {
        let app = match &self.account {
            Account::Token(token) => return Ok(token.clone()),
            Account::App(app) => app,
        };
        let failed = |error| octocrab_failure(credential, error);
        let holder = match &mut *app.token_holder.lock().await {
            Some(holder) => holder.clone(),
            none => none.insert(app.signed_in.installation(app.installation.id.into()).map_err(failed)?).clone(),
        };
        holder.installation_token_with_buffer(TOKEN_MARGIN).await.map_err(failed)
    }

    pub async fn send(&self, request: http::Request<String>, account: &Credential) -> Result<http::Response<Bytes>> {
        let response = self.send_signed(request.clone(), account).await?;
        match &self.account {
            // An installation's token can be revoked before it expires.
            Account::App(app) if response.status() == StatusCode::UNAUTHORIZED => {
                *app.token_holder.lock().await = None;
                self.send_signed(request, account).await
            }
            _ => Ok(response),
        }
    }

    async fn send_signed(
        &self,
        mut request: http::Request<String>,
        account: &Credential,
    ) -> Result<http::Response<Bytes>> {
        let scheme = if self.kind == ForgeKind::Github {
            request.headers_mut().insert("x-github-api-version", HeaderValue::from_static(GITHUB_API_VERSION));
            "Bearer"
        } else {
            "token"
        };
        let token = self.token(account).await?;
        let mut login = HeaderValue::try_from(format!("{scheme} {}", token.expose_secret())).map_err(Error::bug)?;
        login.set_sensitive(true);
        request.headers_mut().insert(AUTHORIZATION, login);
        let response = self.http.execute(request.try_into().map_err(Error::bug)?).await;
        whole(response.map_err(|error| unreachable(&error))?).await
    }

    pub async fn get_unsigned(&self, url: Url) -> Result<http::Response<Bytes>> {
        // Such an address has a signature of its own, which belongs in no message.
        whole(self.http.get(url).send().await.map_err(|error| unreachable(&error.without_url()))?).await
    }
}

async fn whole(response: reqwest::Response) -> Result<http::Response<Bytes>> {
    let (parts, body) = http::Response::from(response).into_parts();
    let body = body.collect().await.map_err(|error| unreachable(&error))?;
    Ok(http::Response::from_parts(parts, body.to_bytes()))
}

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
