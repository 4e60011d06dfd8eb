//! What travels inside a call if it is small, and through the store if it is not.

use std::io::{Read, Seek};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::json::{decode, encode};
use super::store::{Digest, StoreFolder};
use crate::error::{IoContext, Result};
use crate::git::{Input, Repo};
use crate::sandbox::content::Content;
use crate::workflow::Commit;

/// Temporal warns of a payload of 512 KiB, and refuses one of 2 MiB.
const LARGEST_INLINE: usize = 64 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub enum Payload<T> {
    Inline(T),
    Stored(Digest),
}

impl<T: Serialize + DeserializeOwned> Payload<T> {
    pub async fn wrap(message: T, store: &StoreFolder) -> Result<Self> {
        let json = encode(&message)?;
        // It has room for a pack in base64.
        Ok(if json.len() <= 2 * LARGEST_INLINE { Self::Inline(message) } else { Self::Stored(store.put(&json).await?) })
    }

    pub async fn open(self, store: &StoreFolder) -> Result<T> {
        match self {
            Self::Inline(message) => Ok(message),
            Self::Stored(digest) => decode(&store.get(&digest).await?),
        }
    }
}

/// Most are of one edit, and two trips to the store would take longer than the call.
#[derive(Clone, Serialize, Deserialize)]
pub enum Pack {
    Inline(Content),
    Stored(Digest),
}

impl Pack {
    pub async fn write(repo: &Repo, wanted: &[Commit], held: &[Commit], store: &StoreFolder) -> Result<Self> {
        let (mut file, mut start) = (store.new_file()?, Vec::new());
        repo.write_pack(wanted, held, &file).await?;
        file.rewind()
            .and_then(|()| (&file).take(LARGEST_INLINE as u64).read_to_end(&mut start))
            .on("read", "a pack")?;
        Ok(if start.len() < LARGEST_INLINE {
            Self::Inline(Content(start))
        } else {
            Self::Stored(store.put_file(&file).await?)
        })
    }

    pub async fn open(self, store: &StoreFolder) -> Result<Input> {
        match self {
            Self::Inline(content) => Ok(Input::Bytes(content.0)),
            Self::Stored(digest) => store.get_file(&digest).await.map(Input::File),
        }
    }
}
