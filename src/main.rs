fn main() -> std::process::ExitCode {
    agent_audit::cli::run()
}
