fn main() -> std::process::ExitCode {
    eva_console::main()
}
