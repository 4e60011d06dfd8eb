//! The limit on open files, which is low on macOS.

use std::process::Stdio;

use regex::Regex;
use support::{Background, until};

use crate::world;

#[test]
fn a_low_limit_is_raised_and_a_high_one_stays() {
    let soft_limit = Regex::new(r"Max open files +(\d+)").unwrap();
    for (given, taken) in [("256", "1024"), ("2000", "2000")] {
        let (world, line) = (world(), r#"ulimit -Sn "$1"; exec "$0" serve --listen 127.0.0.1:0"#);
        let mut shell = world.command("sh");
        shell.args(["-c", line, env!("CARGO_BIN_EXE_rolegate"), given]).stdin(Stdio::null()).stdout(Stdio::null());
        let server = Background(shell.spawn().unwrap());
        until("the supervisor", || world.repo.join(".git/rolegate/supervisor.socket").exists());
        let limits = std::fs::read_to_string(format!("/proc/{}/limits", server.0.id())).unwrap();
        assert_eq!(&soft_limit.captures(&limits).unwrap()[1], taken);
    }
}
