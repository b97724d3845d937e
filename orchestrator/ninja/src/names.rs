//! ninja's hash, and a string interner whose flat tables are stored and loaded as they are.

/// The hash of commands in `.ninja_log`, and of everything else here. The logs know a path by this alone: among a
/// million paths the odds of a collision are one in 30 million.
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    rapidhash::v1::rapidhash_v1(bytes)
}

pub(crate) fn hash_numbers(numbers: &[u64]) -> u64 {
    hash(bytemuck::cast_slice(numbers))
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Names {
    pub bytes: Vec<u8>,
    pub ends: Vec<u32>,
    pub hashes: Vec<u64>,
    /// Open addressing: each holds a number plus one, or 0. The length is a power of two, and at most half are used.
    pub slots: Vec<u32>,
}

impl Names {
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn get(&self, number: u32) -> &[u8] {
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.bytes[start as usize..self.ends[number as usize] as usize]
    }

    pub(crate) fn find(&self, name: &[u8]) -> Option<u32> {
        self.find_hashed(name, hash(name))
    }

    pub(crate) fn find_hashed(&self, name: &[u8], hash: u64) -> Option<u32> {
        let mask = self.slots.len().checked_sub(1)?;
        let mut slot = hash as usize;
        loop {
            let number = self.slots[slot & mask].checked_sub(1)?;
            if self.hashes[number as usize] == hash && self.get(number) == name {
                return Some(number);
            }
            slot = slot.wrapping_add(1);
        }
    }

    pub(crate) fn intern(&mut self, name: &[u8]) -> u32 {
        self.intern_hashed(name, hash(name))
    }

    pub(crate) fn intern_hashed(&mut self, name: &[u8], hash: u64) -> u32 {
        if let Some(number) = self.find_hashed(name, hash) {
            return number;
        }
        self.bytes.extend(name);
        self.ends.push(self.bytes.len() as u32);
        self.hashes.push(hash);
        let number = self.len() as u32 - 1;
        if self.len() * 2 > self.slots.len() {
            self.slots = vec![0; (self.slots.len() * 2).max(64)];
            for earlier in 0..number {
                self.place(earlier);
            }
        }
        self.place(number);
        number
    }

    fn place(&mut self, number: u32) {
        let (mask, mut slot) = (self.slots.len() - 1, self.hashes[number as usize] as usize);
        while self.slots[slot & mask] != 0 {
            slot = slot.wrapping_add(1);
        }
        self.slots[slot & mask] = number + 1;
    }
}
