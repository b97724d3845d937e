//! Arguments in the quoting that they came in, so that passing them on cannot mend or hide a fault in it.

pub(crate) struct CommandLine(pub String);

unsafe extern "system" {
    safe fn GetCommandLineW() -> *const u16;
}

impl CommandLine {
    /// Without the program.
    pub(crate) fn own() -> Self {
        let start = GetCommandLineW();
        // SAFETY: the text ends with a NUL, and lives as long as the process.
        let units: Vec<u16> = (0..).map(|at| unsafe { *start.add(at) }).take_while(|&unit| unit != 0).collect();
        Self(Self(String::from_utf16_lossy(&units)).words()[1..].join(" "))
    }

    /// Each with its quotes and backslashes.
    pub(crate) fn words(&self) -> Vec<String> {
        let (mut quoted, mut escaped) = (false, false);
        let is_gap = |character: char| {
            quoted ^= character == '"' && !escaped;
            escaped = character == '\\' && !escaped;
            character.is_ascii_whitespace() && !quoted
        };
        self.0.split(is_gap).filter(|word| !word.is_empty()).map(str::to_owned).collect()
    }

    /// With the text of each response file in its place.
    pub(crate) fn expanded(&self) -> Self {
        let expand = |word: String| match word.replace('"', "").strip_prefix('@').map(std::fs::read) {
            None => word,
            Some(bytes) => match &bytes.unwrap()[..] {
                [0xFF, 0xFE, rest @ ..] => {
                    let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
                    String::from_utf16_lossy(&units)
                }
                [0xEF, 0xBB, 0xBF, rest @ ..] => String::from_utf8_lossy(rest).into_owned(),
                // Near enough to the system's code page, 1252.
                text => text.iter().copied().map(char::from).collect(),
            },
        };
        Self(self.words().into_iter().map(expand).collect::<Vec<_>>().join(" "))
    }

    /// The path that is joined to `option`.
    pub(crate) fn value(&self, option: &str) -> Option<String> {
        self.words().iter().find_map(|word| word.replace('"', "").strip_prefix(option).map(str::to_owned))
    }

    /// Runs one of zig's tools, through a response file since the line may be too long.
    pub(crate) fn give_to(&self, tool: &str) -> i32 {
        let file = std::env::temp_dir().join(format!("stand-in-{}.rsp", std::process::id()));
        std::fs::write(&file, &self.0).unwrap();
        let status = crate::zig(tool, &format!("\"@{}\"", file.display()));
        std::fs::remove_file(file).unwrap();
        status
    }
}
