//! Changes that give no event, because they come before their files are followed.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::time::Duration;

use opforge_engine::Cancel;
use opforge_watch::{Tree, WatchSet, Watcher};

/// Whether the watcher knows of a change, after a save whose compile fails and a build that follows every header.
fn has_changes_after(meanwhile: impl FnOnce(&Path)) -> bool {
    // Longer than a tick of the file system's clock.
    let tick = || std::thread::sleep(Duration::from_millis(50));
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path().canonicalize().unwrap();
    let source = || vec![(root.join("a.c").into(), true)];
    for name in &["a.c", "old.h", "saved"] {
        std::fs::write(root.join(name), "").unwrap();
    }
    let mut watcher = Watcher::new(&root, false, Cancel::default());
    watcher.follow(WatchSet { files: source(), ..WatchSet::default() });
    tick();
    std::fs::rename(root.join("saved"), root.join("a.c")).unwrap();
    watcher.wait(&Cancel::default(), |_| meanwhile(&root)).unwrap();
    tick();
    watcher.begin();
    let matches = Box::new(|path: &Path| path.extension().is_some_and(|extension| extension == "h"));
    let headers = Tree { directory: root.clone(), depth: 1, matches, only_while_idle: false };
    watcher.follow(WatchSet { files: source(), trees: vec![headers], ignored: None });
    watcher.has_changes()
}

#[test]
fn a_header_that_comes_between_a_early_start_and_its_build_is_a_change() {
    assert!(has_changes_after(|root| std::fs::write(root.join("new.h"), "").unwrap()));
    assert!(!has_changes_after(|_| {}));
}
