//! Headless Chromium, with a profile of its own and no way to look up a name.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::time::Duration;

use fantoccini::elements::Element;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use support::{World, until};

/// It only keeps a failing test from hanging.
const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Browser {
    pub client: Client,
    driver_url: String,
    _driver: Driver,
}

/// The browser is in the driver's process group, and ends with it.
struct Driver(Child);

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

impl Browser {
    pub async fn open(world: &World, url: &str) -> Self {
        let program = |name| which::which(name).unwrap_or_else(|_| panic!("scripts/test-browser installs {name}"));
        let log = world.root.join("chromedriver.log");
        let mut command = world.command(program("chromedriver"));
        command.arg("--port=0").env("TMPDIR", &world.root).process_group(0);
        let mut start = || Driver(command.stdout(File::create(&log).unwrap()).spawn().unwrap());
        let mut driver = start();
        let port = || {
            let printed = fs::read_to_string(&log).unwrap();
            Some(printed.split_once("successfully on port ")?.1.split_once('.')?.0.to_owned())
        };
        until("ChromeDriver to listen", || {
            // It finds a free port for IPv6, and exits if another test has that one for IPv4.
            if driver.0.try_wait().unwrap().is_some() {
                driver = start();
            }
            port().is_some()
        });

        let mut flags = vec![
            "--headless",
            "--window-size=1200,1400",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--no-first-run",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        // Chromium does not start as root without it.
        flags.extend(geteuid().is_root().then_some("--no-sandbox"));
        let options = json!({"binary": program("chromium"), "args": flags});
        let driver_url = format!("http://127.0.0.1:{}", port().unwrap());
        let client = ClientBuilder::new(HttpConnector::new())
            .capabilities([("goog:chromeOptions".to_owned(), options)].into_iter().collect())
            .connect(&driver_url)
            .await
            .unwrap();
        client.goto(url).await.unwrap();
        Self { client, driver_url, _driver: driver }
    }

    pub async fn run(&self, script: &str) -> Value {
        self.client.execute(script, Vec::new()).await.unwrap()
    }

    /// Waits for something that the selector matches to be shown with this text.
    pub async fn sees(&self, selector: &str, text: &str) -> Element {
        let script = "return [...document.querySelectorAll(arguments[0])]
            .find((one) => one.checkVisibility() && one.innerText.includes(arguments[1]))";
        let deadline = tokio::time::Instant::now() + TIMEOUT;
        while tokio::time::Instant::now() < deadline {
            let found = self.client.execute(script, vec![selector.into(), text.into()]).await.unwrap_or_default();
            if let Some(id) = found.as_object().and_then(|element| element.values().next()?.as_str()) {
                return Element::from_element_id(self.client.clone(), id.to_owned().into());
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        panic!("no `{selector}` shows `{text}` in:\n{}", self.run("return document.body.innerText").await)
    }

    pub async fn click(&self, selector: &str, text: &str) {
        // A live update may replace the element between finding it and clicking it.
        while let Err(error) = self.settled(selector, text).await.click().await {
            assert!(error.is_stale_element_reference(), "{error}");
        }
    }

    /// A control that an update has just brought takes no click.
    pub async fn settled(&self, selector: &str, text: &str) -> Element {
        self.sees(&format!(":is({selector}):not([aria-disabled])"), text).await
    }

    /// Goes to a path of the dashboard.
    pub async fn visit(&self, path: &str) {
        let root = self.run("return document.baseURI").await;
        self.client.goto(&format!("{}{path}", root.as_str().unwrap())).await.unwrap();
    }

    /// A command of Chromium's own protocol, for what WebDriver can't say.
    pub async fn devtools(&self, command: &str, parameters: Value) {
        let session = self.client.session_id().await.unwrap().unwrap();
        let request = reqwest::Client::builder().no_proxy().build().unwrap();
        let request = request.post(format!("{}/session/{session}/goog/cdp/execute", self.driver_url));
        request.json(&json!({"cmd": command, "params": parameters})).send().await.unwrap().error_for_status().unwrap();
    }

    pub async fn resize(&self, width: u32, height: u32) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", metrics).await;
    }

    /// Whether the middle of the element is on the screen, with nothing over it.
    pub async fn has_in_view(&self, selector: &str, text: &str) -> bool {
        let script = "const { x, y, width, height } = arguments[0].getBoundingClientRect();
            return arguments[0].contains(document.elementFromPoint(x + width / 2, y + height / 2))";
        self.client.execute(script, vec![json!(self.sees(selector, text).await)]).await.unwrap() == true
    }

    /// The mouse goes down or up on the element, as the `count`th click of a series, however long ago the last was.
    pub async fn mouse(&self, event: &str, element: &Element, count: u32) {
        let script =
            "const box = arguments[0].getBoundingClientRect(); return [box.x + box.width / 2, box.y + box.height / 2]";
        let at = self.client.execute(script, vec![json!(element)]).await.unwrap();
        let parameters = json!({"type": event, "x": at[0], "y": at[1], "button": "left", "clickCount": count});
        self.devtools("Input.dispatchMouseEvent", parameters).await;
    }

    pub async fn type_in(&self, selector: &str, keys: &str) {
        self.sees(selector, "").await.send_keys(keys).await.unwrap();
    }

    pub async fn value_of(&self, selector: &str) -> String {
        self.sees(selector, "").await.prop("value").await.unwrap().unwrap()
    }

    pub async fn count(&self, selector: &str) -> usize {
        self.client.find_all(Locator::Css(selector)).await.unwrap().len()
    }
}
