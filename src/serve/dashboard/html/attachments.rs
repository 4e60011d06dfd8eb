//! Attached files, and the fields that attach one.

use std::fmt::Display;

use indicatif::BinaryBytes;
use maud::{Markup, html};

use crate::attachments::MAX_BYTES;
use crate::workflow::{Attachment, AttachmentKind};

/// `place` is this list's own on its page. By it, the script keeps an image that has loaded.
pub fn list(place: impl Display, attachments: &[Attachment]) -> Markup {
    html! {
        @if !attachments.is_empty() {
            ul.attachments {
                @for Attachment { name, digest, bytes, kind } in attachments {
                    @let url = format!("attachments/{digest}/{name}");
                    li {
                        a href=(url) {
                            @if *kind == AttachmentKind::Image {
                                img id={ "image-" (place) "-" (digest) "-" (name) } src=(url) alt="" loading="lazy";
                            }
                            (name)
                        }
                        " " span.meta { (BinaryBytes(*bytes)) }
                    }
                }
            }
        }
    }
}

/// For a form with a text area. The script uploads each file, and lists it here.
pub fn picker() -> Markup {
    html! {
        button type="button" data-attach title="You can also paste a file, or drop one here" { "Attach" }
        input type="file" multiple hidden data-most-bytes=(MAX_BYTES);
        ul.uploads aria-label="Attachments" aria-live="polite" {}
        template { li { span {} button type="button" { "Remove" } } }
    }
}
