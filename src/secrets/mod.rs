//! Finds and masks secrets: the keys that rolegate holds, and what the gitleaks rules know.

mod held;
mod mask;
mod rules;
mod secret;
mod stream;

pub use held::{HeldKeys, Key, MASK_START};
pub use mask::{Masker, find};
pub use rules::load_rules;
pub use secret::Secret;
pub use stream::{FoundSecret, find_in, retain_new};
