//! What the vendors ask of a request's images, by their guides to vision and their references.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::catalog::{Entry, Family};
use super::json::{is_among, list, string};
use super::rejection::{Verdict, ensure};
use super::{Format, Vendor};
use crate::Request;

#[derive(Clone, Debug)]
pub struct SentImage {
    /// As `png`. Ollama is told none.
    pub kind: Option<String>,
    /// Empty if it is not base64.
    pub bytes: Vec<u8>,
}

/// A PNG of one red pixel.
pub fn png() -> Vec<u8> {
    let data = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP4z8DwHwAFAAH/VscvDQAAAABJRU5ErkJggg==";
    BASE64_STANDARD.decode(data).unwrap()
}

/// Each image in a part of a request, in any format.
pub fn within(value: &Value) -> Vec<SentImage> {
    let image = |kind: Option<&str>, data: &str| SentImage {
        kind: kind.map(|kind| kind.trim_start_matches("image/").into()),
        bytes: BASE64_STANDARD.decode(data).unwrap_or_default(),
    };
    let url = value["image_url"].as_str().or(value["image_url"]["url"].as_str());
    if let Some((kind, data)) = url.and_then(|url| url.strip_prefix("data:")?.split_once(";base64,")) {
        return vec![image(Some(kind), data)];
    }
    let places = [("/media_type", "/data"), ("/mimeType", "/data"), ("/format", "/source/bytes")];
    let found = places.iter().find_map(|(kind, data)| value.pointer(kind)?.as_str().zip(value.pointer(data)?.as_str()));
    match (found, value) {
        (Some((kind, data)), _) => vec![image(Some(kind), data)],
        (_, Value::Array(items)) => items.iter().flat_map(within).collect(),
        (_, Value::Object(fields)) => {
            let bare = list(&value["images"]).iter().map(|data| image(None, string(data)));
            bare.chain(fields.values().flat_map(within)).collect()
        }
        _ => Vec::new(),
    }
}

pub fn check(vendor: Vendor, request: &Request, model: &Entry) -> Verdict {
    let images = request.images();
    if images.is_empty() {
        return Ok(());
    }
    let is_blind = model.spec.family == Family::Local || model.id.ends_with("deepseek-v4-pro");
    ensure!(!is_blind, "This model does not support image input.");
    // openai/types/chat/chat_completion_tool_message_param.py
    for message in list(&request.body["messages"]).iter().filter(|_| request.format == Format::Chat) {
        let is_allowed = message["role"] == "user" || within(message).is_empty();
        ensure!(is_allowed, "Image URLs are only allowed for messages with role 'user'.");
    }
    let (kinds, most, largest) = match vendor {
        Vendor::Anthropic => ("png jpeg gif webp", 100, 3_932_160),
        Vendor::Bedrock => ("png jpeg gif webp", 20, 3_750_000),
        Vendor::Gemini => ("png jpeg webp heic heif", 3_600, 15_000_000),
        Vendor::Azure => ("png jpeg gif webp", 50, 20_000_000),
        _ => ("png jpeg gif webp", 500, 20_000_000),
    };
    ensure!(images.len() <= most, "Too many images: {} > {most}.", images.len());
    for SentImage { kind, bytes } in &images {
        let magic: [(&[u8], _); 4] = [(b"\x89PNG", "png"), (b"\xff\xd8", "jpeg"), (b"GIF8", "gif"), (b"RIFF", "webp")];
        let real = magic.iter().find(|(start, _)| bytes.starts_with(start)).map_or("", |(_, kind)| kind);
        ensure!(is_among(real, kinds), "Could not process image.");
        ensure!(kind.as_ref().is_none_or(|kind| kind == real), "Image does not match the provided media type.");
        ensure!(bytes.len() <= largest, "The image exceeds the maximum size.");
        let side = |at: usize| Some(u32::from_be_bytes(*bytes.get(at..).filter(|_| real == "png")?.first_chunk()?));
        let longest = if images.len() > 20 { 2_000 } else { 8_000 };
        let fits = !matches!(model.spec.family, Family::Claude { .. }) || side(16).max(side(20)) <= Some(longest);
        ensure!(fits, "At least one of the image dimensions exceed max allowed size: {longest} pixels");
    }
    Ok(())
}
