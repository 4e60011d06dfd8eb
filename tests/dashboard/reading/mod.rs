//! The diff, its findings and comments, the timeline and the transcripts.
