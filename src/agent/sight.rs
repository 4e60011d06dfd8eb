//! Which of a conversation's images a request carries. Words stand in for the others.

use super::ModelProfile;
use crate::files::Image;

/// Bedrock takes no more in one request.
const MOST_IMAGES: u64 = 20;
/// Of the context, for each image in it. The largest then fill two thirds.
const TOKENS_FOR_EACH: u64 = 8_000;
/// In the terms of [`estimated_tokens`](super::reply_info::estimated_tokens).
const BYTES_PER_TOKEN: usize = 4;

pub const UNSEEN: &str = "[There is an image here, which you can't see. Don't guess at it, and say so if it matters.]";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    Blind,
    /// At most this many images.
    Newest(usize),
}

impl Sight {
    pub fn of(profile: &ModelProfile) -> Self {
        let most = (profile.context_tokens() / TOKENS_FOR_EACH).clamp(2, MOST_IMAGES);
        if profile.sees() == Some(false) { Self::Blind } else { Self::Newest(most as usize) }
    }

    /// How many of `count` images are left out, from the oldest on.
    ///
    /// They go many at a time, since each change to the start of a conversation voids the provider's cache.
    pub fn left_out(self, count: usize) -> usize {
        match self {
            Self::Blind => count,
            Self::Newest(most) => count.saturating_sub(most).next_multiple_of(most / 2),
        }
    }

    /// One message by itself, for an agent that keeps its own conversation.
    pub fn message(self, mut text: String, mut images: Vec<Image>) -> (String, Vec<Image>) {
        for image in images.drain(..self.left_out(images.len())) {
            text += &format!("\n{}: {}", image.path, self.in_place_of(&image));
        }
        (text, images)
    }

    pub fn in_place_of(self, image: &Image) -> String {
        match self {
            Self::Blind => UNSEEN.into(),
            Self::Newest(_) => {
                format!("[The image is left out to save room. `read` shows {} as it is now.]", image.path)
            }
        }
    }
}

/// The bytes of text that would take as much of the context.
pub fn size_of<'a>(images: impl IntoIterator<Item = &'a Image>) -> usize {
    images.into_iter().map(|image| image.tokens() * BYTES_PER_TOKEN).sum()
}

pub fn refusal_warning(profile: &ModelProfile) -> String {
    format!("The provider refuses images for {}, so that model goes on without seeing them.", profile.model())
}
