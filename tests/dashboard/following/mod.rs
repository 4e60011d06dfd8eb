//! The board, the chat and the figures.
