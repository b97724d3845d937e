//! Runs ocloc once for each GPU, and puts the results together as ocloc would.
//!
//! Given several devices, ocloc compiles for one after another and writes a fat binary: an archive with a member for
//! each device, and a last one that holds the SPIR-V. `-exclude_ir` gives a device's member alone. The members' names
//! and the frame of the last one are taken from a model, which is ocloc's own fat binary of an empty kernel.
//!
//! For a single device it writes that member, with the SPIR-V as one more section.

use object::elf::{FileHeader64, SectionHeader64};
use object::read::archive::ArchiveFile;
use object::read::elf::FileHeader;
use object::{LittleEndian, U64};

use super::plan::{Words, program, value};
use super::zebin;

const ARCHIVE: &[u8] = b"!<arch>\n";
const MEMBER_HEADER: usize = 60;

/// For each device of `command`, its name and the command for it alone. None unless it is ocloc's.
pub(super) fn for_each_device(command: &[String]) -> Vec<(String, Words)> {
    let devices: Vec<&str> = value(command, "-device").unwrap_or_default().split(',').collect();
    if program(command) != "ocloc" || command.iter().filter(|word| *word == "-device").count() != 1 {
        return Vec::new();
    }
    let alone = |device: &&str| {
        let (mut words, mut rest) = (Vec::new(), command);
        while let [word, after @ ..] = rest {
            rest = match (word.as_str(), after) {
                // Left in, the options of another device would be in this one's key.
                ("-device_options", [other, _, after @ ..]) if other != device && devices.contains(&&**other) => after,
                ("-device", [_, after @ ..]) => {
                    words.extend([word.clone(), device.to_string()]);
                    after
                }
                _ => {
                    words.push(word.clone());
                    after
                }
            };
        }
        words.push("-exclude_ir".to_owned());
        (device.to_string(), words)
    };
    devices.iter().map(alone).collect()
}

/// The SPIR-V of a kernel that does nothing.
pub(super) fn empty_kernel() -> Vec<u8> {
    let instructions: [(u32, &[u32]); 10] = [
        (17, &[4]),                 // OpCapability Addresses
        (17, &[6]),                 // OpCapability Kernel
        (14, &[2, 2]),              // OpMemoryModel Physical64 OpenCL
        (15, &[6, 3, b'k' as u32]), // OpEntryPoint Kernel %3 "k"
        (19, &[1]),                 // %1 = OpTypeVoid
        (33, &[2, 1]),              // %2 = OpTypeFunction %1
        (54, &[1, 3, 0, 2]),        // %3 = OpFunction %1 None %2
        (248, &[4]),                // %4 = OpLabel
        (253, &[]),                 // OpReturn
        (56, &[]),                  // OpFunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, 5, 0];
    for (code, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | code);
        words.extend(operands);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// `binaries` are in the order of the devices. `None` if they do not fit the `model`.
pub fn assemble_fat_binary(model: &[u8], spirv: &[u8], binaries: &[Vec<u8>]) -> Option<Vec<u8>> {
    if let (false, [binary]) = (model.starts_with(ARCHIVE), binaries) {
        return zebin::with_spirv(binary, spirv);
    }
    let model = members(model)?;
    let generic = with_spirv(model.last()?.1, spirv)?;
    let mut contents = Vec::new();
    for binary in binaries {
        // The name of a family gives a member for each of its devices.
        match binary.starts_with(ARCHIVE) {
            true => contents.extend(members(binary)?.into_iter().map(|(_, content)| content)),
            false => contents.push(binary),
        }
    }
    contents.push(&generic);
    if contents.len() != model.len() {
        return None;
    }
    let (mut archive, mut pads) = (ARCHIVE.to_vec(), 0);
    for ((name, _), content) in model.into_iter().zip(contents) {
        // Each member's content starts at a multiple of 8.
        if !(archive.len() + MEMBER_HEADER).is_multiple_of(8) {
            let spaces = vec![b' '; 8 - (archive.len() + 2 * MEMBER_HEADER) % 8];
            append(&mut archive, &format!("pad_{pads}"), &spaces);
            pads += 1;
        }
        append(&mut archive, name, content);
    }
    Some(archive)
}

fn members(archive: &[u8]) -> Option<Vec<(&str, &[u8])>> {
    let mut members = Vec::new();
    for member in ArchiveFile::parse(archive).ok()?.members() {
        let member = member.ok()?;
        let name = str::from_utf8(member.name()).ok()?;
        if !name.starts_with("pad_") {
            members.push((name, member.data(archive).ok()?));
        }
    }
    Some(members)
}

/// A library's writer would pad the members in its own way, and the result must be ocloc's byte for byte.
fn append(archive: &mut Vec<u8>, name: &str, content: &[u8]) {
    let (name, size) = (format!("{name}/"), content.len());
    archive.extend(format!("{name:16}{0:<12}{0:<6}{0:<6}{1:<8}{size:<10}`\n", 0, 644).as_bytes());
    archive.extend(content);
    archive.resize(archive.len().next_multiple_of(2), 0);
}

/// `elf` with `spirv` as its first section. The headers come first, and each section is padded to 8 bytes.
fn with_spirv(elf: &[u8], spirv: &[u8]) -> Option<Vec<u8>> {
    let header = FileHeader64::<LittleEndian>::parse(elf).ok()?;
    let mut sections: Vec<SectionHeader64<LittleEndian>> = header.section_headers(LittleEndian, elf).ok()?.to_vec();
    let table = usize::try_from(header.e_shoff(LittleEndian)).ok()?;
    let (start, mut data) = (table + size_of_val(&sections[..]), Vec::new());
    for (index, section) in sections.iter_mut().enumerate().skip(1) {
        let (offset, size) = (section.sh_offset.get(LittleEndian), section.sh_size.get(LittleEndian));
        let content = if index == 1 { spirv } else { elf.get(offset as usize..)?.get(..size as usize)? };
        // With no options, the section that holds them has no place either.
        if content.is_empty() {
            continue;
        }
        section.sh_offset = U64::new(LittleEndian, (start + data.len()) as u64);
        section.sh_size = U64::new(LittleEndian, content.len() as u64);
        data.extend(content);
        data.resize(data.len().next_multiple_of(8), 0);
    }
    Some([elf.get(..table)?, object::bytes_of_slice(&sections), &data].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_devices_command_names_no_other_device() {
        let words = |text: &str| text.split(' ').map(str::to_owned).collect::<Words>();
        let commands = for_each_device(&words("/bin/ocloc -device_options pvc -large -device pvc,bmg -options -g"));
        let pvc = words("/bin/ocloc -device_options pvc -large -device pvc -options -g -exclude_ir");
        let bmg = words("/bin/ocloc -device bmg -options -g -exclude_ir");
        assert_eq!(commands, [("pvc".to_owned(), pvc), ("bmg".to_owned(), bmg)]);
        assert_eq!(for_each_device(&words("/bin/ocloc -device bmg -options -g")), commands[1..]);
    }
}
