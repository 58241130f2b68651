//! The model server's persistent streams. As the real service does, it never looks for duplicates.

use async_trait::async_trait;
use zerobus_feeder_base::net::Failure;

use super::{Server, Simulated};
use crate::transport::Stream;
use crate::transport::ordered::Ordered;
use crate::transport::persistent::Service;

impl Server {
    /// Returns how many requests the stream has stored.
    async fn resume(&self, stream: usize) -> usize {
        let log = self.state.lock().0.streams[stream].clone().expect("it is not retired");
        if !self.model.drops_at_resume {
            self.sleep_until(log.iter().map(|request| request.durable_at).fold(0.0, f64::max)).await;
            return log.len();
        }
        let durable = log.iter().take_while(|request| request.durable_at <= self.now()).count();
        let truth = &mut self.state.lock().0;
        for row in log[durable..].iter().flat_map(|request| &request.rows) {
            truth.rows -= 1;
            *truth.copies.entry(*row).or_default() -= 1;
        }
        truth.streams[stream] = Some(log[..durable].to_vec());
        durable
    }
}

#[async_trait]
impl Service for Server {
    fn table(&self) -> String {
        "t".into()
    }

    async fn open(&self, id: Option<&str>) -> Result<(String, Box<dyn Stream>), Failure> {
        self.check_outage()?;
        let (stream, first_offset) = match id.map(|id| id.parse().unwrap()) {
            Some(stream) => (stream, self.resume(stream).await as i64 + self.model.watermark_error),
            None => {
                let streams = &mut self.state.lock().0.streams;
                streams.push(Some(Vec::new()));
                if streams.len() <= self.model.lost_create_replies {
                    return Err(Failure::disconnected("the model lost a reply"));
                }
                (streams.len() - 1, 0)
            }
        };
        let connection = Simulated { persistent: Some((stream, first_offset)), ..Simulated::open(self) };
        Ok((stream.to_string(), Ordered::boxed(connection)))
    }

    async fn retire(&self, id: &str) -> Result<(), Failure> {
        self.check_outage()?;
        self.state.lock().0.streams[id.parse::<usize>().unwrap()] = None;
        Ok(())
    }

    fn unsent_bytes(&self) -> Option<u64> {
        crate::transport::Connector::unsent_bytes(self)
    }
}
