//! What is known of an edge from its rule and its command, as bits.

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    Restat = 1,
    Generator = 2,
    /// Its headers go to `.ninja_deps`.
    Deps = 4,
    Depfile = 8,
    /// Its rule's variables refer to each other in a cycle.
    Circular = 16,
    /// It runs a compiler or a linker.
    Compiles = 32,
    /// That tool reads the variables of Visual C++.
    Msvc = 64,
    Cxx = 128,
    /// It compiles for a GPU.
    Device = 256,
}
