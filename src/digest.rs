//! SHA-256, in hex.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};

use sha2::{Digest, Sha256};

pub fn of(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

/// Its first `bytes`, for a name that people or programs pass around.
pub fn short(content: impl AsRef<[u8]>, bytes: usize) -> String {
    hex::encode(&Sha256::digest(content)[..bytes])
}

/// It leaves the file at its start.
pub fn of_file(mut file: &File) -> io::Result<String> {
    file.rewind()?;
    let (mut hasher, mut reader) = (Sha256::new(), BufReader::new(file));
    while let chunk @ [_, ..] = reader.fill_buf()? {
        let length = chunk.len();
        hasher.update(chunk);
        reader.consume(length);
    }
    file.rewind().map(|()| hex::encode(hasher.finalize()))
}
