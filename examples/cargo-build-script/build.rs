fn main() -> Result<(), opforge::Error> {
    opforge::Build::new("kernels/opforge.toml").run_for_cargo()?;
    Ok(())
}
