//! Buttons that decide, and pages that stay true while they are open.
