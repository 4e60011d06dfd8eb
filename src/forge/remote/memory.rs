//! A PR's earlier rounds, kept in the newest review on it, so that any clone can go on from them.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::{ZlibDecoder, ZlibEncoder};

use super::Remote;
use super::marker::{self, MOST_NOTE_BYTES};
use crate::error::{Error, Result};
use crate::forge::backend::PostedRounds;
use crate::workflow::verdict::{Coverage, Rounds, Verdict};

impl Remote {
    pub(super) async fn newest_rounds(&self, pr: u64) -> Result<Option<PostedRounds>> {
        let Some(newest) = self.own_reviews(pr).await?.posted.into_iter().max_by_key(|review| review.at) else {
            return Ok(None);
        };
        // Anyone with write access could edit it to say that their next commit has been read.
        let is_edited = self.dialect.edits(&self.api, &[newest.post()]).await?.iter().any(Option::is_some);
        Ok(marker::note_of(&newest.body).filter(|_| !is_edited).and_then(decode))
    }
}

/// Rounds that don't fit keep only their findings' ids. All is then read again, and nothing is reported twice.
pub fn note(posted: &PostedRounds) -> Result<String> {
    let whole = encode(posted)?;
    if whole.len() <= MOST_NOTE_BYTES {
        return Ok(whole);
    }
    let Rounds { verdict, .. } = &posted.rounds;
    let verdict = Verdict::new(String::new(), Vec::new(), verdict.reviewer_model.clone(), Coverage::default());
    let rounds = Rounds { verdict, reported: posted.rounds.finding_ids(), ..posted.rounds.clone() };
    let ids = encode(&PostedRounds { rounds, ..*posted })?;
    Ok(if ids.len() <= MOST_NOTE_BYTES { ids } else { String::new() })
}

fn encode(posted: &PostedRounds) -> Result<String> {
    let (json, mut packed) = (serde_json::to_vec(posted).map_err(Error::bug)?, Vec::new());
    ZlibEncoder::new(&json[..], Compression::best()).read_to_end(&mut packed).map_err(Error::bug)?;
    Ok(BASE64_STANDARD.encode(packed))
}

fn decode(note: &str) -> Option<PostedRounds> {
    serde_json::from_reader(ZlibDecoder::new(&BASE64_STANDARD.decode(note).ok()?[..])).ok()
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::config::review::Depth;
    use crate::workflow::ModelName;
    use crate::workflow::verdict::{Finding, Severity};

    fn of_files(count: u32) -> PostedRounds {
        let reviewed = (0..count).map(|number| crate::digest::of(number.to_be_bytes())).collect();
        let finding = Finding { id: "1ff4274a".into(), ..Finding::new("a.py", Severity::P1, "Wrong", "x", "defects") };
        let coverage = Coverage { reviewed, ..Coverage::default() };
        let verdict = Verdict::new("Sum".into(), vec![finding], ModelName("model".into()), coverage);
        let (from, head) = ("1".repeat(40).parse().unwrap(), "2".repeat(40).parse().unwrap());
        PostedRounds { depth: Depth::Light, rounds: Rounds { from, head, verdict, reported: [].into(), count: 2 } }
    }

    #[test]
    fn rounds_are_read_back_whole_or_as_their_ids_with_nothing_counted_as_read() {
        assert_eq!(decode(&note(&of_files(100)).unwrap()), Some(of_files(100)));
        let Rounds { verdict, reported, count, .. } = decode(&note(&of_files(2000)).unwrap()).unwrap().rounds;
        assert_eq!((verdict.coverage.reviewed.len(), reported, count), (0, ["1ff4274a".to_owned()].into(), 2));
    }
}
