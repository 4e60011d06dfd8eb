//! An image in the form that every vendor takes.

use std::fmt;
use std::io::Cursor;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Rgb, RgbImage};
use serde::{Deserialize, Serialize};

/// Anthropic takes no longer side in a request with many images.
const MAX_SIDE: u32 = 2_000;
/// Twenty of these, in base64, stay under the 20 MB of a request to Gemini or Bedrock.
const MAX_BYTES: usize = 600_000;
/// A small file can decode to gigabytes. This is more than a phone's camera takes.
const MAX_MEGAPIXELS: u64 = 64;
const JPEG_QUALITY: u8 = 85;
/// Anthropic's figure, which is about the highest.
const PIXELS_PER_TOKEN: usize = 750;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// Where a model can read it again.
    pub path: String,
    pub format: Format,
    pub width: u32,
    pub height: u32,
    /// In base64.
    pub data: Arc<str>,
}

/// Gemini takes no GIF, and many local servers no WebP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Png,
    Jpeg,
}

/// Whether the bytes claim to be a PNG, JPEG, GIF or WebP. A text may start as one does, but has no zero.
pub fn is_image(bytes: &[u8]) -> bool {
    image::guess_format(bytes).is_ok_and(|format| format.reading_enabled()) && bytes.contains(&0)
}

impl Image {
    /// The image, scaled down if it must be, and the words that describe it. An error is a sentence for the model.
    pub fn load(path: &str, bytes: &[u8]) -> Result<(Self, String), String> {
        let (pixels, is_plain_png) = decode(path, bytes)?;
        let size = (pixels.width(), pixels.height());
        let image = if is_plain_png && size.0.max(size.1) <= MAX_SIDE && bytes.len() <= MAX_BYTES {
            Self::new(path, Format::Png, &pixels, bytes)
        } else {
            let is_photo = image::guess_format(bytes).is_ok_and(|format| format == ImageFormat::Jpeg);
            Self::fitted(path, pixels, is_photo).map_err(|error| unreadable(path, &error))?
        };
        let mut words = format!("an image of {}x{} pixels", size.0, size.1);
        if (image.width, image.height) != size {
            words += &format!(", scaled down to {}x{}", image.width, image.height);
        }
        Ok((image, words))
    }

    /// Whether [`Image::load`] would take it.
    pub(super) fn check(path: &str, bytes: &[u8]) -> Result<(), String> {
        decode(path, bytes).map(drop)
    }

    pub fn media_type(&self) -> &'static str {
        match self.format {
            Format::Png => "image/png",
            Format::Jpeg => "image/jpeg",
        }
    }

    /// About what a model is charged for it.
    pub fn tokens(&self) -> usize {
        (self.width as usize * self.height as usize).div_ceil(PIXELS_PER_TOKEN)
    }

    fn new(path: &str, format: Format, pixels: &DynamicImage, bytes: &[u8]) -> Self {
        let (width, height) = (pixels.width(), pixels.height());
        Self { path: path.to_owned(), format, width, height, data: BASE64_STANDARD.encode(bytes).into() }
    }

    /// A PNG keeps small print sharp, so it comes first. Then comes a JPEG, with fewer pixels each time.
    fn fitted(path: &str, mut pixels: DynamicImage, is_photo: bool) -> Result<Self, ImageError> {
        let (mut side, mut format) = (MAX_SIDE, if is_photo { Format::Jpeg } else { Format::Png });
        loop {
            if pixels.width().max(pixels.height()) > side {
                pixels = pixels.thumbnail(side, side);
            }
            let mut bytes = Vec::new();
            match format {
                Format::Png => pixels.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?,
                Format::Jpeg => {
                    JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY).encode_image(&on_white(&pixels))?
                }
            }
            match format {
                _ if bytes.len() <= MAX_BYTES => return Ok(Self::new(path, format, &pixels, &bytes)),
                Format::Png => format = Format::Jpeg,
                Format::Jpeg => side = pixels.width().max(pixels.height()) * 3 / 4,
            }
        }
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?}, {}x{})", self.path, self.format, self.width, self.height)
    }
}

/// The first frame, upright, and whether the file is a PNG that needed no turning.
fn decode(path: &str, bytes: &[u8]) -> Result<(DynamicImage, bool), String> {
    let format = image::guess_format(bytes).ok().filter(|_| is_image(bytes));
    let format = format.ok_or_else(|| format!("{path} is not a PNG, JPEG, GIF or WebP image."))?;
    let failed = |error| unreadable(path, &error);
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(failed)?;
    let (width, height) = decoder.dimensions();
    if !(1..=MAX_MEGAPIXELS * 1_000_000).contains(&(u64::from(width) * u64::from(height))) {
        return Err(format!(
            "{path} has {width}x{height} pixels. An image must have some, and at most {MAX_MEGAPIXELS} million."
        ));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut pixels = DynamicImage::from_decoder(decoder).map_err(failed)?;
    pixels.apply_orientation(orientation);
    Ok((pixels, format == ImageFormat::Png && orientation == Orientation::NoTransforms))
}

fn unreadable(path: &str, error: &ImageError) -> String {
    format!("{path} is a damaged image: {}.", error.to_string().trim_end().trim_end_matches('.'))
}

/// A JPEG has no transparency, and dark lines on a clear ground would turn into black on black.
fn on_white(pixels: &DynamicImage) -> RgbImage {
    if !pixels.has_alpha() {
        return pixels.to_rgb8();
    }
    let clear = pixels.to_rgba8();
    RgbImage::from_fn(clear.width(), clear.height(), |x, y| {
        let [red, green, blue, alpha] = clear.get_pixel(x, y).0;
        Rgb([red, green, blue].map(|value| 255 - (u16::from(255 - value) * u16::from(alpha) / 255) as u8))
    })
}
