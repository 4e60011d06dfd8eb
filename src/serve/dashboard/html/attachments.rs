//! Attached files, and the fields that attach one.

use std::fmt::Display;

use indicatif::BinaryBytes;
use maud::{Markup, html};

use crate::attachments::MAX_BYTES;
use crate::config::say;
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
        button type="button" data-attach title=(say!("You can also paste a file, or drop one here", "也可以粘贴文件，或把文件拖到这里")) {
            (say!("Attach", "添加附件"))
        }
        input type="file" multiple hidden data-most-bytes=(MAX_BYTES);
        ul.uploads aria-label=(say!("Attachments", "附件")) aria-live="polite" data-client {}
        template { li { span {} button type="button" { (say!("Remove", "移除")) } } }
    }
}
