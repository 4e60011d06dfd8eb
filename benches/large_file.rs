//! Whether memory grows with a binary file: a task adds one, a second task changes it, and both merge.
//!
//! `cargo bench --bench large_file`. It needs GNU time.
#![cfg(test)]

use support::World;

const PROGRAM: &str = env!("CARGO_BIN_EXE_rolegate");
const MEGABYTES: [u32; 3] = [1, 50, 200];

fn main() {
    println!("Peak memory of the largest process, in MiB");
    println!("{:<8}{:>8}{:>8}{:>8}{:>8}", "MB", "add", "merge", "change", "merge");
    for size in MEGABYTES {
        let world = World::new(PROGRAM);
        print!("{size:<8}");
        for (title, script) in
            [("Add", format!("head -c {size}000000 /dev/urandom > data")), ("Change", "echo >> data".into())]
        {
            let task = world.add(title, &[&script]);
            for command in [&["run"][..], &["merge", &task]] {
                print!("{:>8.0}", peak_mib(&world, command));
            }
            world.expect(&task, "merged");
        }
        println!();
    }
}

fn peak_mib(world: &World, command: &[&str]) -> f64 {
    let figure = world.root.join("peak");
    let output =
        world.command("time").args(["-f", "%M", "-o"]).arg(&figure).arg(PROGRAM).args(command).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    std::fs::read_to_string(figure).unwrap().trim().parse::<f64>().unwrap() / 1024.0
}
