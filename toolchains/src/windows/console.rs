//! Microsoft's tools write in the console's code page, even into a pipe.

use windows_sys::Win32::Globalization::{CP_OEMCP, MultiByteToWideChar};
use windows_sys::Win32::System::Console::GetConsoleOutputCP;

pub(crate) fn decode(line: &[u8]) -> String {
    // SAFETY: it takes nothing. With no console it gives 0, and each tool then gets a console with the OEM page.
    let page = Some(unsafe { GetConsoleOutputCP() }).filter(|&page| page != 0).unwrap_or(CP_OEMCP);
    let mut units = vec![0; line.len()];
    let length = line.len().try_into().unwrap_or(i32::MAX);
    // SAFETY: both buffers hold at least `length` items.
    let count = unsafe { MultiByteToWideChar(page, 0, line.as_ptr(), length, units.as_mut_ptr(), length) };
    String::from_utf16_lossy(&units[..count as usize])
}
