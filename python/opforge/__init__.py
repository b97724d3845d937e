"""opforge's build backend is `opforge.build`, and `python -m opforge` runs the program."""
