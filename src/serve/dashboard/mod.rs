//! The board, the PR pages and the chat, in a browser.
