//! Which changed lines call for a second look at security.

use super::diff::FileDiff;
use crate::git::change::LineKind;

/// What runs, trusts or guards outside data, in the common languages. In lower case, and each starts a word.
const RISKY_CODE: &str = "unsafe memcpy( memmove( strcpy( strcat( sprintf( alloca( \
    eval( system( popen( execve( execvp( execsync( shell_exec( subprocess. child_process exec.command processbuilder \
    pickle. yaml.load( unserialize( objectinputstream binaryformatter extractall( \
    innerhtml dangerouslysetinnerhtml v-html html_safe mark_safe \
    password authenticat authoriz csrf jwt hmac encrypt decrypt setuid insecureskipverify verify=false \
    pull_request_target";

/// A removed line counts too, since it may have been the guard. A comment does not.
pub fn has_risky_lines(diff: &FileDiff) -> bool {
    let changed = diff.lines().filter(|line| line.mark != LineKind::Context).map(|line| line.bytes.trim_ascii());
    let is_comment = |line: &[u8]| ["//", "/*", "* ", "# "].iter().any(|start| line.starts_with(start.as_bytes()));
    let code = Vec::from_iter(changed.filter(|line| !is_comment(line))).join(&b'\n').to_ascii_lowercase();
    let code = String::from_utf8_lossy(&code);
    let starts_a_word = |(at, _): (usize, &str)| !code[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    RISKY_CODE.split(' ').any(|word| code.contains(word) && code.match_indices(word).any(starts_a_word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_code_is_risky_and_comments_and_other_words_are_not() {
        let is_risky = |old, new| has_risky_lines(&FileDiff::between("a.py", old, new).unwrap());
        assert!(is_risky("", "os.system(line)\n") && is_risky("check_password(user)\n", ""));
        assert!(!is_risky("", "# eval(it)\nretrieval(it)\n") && !is_risky("eval(a)\n", "eval(a)\nb = 1\n"));
    }
}
