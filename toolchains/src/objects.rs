//! What must be mended or checked in an object once its tool has written it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use memchr::memmem;
use object::FileKind;

/// Sets the date in a COFF object's header to zero, so that equal compiles give equal bytes. `/Brepro` would too, but
/// it also makes `__DATE__`, `__TIME__` and `__TIMESTAMP__` equal to "1".
pub fn clear_timestamp(object: &Path) -> io::Result<()> {
    let mut file = File::options().read(true).write(true).open(object)?;
    let mut header = Vec::new();
    (&mut file).take(64).read_to_end(&mut header)?;
    let offset = match FileKind::parse(&header[..]) {
        Ok(FileKind::Coff) => std::mem::offset_of!(object::pe::ImageFileHeader, time_date_stamp),
        Ok(FileKind::CoffBig) => std::mem::offset_of!(object::pe::AnonObjectHeaderBigobj, time_date_stamp),
        _ => return Ok(()),
    };
    file.seek(SeekFrom::Start(offset as u64))?;
    file.write_all(&[0; 4])
}

/// Whether the output of a device link gives any device code to its runtime.
pub fn registers_device_code(output: &[u8]) -> bool {
    holds_any(output, &["__sycl_register_lib", "__cudaRegisterFatBinary", ".hip_fatbin"])
}

/// Whether an object has device code that only a device link can register.
pub fn awaits_device_link(object: &[u8]) -> bool {
    let by_runtime = ["__cudaRegisterLinkedBinary", "__hipRegisterFatBinary"];
    holds_any(object, &by_runtime) || holds_any(object, &[".llvm.offloading", "__CLANG_OFFLOAD_BUNDLE__sycl"])
}

fn holds_any(bytes: &[u8], names: &[&str]) -> bool {
    names.iter().any(|name| memmem::find(bytes, name.as_bytes()).is_some())
}
