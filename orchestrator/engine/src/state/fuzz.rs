//! Damaged state files. `OPFORGE_FUZZ_ROUNDS` lengthens the random part.

use super::*;
use opforge_base::Stamp;

fn sample() -> Vec<u8> {
    let (mut state, files) = (State::empty(Path::new("state")), Files::default());
    let file = |name: String| files.intern(Path::new(&name));
    for index in 0..5u8 {
        let digest = Digest::of(&[index]);
        let name = file(format!("/o{}", index % 4));
        let mut version = |file, digest| state.intern_version(&files, file, digest);
        let record = Record {
            is_executable: false,
            key: digest,
            inputs: vec![version(file(format!("/s{index}")), Some(digest))],
            discovered: (index / 2..index).map(|header| version(file(format!("/h{header}")), None)).collect(),
            outputs: vec![version(name, Some(digest))],
            arguments: state.intern_words(["cc".to_owned(), index.to_string()]),
            variables: state.intern_words(["CPATH=x"]),
            withdrawn: false,
        };
        state.insert(record);
        state.note_usage(
            &files,
            name,
            Usage { name, milliseconds: 1, added_milliseconds: 2, peak_memory: 3, threads: 1 },
        );
        stored::append_value(
            &Entry::FileRecord(name, Stamp { size: 1, modified: 2, changed: 3, inode: 4 }, digest),
            &mut state.pending,
        );
    }
    stored::append_value(&Entry::Withdrawn(file("/o1".to_owned())), &mut state.pending);
    stored::append_value(&Entry::Forgotten(file("/o2".to_owned())), &mut state.pending);
    state.pending
}

/// Each record with its ids spelled out, which would panic on one that points nowhere.
fn spell((state, files): &(State, Files)) -> Vec<String> {
    let spell = |record: &Record| {
        let versions = record.ranges().flatten().map(|index| state.version(VersionId::at(index)));
        let versions: Vec<_> = versions.map(|(file, digest)| (files.path(file), digest)).collect();
        format!(
            "{:?} {:?} {:?} {versions:?}",
            record.key,
            state.words(&record.arguments),
            state.words(&record.variables)
        )
    };
    let mut records: Vec<String> = state.records.values().map(spell).collect();
    records.sort();
    records
}

/// The records, which must also survive being written anew.
fn read(bytes: &[u8]) -> Vec<String> {
    let loaded = State::parse(bytes, Path::new("state"));
    let rewritten = State::parse(&loaded.0.compacted(&loaded.1).0.pending, Path::new("state"));
    let records = spell(&loaded);
    assert!(rewritten.0.appendable || rewritten.0.pending == log::HEADER);
    assert_eq!(spell(&rewritten), records);
    records
}

#[test]
fn a_byte_garbled_anywhere_reads_as_the_file_cut_there() {
    let whole = sample();
    assert_eq!(read(&whole).len(), 3);
    for at in 0..whole.len() {
        let cut = read(&whole[..at]);
        for flip in [1, 0x80, 0xFF] {
            let mut garbled = whole.clone();
            garbled[at] ^= flip;
            assert_eq!(read(&garbled), cut, "byte {at}");
        }
    }
}

#[test]
fn nonsense_with_good_checksums_is_survived() {
    let whole = sample();
    let (mut payloads, mut rest) = (Vec::new(), &whole[log::HEADER.len()..]);
    while let Some((_, after)) = stored::take_value::<Entry<'_>>(rest) {
        payloads.push(rest[8..rest.len() - after.len()].to_vec());
        rest = after;
    }
    let rounds = std::env::var("OPFORGE_FUZZ_ROUNDS").map_or(5000, |rounds| rounds.parse().unwrap());
    let mut with_records = 0;
    for seed in 0..rounds {
        let (mut random, mut payloads) = (fastrand::Rng::with_seed(seed), payloads.clone());
        for _ in 0..random.usize(1..4) {
            let (one, other) = (random.usize(..payloads.len()), random.usize(..payloads.len()));
            let at = random.usize(..payloads[one].len());
            match random.u8(..6) {
                0 => payloads.swap(one, other),
                1 => payloads.insert(one, payloads[other].clone()),
                2 => drop(payloads.remove(one)),
                3 => drop(payloads[one].splice(at..at, [0xFF, 0xFF, 0xFF, 0xFF, 0x0F])),
                4 => payloads[one][at] = random.u8(..24),
                _ => payloads[one][at] = random.u8(..),
            }
        }
        let mut bytes = log::HEADER.to_vec();
        for payload in &payloads {
            opforge_base::stored::append_frame(payload, &mut bytes);
        }
        with_records += u64::from(!read(&bytes).is_empty());
    }
    assert!(with_records > rounds / 4, "only {with_records} files were read as far as a record");
}

#[test]
fn a_released_file_is_read_whole_and_a_newer_one_not_at_all() {
    let mut released = include_bytes!("released/state-2").to_vec();
    assert_eq!(read(&released), read(&sample()));
    let (state, files) = State::parse(&released, Path::new("state"));
    let name = files.intern(Path::new("/o1"));
    let Usage { milliseconds, added_milliseconds, peak_memory, threads, .. } = state.usages[&name];
    assert_eq!((milliseconds, added_milliseconds, peak_memory, threads), (1, 2, 3, 1));
    assert_eq!(files.known(name).unwrap().0, Stamp { size: 1, modified: 2, changed: 3, inode: 4 });
    assert!(state.records[&name].withdrawn);
    assert!(!state.appendable && !state.has_plain_values(), "it is written anew, with hashes for its variables");
    released[log::HEADER.len() - 4] = u8::MAX;
    assert!(read(&released).is_empty());
}
