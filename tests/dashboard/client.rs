//! A plain HTTP client that has signed in to its own server.

use reqwest::redirect::Policy;
use reqwest::{RequestBuilder, Response};
use support::{Serving, World};

pub struct Client {
    pub http: reqwest::Client,
    pub url: String,
    pub link: String,
    /// The secret path, with its slashes.
    pub root: String,
    pub cookie: String,
    _serving: Serving,
}

pub fn header(response: &Response, name: &str) -> String {
    response.headers().get(name).map(|value| value.to_str().unwrap().to_owned()).unwrap_or_default()
}

pub async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

impl Client {
    pub async fn of(world: &World, options: &[&str]) -> Self {
        let serving = world.serve_with(options);
        let http = reqwest::Client::builder().no_proxy().redirect(Policy::none()).build().unwrap();
        let link = world.sign_in_link(&serving);
        let welcome = http.get(&link).send().await.unwrap();
        let cookie = header(&welcome, "set-cookie").split(';').next().unwrap().to_owned();
        Self { root: header(&welcome, "location"), url: serving.url.clone(), http, link, cookie, _serving: serving }
    }

    pub fn address(&self, path: &str) -> String {
        format!("{}{}{path}", self.url, self.root)
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.http.get(self.address(path)).header("cookie", &self.cookie)
    }

    /// With no `Origin`.
    pub fn post(&self, path: &str, form: &str) -> RequestBuilder {
        let request = self.http.post(self.address(path)).header("cookie", &self.cookie);
        request.header("content-type", "application/x-www-form-urlencoded").body(form.to_owned())
    }

    /// The status and the text, as the page's own script would get them.
    pub async fn press(&self, path: &str, form: &str) -> (u16, String) {
        let response = self.post(path, form).header("origin", &self.url).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    pub async fn page(&self, path: &str) -> String {
        self.get(path).send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
    }
}
