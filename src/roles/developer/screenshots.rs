//! How a developer can take screenshots, and how those that it submits are kept.

use std::path::Path;

use base64::prelude::BASE64_STANDARD;
use base64::read::DecoderReader;

use crate::attachments::Attachments;
use crate::error::Result;
use crate::workflow::Attachment;

/// Chromium's own sandbox can't start inside ours.
const CHROMIUM: &str = "--headless --no-sandbox --disable-gpu --hide-scrollbars --log-level=3 --window-size=1280,800 \
                        --virtual-time-budget=5000 --screenshot=/tmp/shot.png";
const FIREFOX: &str = "--headless --window-size=1280,800 --screenshot /tmp/shot.png";

/// For the system prompt, if the machine has a browser.
pub(super) fn advice(browser: &str) -> String {
    let flags = if browser == "firefox" { FIREFOX } else { CHROMIUM };
    format!(
        "If you change what a page looks like, look at it before you submit. Start the app in the background, run \
         `{browser} {flags} URL`, and `read` the image. Give `submit` the ones that show the result, in `screenshots`."
    )
}

/// Stores an image that came out of the sandbox in base64.
pub(super) fn keep(store: &Attachments, path: &str, base64: &str) -> Result<Attachment> {
    let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
    store.add(&name, DecoderReader::new(base64.as_bytes(), &BASE64_STANDARD))
}
