//! The review pipeline. Code selects, packs, anchors and decides; models only judge.
