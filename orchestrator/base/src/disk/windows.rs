//! Stamps, clocks and replacement, where a DLL or program that is loaded can be renamed but not deleted.

use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, io};

use windows_sys::Wdk::Foundation::OBJECT_ATTRIBUTES;
use windows_sys::Wdk::Storage::FileSystem::{
    FILE_ALL_INFORMATION, FILE_NETWORK_OPEN_INFORMATION, FileAllInformation, NtQueryFullAttributesFile,
    NtQueryInformationFile,
};
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, NTSTATUS, OBJ_CASE_INSENSITIVE, RtlNtStatusToDosError,
    STATUS_BUFFER_OVERFLOW, UNICODE_STRING,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_DIRECTORY, FILE_ATTRIBUTE_REPARSE_POINT, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_READ_ATTRIBUTES,
};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;

use super::{Entry, Stamp};

/// Holds the files that were moved out of the way, beside where they were and so on the same volume.
const ASIDE: &str = ".opforge-in-use";
/// A virus scanner or an indexer holds a new file for a moment. The waits come to about a second.
const WAITS: [u64; 6] = [0, 10, 30, 100, 300, 600];

/// The standard library gives neither the change time nor the file's id.
pub(super) fn examine(path: &Path, follow: bool) -> io::Result<Entry> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | if follow { 0 } else { FILE_FLAG_OPEN_REPARSE_POINT };
    let file = fs::OpenOptions::new().access_mode(FILE_READ_ATTRIBUTES).custom_flags(flags).open(path)?;
    let (mut facts, mut block) = (FILE_ALL_INFORMATION::default(), IO_STATUS_BLOCK::default());
    let (handle, size) = (file.as_raw_handle(), size_of_val(&facts) as u32);
    // SAFETY: the handle is open, and the place is of the class and size that are named.
    let status =
        unsafe { NtQueryInformationFile(handle, &mut block, (&raw mut facts).cast(), size, FileAllInformation) };
    // There is no room for the file's name, which comes last. NUL does not answer, and so is an empty file.
    if status != STATUS_BUFFER_OVERFLOW && path.file_name().is_none_or(|name| !name.eq_ignore_ascii_case("NUL")) {
        check(status)?;
    }
    let (basic, size) = (facts.BasicInformation, facts.StandardInformation.EndOfFile);
    let id = facts.InternalInformation.IndexNumber as u64;
    Ok(entry(basic.FileAttributes, size, [basic.LastWriteTime, basic.ChangeTime], id))
}

/// As [`examine`] with no link followed, and with no id. That needs no handle, and so takes a fraction of the time.
/// `name` is the kernel's name for the file.
pub(super) fn examine_by_name(name: &[u16]) -> io::Result<Entry> {
    let length = u16::try_from(size_of_val(name)).map_err(io::Error::other)?;
    let name = UNICODE_STRING { Length: length, MaximumLength: length, Buffer: name.as_ptr().cast_mut() };
    let attributes = OBJECT_ATTRIBUTES {
        Length: size_of::<OBJECT_ATTRIBUTES>() as u32,
        ObjectName: &name,
        Attributes: OBJ_CASE_INSENSITIVE,
        ..OBJECT_ATTRIBUTES::default()
    };
    let mut facts = FILE_NETWORK_OPEN_INFORMATION::default();
    // SAFETY: the name outlives the call, which only reads it.
    check(unsafe { NtQueryFullAttributesFile(&attributes, &mut facts) })?;
    Ok(entry(facts.FileAttributes, facts.EndOfFile, [facts.LastWriteTime, facts.ChangeTime], 0))
}

