//! What is kept of each persistent stream, and which connection may write to it.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tonic::Status;

/// A retired stream takes no memory, so this bounds that of all.
const MAX_UNRETIRED: usize = 100_000;

pub struct PersistentStreams {
    /// Begins every id, so that a client of an earlier emulator cannot resume another client's stream.
    prefix: String,
    created: u64,
    unretired: HashMap<String, Kept>,
}

struct Kept {
    table: String,
    record_type: i32,
    /// That of its latest connection.
    attachment: Attachment,
}

/// One connection's right to write to a persistent stream.
#[derive(Clone)]
pub struct Attachment {
    pub id: String,
    /// Cancelled when the stream is resumed or retired.
    pub shut_out: CancellationToken,
    pub watermark: Arc<Mutex<Watermark>>,
}

/// The last offset that is stored, and when its ack is due.
#[derive(Clone, Copy)]
pub struct Watermark {
    pub offset: i64,
    pub due: Instant,
}

impl Default for PersistentStreams {
    fn default() -> Self {
        Self { prefix: format!("{:08x}-", rand::random::<u32>()), created: 0, unretired: HashMap::new() }
    }
}

impl PersistentStreams {
    pub fn unretired(&self) -> u64 {
        self.unretired.len() as u64
    }

    pub fn create(&mut self, table: &str, record_type: i32) -> Result<Attachment, Status> {
        if self.unretired.len() >= MAX_UNRETIRED {
            return Err(Status::failed_precondition("Too many persistent streams are not retired."));
        }
        self.created += 1;
        let id = format!("{}{}", self.prefix, self.created);
        let watermark = Arc::new(Mutex::new(Watermark { offset: -1, due: Instant::now() }));
        let attachment = Attachment { id: id.clone(), shut_out: CancellationToken::new(), watermark };
        self.unretired.insert(id, Kept { table: table.into(), record_type, attachment: attachment.clone() });
        Ok(attachment)
    }

    pub fn resume(&mut self, id: &str, table: &str, record_type: i32) -> Result<Attachment, Status> {
        let kept =
            self.find(id, table)?.ok_or_else(|| Status::failed_precondition("The stream is retired."))?;
        if kept.record_type != record_type {
            return Err(Status::invalid_argument(
                "The record type is not the one that the stream began with.",
            ));
        }
        std::mem::take(&mut kept.attachment.shut_out).cancel();
        Ok(kept.attachment.clone())
    }

    pub fn retire(&mut self, id: &str, table: &str) -> Result<(), Status> {
        if let Some(kept) = self.find(id, table)? {
            kept.attachment.shut_out.cancel();
            self.unretired.remove(id);
        }
        Ok(())
    }

    /// Returns `None` for a stream that is retired.
    fn find(&mut self, id: &str, table: &str) -> Result<Option<&mut Kept>, Status> {
        let number = id.strip_prefix(&self.prefix).and_then(|number| number.parse().ok());
        match self.unretired.get_mut(id) {
            Some(kept) if kept.table == table => Ok(Some(kept)),
            None if number.is_some_and(|number: u64| (1..=self.created).contains(&number)) => Ok(None),
            _ => Err(Status::not_found(format!("Table \"{table}\" has no such stream."))),
        }
    }
}
