//! Findings as diagnostics, in any editor.
