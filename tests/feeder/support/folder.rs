//! A user's machine: an empty working folder and an empty home.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use zerobus_feeder::emulator::ADMIN_TOKEN;

use super::{Feeder, Server};

/// Clones share the folder, which is deleted with the last of them.
#[derive(Clone)]
pub struct Folder {
    root: Arc<TempDir>,
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self { root: Arc::new(TempDir::new().unwrap()) };
        fs::create_dir(folder.work()).unwrap();
        fs::create_dir(folder.home()).unwrap();
        folder
    }

    pub fn work(&self) -> PathBuf {
        self.root.path().join("work")
    }

    /// Holds the config folder too.
    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    /// A path in the working folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.work().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    /// Writes a `~/.databrickscfg` whose profile `admin` administers the server's workspace.
    pub fn write_admin_profile(&self, server: &Server) -> &Self {
        let profile = format!("[admin]\nhost = {}\ntoken = {ADMIN_TOKEN}\n", server.url());
        fs::write(self.home().join(".databrickscfg"), profile).unwrap();
        self
    }

    /// Puts a shell script in the home folder, for a test that puts that folder on the `PATH`.
    #[cfg(unix)]
    pub fn install(&self, program: &str, script: &str) {
        use std::os::unix::fs::PermissionsExt;
        let path = self.home().join(program);
        fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The binary with only these arguments, which are split at spaces.
    pub fn feeder(&self, arguments: &str) -> Feeder {
        Feeder::new(self).flags(arguments)
    }

    /// A feed into the server's table that asks nothing and writes `report.json`.
    pub fn feed(&self, server: &Server, arguments: &str) -> Feeder {
        self.feeder(arguments).to(server).flags("--non-interactive --report report.json")
    }

    /// Every file in the working folder, with its content as text.
    pub fn files(&self) -> Vec<(PathBuf, String)> {
        files_under(&self.work())
    }
}

fn files_under(folder: &Path) -> Vec<(PathBuf, String)> {
    let expand = |path: PathBuf| match path.is_dir() {
        true => files_under(&path),
        false => vec![(path.clone(), String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned())],
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| expand(entry.unwrap().path())).collect()
}