/// The kernel's name for a path, such as `\??\C:\a` for `c:/a`.
pub(super) fn kernel_name(path: &Path) -> Option<Vec<u16>> {
    let absolute = std::path::absolute(path).ok()?;
    let text = absolute.to_str()?;
    let name = match (text.strip_prefix(r"\\?\").or_else(|| text.strip_prefix(r"\\.\")), text.strip_prefix(r"\\")) {
        (Some(rest), _) => format!(r"\??\{rest}"),
        (None, Some(share)) => format!(r"\??\UNC\{share}"),
        (None, None) => format!(r"\??\{text}"),
    };
    Some(name.encode_utf16().collect())
}

fn check(status: NTSTATUS) -> io::Result<()> {
    if status >= 0 {
        return Ok(());
    }
    // SAFETY: it takes any number.
    let code = unsafe { RtlNtStatusToDosError(status) };
    Err(io::Error::from_raw_os_error(code as i32))
}

fn entry(attributes: u32, size: i64, [written, changed]: [i64; 2], id: u64) -> Entry {
    // Windows counts in steps of 100 ns from 1601.
    let time = |steps: i64| steps.wrapping_sub(116_444_736_000_000_000).wrapping_mul(100);
    // FAT has no change time.
    let changed = time(if changed == 0 { written } else { changed });
    let has = |attribute| attributes & attribute != 0;
    Entry {
        stamp: Stamp { size: size as u64, modified: time(written), changed, inode: id },
        is_directory: has(FILE_ATTRIBUTE_DIRECTORY),
        is_link: has(FILE_ATTRIBUTE_REPARSE_POINT),
    }
}

pub(super) fn now() -> i64 {
    // Windows dates files by a clock that ticks every 16 ms.
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64) - 16_000_000
}

/// Makes a `change` that deletes or replaces the file at `path`, which is moved aside first if it is in use.
pub(super) fn displace(path: &Path, change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let is_in_use = |error: &io::Error| {
        let code = error.raw_os_error().unwrap_or(0) as u32;
        [ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION].contains(&code) && path.is_file()
    };
    let mut waits = WAITS.into_iter();
    loop {
        match (change(), waits.next()) {
            (Err(error), Some(wait)) if is_in_use(&error) => {
                std::thread::sleep(Duration::from_millis(wait));
                let _ = move_aside(path);
            }
            (Err(error), None) if is_in_use(&error) => {
                let advice = "close the program that has it open, such as a debugger";
                return Err(io::Error::new(error.kind(), format!("{error}; {advice}")));
            }
            (result, _) => return result,
        }
    }
}

fn move_aside(path: &Path) -> io::Result<()> {
    let directory = path.with_file_name(ASIDE);
    fs::create_dir_all(&directory)?;
    // Earlier versions of the same file may still be loaded too.
    let mut name = path.file_name().unwrap_or_default().to_owned();
    name.push(format!(".{:x}", examine(path, false)?.stamp.inode));
    fs::rename(path, directory.join(name))
}

pub(super) fn sweep(directory: &Path) {
    let aside = directory.join(ASIDE);
    let Ok(entries) = aside.read_dir() else { return };
    // What is still in use stays for a later time.
    for entry in entries.flatten() {
        drop(fs::remove_file(entry.path()));
    }
    let _ = fs::remove_dir(aside);
}

#[cfg(test)]
mod tests {
    use crate::{Disk, RealDisk};

    use super::*;

    #[test]
    fn a_file_that_cannot_even_be_renamed_stays_and_is_explained() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a.pdb");
        let held = fs::OpenOptions::new().create(true).append(true).share_mode(0).open(&path).unwrap();
        assert!(RealDisk.stamp(&path).unwrap().is_some());
        assert!(RealDisk.remove(&path).unwrap_err().to_string().contains("close the program"));
        drop(held);
        RealDisk.remove(&path).unwrap();
        RealDisk.sweep(directory.path());
        assert_eq!(directory.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn a_directory_gives_each_file_the_stamp_that_it_has_by_itself() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("ü.h"), "text").unwrap();
        fs::create_dir(root.path().join("below")).unwrap();
        let (below, path) = (root.path().join("below"), crate::listing(root.path()));
        let stamp = RealDisk.entry(&below).unwrap().unwrap();
        assert!(RealDisk.is_unchanged_directory(&below, stamp));
        assert!(!RealDisk.is_unchanged_directory(&below, Stamp { changed: 0, ..stamp }));
        let directory = crate::Directory::open(&path);
        for name in ["ü.h", "Ü.H", "absent.h", "below", r"below\", "a*b.h", "ü.h."] {
            let alone = RealDisk.stamp(&path.join(name)).unwrap().map(|stamp| directory.comparable(stamp));
            assert_eq!(directory.comparable_stamp(name.as_ref()).unwrap(), alone, "{name}");
        }
    }

    #[test]
    fn a_directory_is_never_moved_aside() {
        let directory = tempfile::tempdir().unwrap();
        fs::create_dir(directory.path().join("a.dll")).unwrap();
        assert!(RealDisk.write(&directory.path().join("a.dll"), b"").is_err());
        assert!(directory.path().join("a.dll").is_dir());
    }
}
