//! Reads a command's output until the command ends. Its pipe may stay open for longer, in a server that it started.

use std::io::{self, PipeReader, Read};
use std::os::windows::io::AsRawHandle;
use std::process::{Child, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use windows_sys::Win32::System::IO::CancelIoEx;
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

pub(super) fn read(child: &mut Child, mut pipe: &PipeReader, output: &mut Vec<u8>) -> io::Result<ExitStatus> {
    let (has_ended, (reading, done)) = (&AtomicBool::new(false), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        let waiter = std::thread::Builder::new().spawn_scoped(scope, move || {
            let status = child.wait();
            has_ended.store(true, Ordering::Release);
            // A read that starts just after it was cancelled is caught the next time.
            while done.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
                // SAFETY: the handle is open, and null stands for all its reads.
                unsafe { CancelIoEx(pipe.as_raw_handle(), null()) };
            }
            status
        })?;
        let mut buffer = [0; 16 << 10];
        while !has_ended.load(Ordering::Acquire)
            && let Ok(count @ 1..) = pipe.read(&mut buffer)
        {
            output.extend(&buffer[..count]);
        }
        drop(reading);
        let status = waiter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        pipe.take(unread(pipe).unwrap_or(0).into()).read_to_end(output).and(status)
    })
}

/// How many bytes can be read at once. `None` if there are none and nothing has the pipe open for writing.
pub(super) fn unread(pipe: &PipeReader) -> Option<u32> {
    let mut count = 0;
    // SAFETY: the handle is open, and all but the count may be null.
    let is_open = unsafe { PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &mut count, null_mut()) };
    (is_open != 0).then_some(count)
}
