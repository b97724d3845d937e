//! Reads the symbols of objects and libraries: ELF, COFF, bigobj, archives and import libraries.

mod code;
mod coff;
mod elf;
pub(crate) mod hooks;

use object::read::archive::ArchiveFile;
use object::read::coff::{CoffBigFile, CoffFile, ImportFile};
use object::read::elf::ElfFile64;
use object::read::pe::PeFile64;
use object::{Endianness, FileKind, Object, ObjectSection, ObjectSymbol};
use rustc_hash::FxHashSet;

use crate::symbols::{Kernel, Symbols};

/// What a library from outside the project offers.
#[derive(Clone, Debug, Default)]
pub struct Library {
    pub names: FxHashSet<String>,
    /// What it needs from elsewhere. Of an archive, only [`library_with_needs`] tells.
    pub undefined: FxHashSet<String>,
    /// What it uses if it is defined elsewhere: its weak references and weak definitions.
    pub optional: FxHashSet<String>,
    /// It is an ELF shared library, whose needs the loader meets.
    pub is_shared: bool,
    /// The libraries that its members ask for with `/DEFAULTLIB`.
    pub default_libraries: Vec<String>,
}

const LTO: &str =
    "it holds a compiler's intermediate code and no symbol table; drop `-flto` and `/GL`, or add `-ffat-lto-objects`";

/// The symbols of one object. With `annotated`, an ELF object was compiled to hide what its source does not mark.
pub fn object(bytes: &[u8], annotated: bool) -> Result<Symbols, String> {
    let mut symbols = match FileKind::parse(bytes) {
        Ok(FileKind::Elf64) => {
            ElfFile64::<Endianness>::parse(bytes).and_then(|file| with_kernels(elf::object(&file, annotated)?, &file))
        }
        Ok(FileKind::Coff) => {
            CoffFile::<&[u8]>::parse(bytes).and_then(|file| with_kernels(coff::object(&file)?, &file))
        }
        Ok(FileKind::CoffBig) => CoffBigFile::parse(bytes).and_then(|file| with_kernels(coff::object(&file)?, &file)),
        // A .res file holds only resources.
        _ if bytes.starts_with(b"\0\0\0\0\x20\0\0\0\xFF\xFF") => Ok(Symbols::default()),
        _ if bytes.starts_with(b"BC\xC0\xDE") || bytes.starts_with(b"\0\0\xFF\xFF") => return Err(LTO.to_owned()),
        _ => return Err("it is not a 64-bit ELF or COFF object".to_owned()),
    }
    .map_err(|error| error.to_string())?;
    if symbols.definitions.iter().any(|definition| definition.name == "__gnu_lto_slim") {
        return Err(LTO.to_owned());
    }
    // A compiler's order follows the code, so it would change with any edit.
    symbols.definitions.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    symbols.references.sort_unstable_by(|a, b| (&a.name, a.imported).cmp(&(&b.name, b.imported)));
    Ok(symbols)
}

/// A SYCL fat object lists its device symbols, each as `TARGET.NAME`. A kernel's is the name of a type.
fn with_kernels<'a>(mut symbols: Symbols, file: &impl Object<'a>) -> object::Result<Symbols> {
    let table = file.section_by_name(".tgtsym").map(|section| section.data()).transpose()?.unwrap_or(&[]);
    let entries = table.split(|&byte| byte == 0).map(String::from_utf8_lossy);
    let mut names: Vec<String> =
        entries.filter_map(|entry| entry.find("._ZTS").map(|dot| entry[dot + 1..].to_owned())).collect();
    names.sort_unstable();
    names.dedup();
    symbols.kernels = names.into_iter().map(|name| Kernel { name, origin: None, certain: true }).collect();
    Ok(symbols)
}

/// The names that a shared library, archive or object defines.
pub fn library(bytes: &[u8]) -> Result<Library, String> {
    let mut library = Library::default();
    match FileKind::parse(bytes) {
        _ if bytes == b"!<arch>\n" => Ok(()),
        Ok(FileKind::Archive) => archive(bytes, &mut library),
        Ok(FileKind::Elf64) => ElfFile64::<Endianness>::parse(bytes).map(|file| elf::library(&file, &mut library)),
        Ok(FileKind::Pe64) => PeFile64::parse(bytes).and_then(|file| file.exports()).map(|exports| {
            library.names.extend(exports.iter().map(|export| String::from_utf8_lossy(export.name()).into_owned()));
        }),
        _ => {
            let symbols = object(bytes, false)?;
            library.names.extend(symbols.definitions.into_iter().map(|definition| definition.name));
            library.default_libraries = symbols.default_libraries;
            Ok(())
        }
    }
    .map_err(|error| error.to_string())?;
    Ok(library)
}

/// As [`library`], and also what an archive's members or a COFF object need, which takes reading them all.
pub fn library_with_needs(bytes: &[u8]) -> Result<Library, String> {
    let mut library = library(bytes)?;
    let objects: Vec<&[u8]> = match ArchiveFile::parse(bytes) {
        Ok(archive) => archive.members().map_while(|member| member.ok()?.data(bytes).ok()).collect(),
        Err(_) if library.is_shared => Vec::new(),
        Err(_) => vec![bytes],
    };
    for file in objects.into_iter().filter_map(|bytes| object::File::parse(bytes).ok()) {
        for symbol in file.symbols().filter(|symbol| symbol.is_undefined() && !symbol.is_weak()) {
            let name = symbol.name().unwrap_or("");
            let name = name.strip_prefix("__imp_").unwrap_or(name);
            if !library.names.contains(name) && !library.undefined.contains(name) {
                library.undefined.insert(name.to_owned());
            }
        }
    }
    Ok(library)
}

fn archive(bytes: &[u8], library: &mut Library) -> object::Result<()> {
    let archive = ArchiveFile::parse(bytes)?;
    let index = archive.symbols()?;
    let has_index = index.is_some();
    let mut add = |name: &str| library.names.extend([name.strip_prefix("__imp_").unwrap_or(name).to_owned()]);
    for symbol in index.into_iter().flatten() {
        add(&String::from_utf8_lossy(symbol?.name()));
    }
    for member in archive.members() {
        let data = member?.data(bytes)?;
        // The index of an ELF archive says all; a COFF member may also carry directives.
        if has_index && data.starts_with(b"\x7FELF") {
            break;
        }
        if let Ok(import) = ImportFile::parse(data) {
            add(&String::from_utf8_lossy(import.symbol()));
        } else if !has_index || data.windows(8).take(4096).any(|window| window == b".drectve") {
            let Ok(symbols) = object(data, false) else { continue };
            for definition in &symbols.definitions {
                add(&definition.name);
            }
            library.default_libraries.extend(symbols.default_libraries);
        }
    }
    library.default_libraries.sort_unstable();
    library.default_libraries.dedup();
    Ok(())
}

/// The DLLs that a Windows image imports from. Only the parts that say so are read.
pub fn imported_dlls(image: impl std::io::Read + std::io::Seek) -> Result<Vec<String>, String> {
    let bytes = &object::ReadCache::new(image);
    let read = || {
        let mut names = Vec::new();
        if let Some(table) = PeFile64::parse(bytes)?.import_table()? {
            let mut descriptors = table.descriptors()?;
            while let Some(descriptor) = descriptors.next()? {
                names
                    .push(String::from_utf8_lossy(table.name(descriptor.name.get(object::LittleEndian))?).into_owned());
            }
        }
        Ok(names)
    };
    read().map_err(|error: object::Error| error.to_string())
}
