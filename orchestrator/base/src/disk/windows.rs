//! Stamps, clocks and replacement, where a DLL or program that is loaded can be renamed but not deleted.

use std::fs;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_DIRECTORY, FILE_ATTRIBUTE_REPARSE_POINT, FILE_BASIC_INFO,
    FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, FileBasicInfo,
    GetFileInformationByHandle, GetFileInformationByHandleEx,
};

use super::{Entry, Stamp};

/// Holds the files that were moved out of the way, beside where they were and so on the same volume.
const ASIDE: &str = ".opforge-in-use";
/// A virus scanner or an indexer holds a new file for a moment. The waits come to about a second.
const WAITS: [u64; 6] = [0, 10, 30, 100, 300, 600];

/// The standard library gives neither the change time nor the file's id.
pub(super) fn examine(path: &Path, follow: bool) -> io::Result<Entry> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | if follow { 0 } else { FILE_FLAG_OPEN_REPARSE_POINT };
    let file = fs::OpenOptions::new().access_mode(FILE_READ_ATTRIBUTES).custom_flags(flags).open(path)?;
    let (mut facts, mut times) = (BY_HANDLE_FILE_INFORMATION::default(), FILE_BASIC_INFO::default());
    let (handle, size) = (file.as_raw_handle(), size_of::<FILE_BASIC_INFO>() as u32);
    // SAFETY: the handle is open, and each place is of the class and size that are named. A device, such as NUL,
    // answers neither call and so is an empty file that never changes.
    let is_known = unsafe {
        GetFileInformationByHandle(handle, &mut facts) != 0
            && GetFileInformationByHandleEx(handle, FileBasicInfo, (&raw mut times).cast(), size) != 0
    };
    if !is_known && path.file_name().is_none_or(|name| !name.eq_ignore_ascii_case("NUL")) {
        return Err(io::Error::last_os_error());
    }
    // Windows counts in steps of 100 ns from 1601.
    let time = |steps: i64| steps.wrapping_sub(116_444_736_000_000_000).wrapping_mul(100);
    let join = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    let stamp = Stamp {
        size: join(facts.nFileSizeHigh, facts.nFileSizeLow),
        modified: time(times.LastWriteTime),
        // FAT has no change time.
        changed: time(if times.ChangeTime == 0 { times.LastWriteTime } else { times.ChangeTime }),
        inode: join(facts.nFileIndexHigh, facts.nFileIndexLow) ^ u64::from(facts.dwVolumeSerialNumber).rotate_right(32),
    };
    let has = |attribute| facts.dwFileAttributes & attribute != 0;
    Ok(Entry { stamp, is_directory: has(FILE_ATTRIBUTE_DIRECTORY), is_link: has(FILE_ATTRIBUTE_REPARSE_POINT) })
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
    fn all_spellings_of_a_path_fold_to_one() {
        assert_eq!(RealDisk::fold(r"C:/Proj\.\src/..//Ü.H".as_ref()).as_os_str(), r"c:\proj\ü.h");
    }

    #[test]
    fn a_directory_is_never_moved_aside() {
        let directory = tempfile::tempdir().unwrap();
        fs::create_dir(directory.path().join("a.dll")).unwrap();
        assert!(RealDisk.write(&directory.path().join("a.dll"), b"").is_err());
        assert!(directory.path().join("a.dll").is_dir());
    }
}
