//! What differs between two commits, file by file.
