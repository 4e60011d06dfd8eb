//! Where a supervisor and its workers meet.

use serde::Deserialize;
use url::Url;

use super::TimeSpan;

/// TLS, the API key and the namespace are in Temporal's own settings, and S3's keys are in AWS's.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkerSettings {
    /// If absent, Temporal's own settings name the server.
    pub temporal: Option<ServerAddress>,
    pub store: StoreUrl,
    /// The task queue that the workers share.
    #[serde(default = "default_queue")]
    pub queue: String,
    #[serde(default)]
    pub timeout: Timeout,
}

fn default_queue() -> String {
    "rolegate".into()
}

impl WorkerSettings {
    pub fn with_store(store: StoreUrl) -> Self {
        Self { temporal: None, store, queue: default_queue(), timeout: Timeout::default() }
    }
}

/// A host and a port.
#[derive(Clone, Debug, Deserialize, derive_more::Display)]
#[serde(try_from = "String")]
pub struct ServerAddress(String);

impl TryFrom<String> for ServerAddress {
    type Error = &'static str;

    fn try_from(address: String) -> Result<Self, Self::Error> {
        match address.parse::<http::uri::Authority>() {
            Ok(parsed) if parsed.port().is_some() && !parsed.host().is_empty() && !address.contains('@') => {
                Ok(Self(address))
            }
            _ => Err("write Temporal's host and port, as in `temporal.example.org:7233`"),
        }
    }
}

#[derive(Clone, Debug, Deserialize, derive_more::Display)]
#[serde(try_from = "String")]
pub struct StoreUrl(Url);

impl StoreUrl {
    pub fn url(&self) -> &Url {
        &self.0
    }
}

impl TryFrom<String> for StoreUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_plain = |url: &Url| url.authority() == url.host_str().unwrap_or_default() && url.query().is_none();
        let is_known = |url: &Url| match url.scheme() {
            "s3" => url.has_host(),
            "file" => text.starts_with("file:///"),
            _ => false,
        };
        let url = Url::parse(&text).ok().filter(is_plain).filter(is_known);
        url.map(Self).ok_or("write `s3://BUCKET/FOLDER`, with no key in it, or `file:///FOLDER`")
    }
}

/// How long a worker or a supervisor may be silent before the other gives it up.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "TimeSpan")]
pub struct Timeout(pub TimeSpan);

impl Default for Timeout {
    fn default() -> Self {
        Self(TimeSpan::seconds(30))
    }
}

impl TryFrom<TimeSpan> for Timeout {
    type Error = &'static str;

    fn try_from(span: TimeSpan) -> Result<Self, Self::Error> {
        let is_usable = (TimeSpan::seconds(3)..=TimeSpan::seconds(600)).contains(&span);
        is_usable.then_some(Self(span)).ok_or("the timeout must be from `3s` to `10m`")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_of_the_wrong_shape_is_told_the_right_one() {
        let read = |text: &str| toml::from_str::<WorkerSettings>(text).map_err(|error| error.message().to_owned());
        for store in ["s3://bucket", "s3://bucket/a/b", "file:///mnt/a b"] {
            read(&format!("store = '{store}'\ntemporal = '[::1]:7233'")).unwrap();
        }
        for store in
            ["/mnt/a", "file://mnt/a", "file:a", "s3:///a", "s3://key:word@bucket", "s3://host:9000/a", "https://a/b"]
        {
            assert!(read(&format!("store = '{store}'")).unwrap_err().contains("s3://BUCKET"), "{store}");
        }
        for address in ["host", "https://host:7233", ":7233", "key@host:7233"] {
            assert!(read(&format!("store = 's3://b'\ntemporal = '{address}'")).unwrap_err().contains("host and port"));
        }
        assert!(read("store = 's3://b'\ntimeout = '1s'").unwrap_err().contains("from `3s`"));
    }
}
