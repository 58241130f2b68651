//! The one loop that keeps a stream going: it reopens, resends and backs off, on every transport.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::recovery::{Recovery, State};
use super::{Answer, Rejection, Shipment, Stream, Transport};
use crate::databricks::{Failure, FailureKind};

const OPEN_TIMEOUT: Duration = Duration::from_secs(15);
/// A server closes connections of one age together, so a call may meet two of them before a new one.
const ROUTINE_HANG_UPS: u8 = 2;

pub enum Event {
    Acked(Shipment, Option<Rejection>),
    /// These rows were refused, or were outstanding when a refusal ended their stream.
    Failed(Shipment),
    /// A failure that is being retried.
    Setback(Failure),
    /// Rows can flow: the lane has opened its stream, or is over a setback.
    Flowing,
    Reconnected,
    /// A failure that retrying cannot mend.
    Refused(Failure),
}

/// A task that delivers what it is given. Dropping the lane abandons whatever is outstanding.
pub struct Lane {
    inbox: UnboundedSender<Shipment>,
    task: AbortOnDropHandle<()>,
}

impl Lane {
    /// Events are sent with `index`. Without a `stream`, the lane opens its own.
    pub fn spawn(
        index: usize,
        transport: Arc<dyn Transport>,
        stream: Option<Box<dyn Stream>>,
        events: UnboundedSender<(usize, Event)>,
    ) -> Self {
        let (inbox, shipments) = unbounded_channel();
        let courier = Courier {
            index,
            transport,
            stream,
            events,
            waiting: VecDeque::new(),
            recovery: Recovery::new(),
            probe: None,
            set_back: false,
            refused: false,
        };
        Self { inbox, task: AbortOnDropHandle::new(tokio::spawn(courier.run(shipments))) }
    }

    pub fn send(&self, shipment: Shipment) {
        self.inbox.send(shipment).ok();
    }

    pub async fn close(self) {
        drop(self.inbox);
        self.task.await.ok();
    }
}

struct Courier {
    index: usize,
    transport: Arc<dyn Transport>,
    stream: Option<Box<dyn Stream>>,
    events: UnboundedSender<(usize, Event)>,
    /// Not yet on the stream, oldest first.
    waiting: VecDeque<Shipment>,
    recovery: Recovery,
    /// The ticket and request that is trying the way.
    probe: Option<(u64, usize)>,
    /// Whether there has been a failure that the lane has not yet recovered from.
    set_back: bool,
    refused: bool,
}

impl Courier {
    async fn run(mut self, mut shipments: UnboundedReceiver<Shipment>) {
        loop {
            let resume_at = if let State::Waiting(until) = self.recovery.state { Some(until) } else { None };
            if self.refused {
                std::mem::take(&mut self.waiting).into_iter().for_each(|rows| self.tell(Event::Failed(rows)));
            } else if self.stream.is_none() && resume_at.is_none() {
                self.open().await;
                continue;
            }
            let may_send = resume_at.is_none() && self.probe.is_none() && !self.waiting.is_empty();
            // Answers come first, so that their times are true.
            tokio::select! {
                biased;
                Some(answer) = OptionFuture::from(self.stream.as_mut().map(|stream| stream.answer())) => match answer {
                    Some(answer) => self.take(answer),
                    None => self.take_remains().await,
                },
                Some(()) = OptionFuture::from(resume_at.map(sleep_until)) => self.recovery.waited(Instant::now()),
                () = async {}, if may_send => self.send_oldest().await,
                shipment = shipments.recv() => match shipment {
                    Some(shipment) => self.waiting.push_back(shipment),
                    None => break,
                },
            }
        }
        if let Some(stream) = self.stream {
            stream.close().await;
        }
    }

    async fn open(&mut self) {
        let timed_out = |_| Err(Failure::new(FailureKind::Unavailable, "opening a stream timed out"));
        match timeout(OPEN_TIMEOUT, self.transport.open()).await.unwrap_or_else(timed_out) {
            Ok(stream) => {
                self.stream = Some(stream);
                if self.waiting.is_empty() {
                    self.recovery.idle();
                }
                if self.set_back {
                    self.tell(Event::Reconnected);
                }
                if self.recovery.state == State::Flowing {
                    self.set_back = false;
                    self.tell(Event::Flowing);
                }
            }
            Err(failure) => self.fail(failure, Vec::new()),
        }
    }

    async fn send_oldest(&mut self) {
        let (Some(stream), Some(mut shipment)) = (&mut self.stream, self.waiting.pop_front()) else { return };
        if self.recovery.state == State::Probing {
            let mut rest = shipment;
            shipment = rest.take_front(1);
            self.probe = Some((shipment.ticket, shipment.requests.start));
            if !rest.requests.is_empty() {
                self.waiting.push_front(rest);
            }
        }
        stream.send(shipment).await;
    }

    fn take(&mut self, Answer { shipment, outcome }: Answer) {
        for _ in 0..self.stream.as_mut().map_or(0, |stream| stream.take_reconnects()) {
            self.tell(Event::Reconnected);
        }
        // While a probe is out, answers to older calls say nothing about the present.
        let current = self.probe.is_none_or(|probe| probe == (shipment.ticket, shipment.requests.start));
        if current {
            self.probe = None;
        }
        match outcome {
            Ok(rejection) => {
                self.tell(Event::Acked(shipment, rejection));
                if current {
                    self.recovery.acked();
                }
                if self.recovery.state == State::Flowing && std::mem::take(&mut self.set_back) {
                    self.tell(Event::Flowing);
                }
            }
            Err(failure) if failure.kind == FailureKind::Rotated && shipment.hang_ups < ROUTINE_HANG_UPS => {
                self.waiting.push_front(Shipment { hang_ups: shipment.hang_ups + 1, ..shipment });
                self.tell(Event::Reconnected);
            }
            Err(failure) if current || !is_worth_retrying(&failure) => {
                let kind = if failure.kind == FailureKind::Rotated {
                    FailureKind::Unavailable
                } else {
                    failure.kind
                };
                self.fail(Failure { kind, ..failure }, vec![shipment]);
            }
            Err(_) => self.waiting.push_front(shipment),
        }
    }

    async fn take_remains(&mut self) {
        let Some(stream) = self.stream.take() else { return };
        let remains = stream.remains().await;
        for shipment in remains.acked {
            self.take(Answer { shipment, outcome: Ok(None) });
        }
        self.probe = None;
        self.fail(remains.cause, remains.unanswered);
    }

    fn fail(&mut self, failure: Failure, unanswered: Vec<Shipment>) {
        unanswered.into_iter().rev().for_each(|shipment| self.waiting.push_front(shipment));
        if is_worth_retrying(&failure) {
            self.recovery.failed(&failure, Instant::now());
            self.set_back = true;
            self.tell(Event::Setback(failure));
        } else {
            self.refused = true;
            self.tell(Event::Refused(failure));
        }
    }

    fn tell(&self, event: Event) {
        self.events.send((self.index, event)).ok();
    }
}

/// A certificate that was good at the start and is not now belongs to a captive portal, which passes.
fn is_worth_retrying(failure: &Failure) -> bool {
    failure.is_transient() || failure.kind == FailureKind::Untrusted
}
