//! Stdin and named pipes, whose start can be looked at without being used up.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::STDIO;

const CHUNK_BYTES: usize = 64 << 10;
/// How long a preview waits for a pipe's first bytes, and then for all the others.
const PATIENCE: Duration = Duration::from_secs(1);

/// The pipes that were previewed and not yet opened. Like stdin itself, they belong to the whole process.
static PREVIEWED: Mutex<BTreeMap<PathBuf, Arc<Mutex<Pipe>>>> = Mutex::new(BTreeMap::new());

struct Pipe {
    seen: Vec<u8>,
    rest: Receiver<io::Result<Vec<u8>>>,
}

/// Whether it can be read only once, and may keep its reader waiting.
pub fn is_pipe(path: &Path) -> bool {
    path == STDIO || !path.is_file()
}

/// All of its bytes, with those that a preview has seen.
pub fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    let Some(pipe) = PREVIEWED.lock().remove(path) else { return open_directly(path) };
    let chunk = Cursor::new(std::mem::take(&mut pipe.lock().seen));
    Ok(Box::new(Rest { pipe, chunk }))
}

/// Its first bytes. A read fails with `TimedOut` once the writer has been waited for long enough.
pub fn preview(path: &Path) -> Box<dyn Read + Send> {
    let pipe =
        PREVIEWED.lock().entry(path.into()).or_insert_with(|| Arc::new(start(path.into()).into())).clone();
    Box::new(Preview { pipe, position: 0, deadline: Instant::now() + PATIENCE })
}

fn open_directly(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(if path == STDIO { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// Reads on a thread of its own, since a read cannot be given up.
fn start(path: PathBuf) -> Pipe {
    let (chunks, rest) = sync_channel(1);
    std::thread::spawn(move || {
        let pass_on = || {
            let mut source = open_directly(&path)?;
            loop {
                let mut chunk = vec![0; CHUNK_BYTES];
                let length = source.read(&mut chunk)?;
                chunk.truncate(length);
                if length == 0 || chunks.send(Ok(chunk)).is_err() {
                    return Ok(());
                }
            }
        };
        pass_on().or_else(|error| chunks.send(Err(error))).ok();
    });
    Pipe { seen: Vec::new(), rest }
}

struct Preview {
    pipe: Arc<Mutex<Pipe>>,
    position: usize,
    deadline: Instant,
}

impl Read for Preview {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let pipe = &mut *self.pipe.lock();
        if self.position == pipe.seen.len() {
            match pipe.rest.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
                Ok(chunk) => pipe.seen.extend(chunk?),
                Err(RecvTimeoutError::Timeout) => return Err(io::ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
        if self.position == 0 {
            self.deadline = Instant::now() + PATIENCE;
        }
        let length = (&pipe.seen[self.position..]).read(buffer)?;
        self.position += length;
        Ok(length)
    }
}

struct Rest {
    pipe: Arc<Mutex<Pipe>>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for Rest {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64
            && let Ok(chunk) = self.pipe.lock().rest.recv()
        {
            self.chunk = Cursor::new(chunk?);
        }
        self.chunk.read(buffer)
    }
}
