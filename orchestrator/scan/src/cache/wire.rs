//! The cache's encoding: variable-length integers, with each string and path written once.
//! Sources share most of their names, so this is several times smaller than a plain encoding and allocates less.

use super::{Entry, Input};
use crate::facts::*;
use crate::files::Stamp;
use rustc_hash::FxHashMap;
use std::path::Path;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Writer {
    pub bytes: Vec<u8>,
    strings: FxHashMap<Arc<str>, usize>,
    paths: FxHashMap<std::ffi::OsString, usize>,
}

pub(super) struct Reader<'b> {
    bytes: &'b [u8],
    strings: Vec<Arc<str>>,
    paths: Vec<Arc<Path>>,
}

impl<'b> Reader<'b> {
    pub(super) fn new(bytes: &'b [u8]) -> Self {
        Reader { bytes, strings: Vec::new(), paths: Vec::new() }
    }

    fn chunk(&mut self) -> Option<&'b [u8]> {
        let length = usize::read(self)?;
        self.bytes.split_off(..length)
    }
}

impl Writer {
    fn chunk(&mut self, bytes: &[u8]) {
        bytes.len().write(self);
        self.bytes.extend(bytes);
    }
}

pub(super) trait Wire: Sized {
    fn write(&self, out: &mut Writer);
    fn read(input: &mut Reader) -> Option<Self>;
}

impl Wire for u64 {
    fn write(&self, out: &mut Writer) {
        let mut rest = *self;
        while rest >= 128 {
            out.bytes.push(rest as u8 | 128);
            rest >>= 7;
        }
        out.bytes.push(rest as u8);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = *input.bytes.split_off_first()?;
            value |= u64::from(byte & 127) << shift;
            if byte < 128 {
                return Some(value);
            }
        }
        None
    }
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Wire for $ty {
            fn write(&self, out: &mut Writer) {
                (*self as u64).write(out);
            }

            fn read(input: &mut Reader) -> Option<Self> {
                u64::read(input)?.try_into().ok()
            }
        }
    )*};
}
integers!(u32, usize);

impl Wire for bool {
    fn write(&self, out: &mut Writer) {
        out.bytes.push((*self).into());
    }

    fn read(input: &mut Reader) -> Option<Self> {
        Some(*input.bytes.split_off_first()? != 0)
    }
}

impl Wire for [u8; 32] {
    fn write(&self, out: &mut Writer) {
        out.chunk(self);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        input.chunk()?.try_into().ok()
    }
}

impl Wire for Arc<str> {
    fn write(&self, out: &mut Writer) {
        if let Some(&index) = out.strings.get(self) {
            return index.write(out);
        }
        let index = out.strings.len();
        out.strings.insert(self.clone(), index);
        index.write(out);
        out.chunk(self.as_bytes());
    }

    fn read(input: &mut Reader) -> Option<Self> {
        let index = usize::read(input)?;
        if index == input.strings.len() {
            let text = str::from_utf8(input.chunk()?).ok()?;
            input.strings.push(text.into());
        }
        input.strings.get(index).cloned()
    }
}

impl Wire for ClassKeys {
    fn write(&self, out: &mut Writer) {
        self.0.write(out);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        Wire::read(input).map(Self)
    }
}

impl Wire for Arc<Path> {
    fn write(&self, out: &mut Writer) {
        if let Some(&index) = out.paths.get(self.as_os_str()) {
            return index.write(out);
        }
        let index = out.paths.len();
        out.paths.insert(self.as_os_str().into(), index);
        index.write(out);
        out.chunk(self.as_os_str().as_encoded_bytes());
    }

    fn read(input: &mut Reader) -> Option<Self> {
        let index = usize::read(input)?;
        if index == input.paths.len() {
            #[cfg(unix)]
            let text: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(input.chunk()?);
            #[cfg(not(unix))]
            let text = str::from_utf8(input.chunk()?).ok()?;
            input.paths.push(Path::new(text).into());
        }
        input.paths.get(index).cloned()
    }
}

impl<T: Wire> Wire for Option<T> {
    fn write(&self, out: &mut Writer) {
        self.is_some().write(out);
        self.iter().for_each(|value| value.write(out));
    }

    fn read(input: &mut Reader) -> Option<Self> {
        if bool::read(input)? { T::read(input).map(Some) } else { Some(None) }
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn write(&self, out: &mut Writer) {
        self.len().write(out);
        self.iter().for_each(|item| item.write(out));
    }

    fn read(input: &mut Reader) -> Option<Self> {
        let length = usize::read(input).filter(|&length| length <= input.bytes.len())?;
        let mut items = Vec::with_capacity(length);
        for _ in 0..length {
            items.push(T::read(input)?);
        }
        Some(items)
    }
}

macro_rules! structs {
    ($($name:ident { $($field:ident)* })*) => {$(
        impl Wire for $name {
            fn write(&self, out: &mut Writer) {
                $(self.$field.write(out);)*
            }

            fn read(input: &mut Reader) -> Option<Self> {
                Some($name { $($field: Wire::read(input)?),* })
            }
        }
    )*};
}

macro_rules! enums {
    ($($name:ident { $($variant:ident)* })*) => {$(
        impl Wire for $name {
            fn write(&self, out: &mut Writer) {
                (*self as u64).write(out);
            }

            fn read(input: &mut Reader) -> Option<Self> {
                let number = u64::read(input)?;
                [$($name::$variant),*].into_iter().find(|&variant| variant as u64 == number)
            }
        }
    )*};
}

structs! {
    Stamp { size modified changed inode }
    Input { path stamp hash racy }
    Entry { key source gaps facts }
    Facts { failure missing_includes dynamic_initialiser definitions references singletons kernels inline_definitions instantiations }
    InlineDefinition { name signature place digest }
    Place { file line }
    Failure { kind message place }
    MissingInclude { name angled system place }
    Definition {
        name signature kind place c_linkage weak exported dllimport dllexport defined_as_import declaration private
        constant class_keys side certain
    }
    DefinitionId { source definition }
    Reference {
        name signature kind c_linkage place chain declaration dllimport visible class_keys weak from_device instance
        candidates certain
    }
    Step { name place }
    Singleton { name place annotated certain }
    Kernel { name place used_at origin anonymous certain }
}

enums! {
    FailureKind { Unreadable IncludeLoop MacroBomb NestingLimit }
    Kind { Function Variable ThreadLocal Vtable }
    Side { Host Device Both }
}
