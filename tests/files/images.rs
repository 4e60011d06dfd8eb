//! `read` on images.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ImageFormat, Rgba, RgbaImage};
use rolegate::files::{self, Directory, Image, Query, Read};

use crate::OneFile;

fn read(bytes: &[u8]) -> Result<(String, Option<Image>), String> {
    let (file, query) = (OneFile::new(bytes), Query::Read(Read { path: "f".into(), offset: None, limit: None }));
    query.answer(&Directory(file.0.path().to_owned())).map(|output| (output.text, output.image))
}

fn encoded(pixels: RgbaImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    image::DynamicImage::from(pixels).write_to(Cursor::new(&mut bytes), format).unwrap();
    bytes
}

fn sent(image: &Image) -> Vec<u8> {
    BASE64_STANDARD.decode(&*image.data).unwrap()
}

#[test]
fn each_format_is_shown_as_one_that_every_vendor_takes() {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    for (format, expected) in [(Png, Png), (Jpeg, Jpeg), (Gif, Png), (WebP, Png)] {
        let (text, image) = read(&encoded(RgbaImage::from_pixel(30, 20, Rgba([200, 0, 0, 255])), format)).unwrap();
        let image = image.unwrap();
        assert_eq!(text, "f is an image of 30x20 pixels.");
        assert_eq!(
            (image::guess_format(&sent(&image)).unwrap(), image.media_type()),
            (expected, expected.to_mime_type())
        );
    }
}

#[test]
fn a_long_page_is_scaled_down() {
    let (text, image) = read(&encoded(RgbaImage::new(40, 4_000), ImageFormat::Png)).unwrap();
    assert_eq!(text, "f is an image of 40x4000 pixels, scaled down to 20x2000.");
    assert_eq!(image::load_from_memory(&sent(&image.unwrap())).unwrap().height(), 2_000);
}

#[test]
fn a_heavy_image_becomes_a_jpeg_with_white_for_what_was_clear() {
    let noise = RgbaImage::from_fn(500, 500, |x, _| {
        Rgba([rand::random(), rand::random(), rand::random(), u8::from(x > 50) * 255])
    });
    let image = read(&encoded(noise, ImageFormat::Png)).unwrap().1.unwrap();
    assert!(image.format == files::ImageFormat::Jpeg && sent(&image).len() <= 600_000);
    assert_eq!(image::load_from_memory(&sent(&image)).unwrap().to_rgb8().get_pixel(8, 8).0, [255; 3]);
}

#[test]
fn a_damaged_or_huge_image_is_refused_and_a_text_is_no_image() {
    assert!(read(&support::png()[..50]).unwrap_err().starts_with("f is a damaged image: "));
    let mut huge = encoded(RgbaImage::new(1, 1), ImageFormat::Gif);
    huge[6..10].fill(0xff);
    assert!(read(&huge).unwrap_err().starts_with("f has 65535x65535 pixels."));
    assert_eq!(read(b"GIF89a is a format\n"), Ok(("1\tGIF89a is a format\n".into(), None)));
}
