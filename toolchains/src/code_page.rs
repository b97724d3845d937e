//! The text of tools that do not speak UTF-8. On other systems all do.

#[derive(Clone, Copy)]
pub(crate) enum CodePage {
    /// Microsoft's tools write in it, even into a pipe.
    Console,
    /// nvcc and gcc read and write their files in it.
    System,
}

impl CodePage {
    /// UTF-8 is taken as it is, since tools that use it are mixed with those that do not.
    pub(crate) fn decode(self, bytes: &[u8]) -> String {
        #[cfg(windows)]
        if str::from_utf8(bytes).is_err() {
            use windows_sys::Win32::Globalization::MultiByteToWideChar;
            let (mut units, length) = (vec![0; bytes.len()], bytes.len().try_into().unwrap_or(i32::MAX));
            // SAFETY: both buffers hold at least `length` items.
            let count =
                unsafe { MultiByteToWideChar(self.number(), 0, bytes.as_ptr(), length, units.as_mut_ptr(), length) };
            return String::from_utf16_lossy(&units[..count as usize]);
        }
        String::from_utf8_lossy(bytes).into_owned()
    }

    pub(crate) fn encode(self, text: String) -> Vec<u8> {
        #[cfg(windows)]
        if !text.is_ascii() {
            use std::ptr::{null, null_mut};
            use windows_sys::Win32::Globalization::WideCharToMultiByte;
            let units: Vec<u16> = text.encode_utf16().collect();
            let mut bytes = vec![0; 4 * units.len()];
            let [length, room] = [units.len(), bytes.len()].map(|count| count.try_into().unwrap_or(i32::MAX));
            // SAFETY: the buffers hold at least `length` and `room` items, and the last two arguments may be null.
            let count = unsafe {
                WideCharToMultiByte(
                    self.number(),
                    0,
                    units.as_ptr(),
                    length,
                    bytes.as_mut_ptr(),
                    room,
                    null(),
                    null_mut(),
                )
            };
            bytes.truncate(count as usize);
            return bytes;
        }
        text.into_bytes()
    }

    #[cfg(windows)]
    fn number(self) -> u32 {
        use windows_sys::Win32::Globalization::{CP_ACP, CP_OEMCP};
        // SAFETY: it takes nothing. With no console it gives 0, and each tool then gets a console with the OEM page.
        match (self, unsafe { windows_sys::Win32::System::Console::GetConsoleOutputCP() }) {
            (Self::System, _) => CP_ACP,
            (Self::Console, 0) => CP_OEMCP,
            (Self::Console, page) => page,
        }
    }
}
