fn main() -> std::process::ExitCode {
    rolegate::cli::main()
}
