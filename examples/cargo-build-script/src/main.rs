fn main() -> Result<(), &'static str> {
    let mut values = [-2.0, 0.5, 3.0];
    pointwise::apply(c"square", &mut values)?;
    println!("{values:?}");
    Ok(())
}
