//! Runs the drop-in, and ninja beside it.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::support::{Project, Run};

pub(crate) const OURS: &str = crate::support::OPFORGE_NINJA;
pub(crate) const NINJA: &str = "ninja";
pub(crate) const NO_WORK: &str = "ninja: no work to do.\n";

/// Outlasts a tick of the clock that dates files, so that what is written next is newer.
pub(crate) fn tick() {
    std::thread::sleep(Duration::from_millis(25));
}

#[easy_ext::ext(NinjaProject)]
pub(crate) impl Project {
    fn ninja_command(&self, program: &str, arguments: &[&str]) -> Command {
        // A result is not cached if an input changed in the tick in which its compile started.
        tick();
        let mut command = self.tool(program);
        // ninja starts some messages with the name that it was called by.
        std::os::unix::process::CommandExt::arg0(&mut command, "ninja").args(arguments).env_remove("NINJA_STATUS");
        command
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Run {
        Run::of(&mut self.ninja_command(program, arguments))
    }

    /// What a build that must succeed prints.
    #[track_caller]
    fn make(&self, arguments: &[&str]) -> String {
        self.run(OURS, arguments).expect(0).stdout
    }

    #[track_caller]
    fn rests(&self) {
        let run = self.run(OURS, &["-d", "explain"]).expect(0);
        assert_eq!(run.stdout, NO_WORK, "{}", run.stderr);
    }

    /// ninja sees nothing to do. The drop-in does, gives `reason`, and then rests.
    #[track_caller]
    fn outdoes_ninja(&self, reason: &str) {
        assert_eq!(self.run(NINJA, &["-n"]).expect(0).stdout, NO_WORK);
        self.run(OURS, &["-d", "explain"]).expect(0).says(&[reason]);
        self.rests();
    }

    /// Its messages go to the file `log`.
    fn launch(&self, log: &str, arguments: &[&str]) -> Launched {
        let log = std::fs::File::create(self.root.join(log)).unwrap();
        let mut command = self.ninja_command(OURS, arguments);
        Launched(command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }

    /// A shell script, a tick after what came before.
    fn then(&self, script: &str) -> String {
        tick();
        self.shell(script)
    }
}

/// It ends with the test however that ends.
pub(crate) struct Launched(pub Child);

impl Drop for Launched {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Two copies of a project, one for each tool.
pub(crate) struct Pair(pub [Project; 2]);

impl Pair {
    pub(crate) fn new(files: &str) -> Self {
        Self([Project::new(files), Project::new(files)])
    }

    pub(crate) fn then(&self, script: &str) {
        tick();
        for project in &self.0 {
            project.shell(script);
        }
    }

    /// Both print the same and end with the same code, once `blur` has been over what they print.
    #[track_caller]
    pub(crate) fn agree_after(&self, arguments: &[&str], blur: impl Fn(&str) -> String) -> Run {
        let [ours, theirs] = [(OURS, &self.0[0]), (NINJA, &self.0[1])].map(|(program, project)| {
            let (run, root) = (project.run(program, arguments), project.root.to_str().unwrap());
            let [stdout, stderr] = [run.stdout, run.stderr].map(|text| blur(&text.replace(root, "ROOT")));
            Run { code: run.code, stdout, stderr }
        });
        let manifest = String::from_utf8_lossy(&std::fs::read(self.0[0].root.join("build.ninja")).unwrap_or_default())
            .into_owned();
        let [ours_told, theirs_told] = [&ours, &theirs].map(|run| (run.code, &run.stdout, &run.stderr));
        assert_eq!(ours_told, theirs_told, "for {arguments:?} on\n{manifest}");
        ours
    }

    #[track_caller]
    pub(crate) fn agree(&self, arguments: &[&str]) -> Run {
        self.agree_after(arguments, str::to_owned)
    }
}

/// Dates and addresses, which are the long numbers, differ between two directories.
pub(crate) fn without_long_numbers(text: &str) -> String {
    let words = text.split_inclusive(|letter: char| !letter.is_ascii_alphanumeric());
    words
        .map(|word| if word.len() > 10 && word.starts_with(|first: char| first.is_ascii_digit()) { "N" } else { word })
        .collect()
}
