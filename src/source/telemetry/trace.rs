//! One request's way through the shop, and the events that it leaves.

use super::event::{Attributes, Event};
use super::measures;
use super::shop::{Protocol, Request, SPANS_PER_TRACE, TRAFFIC};
use crate::schema::otel::Signal;
use crate::source::random::{Key, Random, mix};

const CUSTOMERS: u64 = 50_000;

pub struct Trace {
    pub number: u64,
    key: Key,
    id: [u64; 2],
    request: &'static Request,
    customer: i64,
    spans: [Span; SPANS_PER_TRACE],
}

/// Its times are nanoseconds from the start of the trace.
#[derive(Clone, Copy, Default)]
struct Span {
    id: u64,
    start: i64,
    duration: i64,
    failed: bool,
}

impl Trace {
    pub fn new(key: Key, number: u64) -> Self {
        let mut random = key.random(mix(number));
        let request = *random.pick(&TRAFFIC);
        let total = request.median_millis * 1e6 * libm::exp(0.5 * random.normal());
        let mut spans = [Span { duration: total as i64, ..Span::default() }; SPANS_PER_TRACE];
        for (step, call) in request.calls.iter().enumerate() {
            // An id of zero is not valid.
            spans[step].id = random.word().max(1);
            if let Some(parent) = call.parent.map(|parent| spans[parent]) {
                let (from, to) = call.window;
                let share = (to - from) * (0.6 + 0.4 * random.fraction());
                let lead = from + (to - from - share) * random.fraction();
                spans[step].start = parent.start + (parent.duration as f64 * lead) as i64;
                spans[step].duration = (parent.duration as f64 * share) as i64;
            }
        }
        // A failure spreads from where it happened up to the root.
        let origin =
            random.chance(request.failure_probability).then(|| 1 + random.index(SPANS_PER_TRACE - 1));
        for step in std::iter::successors(origin, |&step| request.calls[step].parent) {
            spans[step].failed = true;
        }
        let customer = 1 + random.up_to(CUSTOMERS - 1) as i64;
        Self { number, key, id: [random.word(), random.word().max(1)], request, customer, spans }
    }

    pub fn span(&self, step: usize, trace_start: i64) -> Event {
        let (call, span) = (&self.request.calls[step], self.spans[step]);
        let (kind, attributes) = self.describe(step);
        Event {
            name: Some(call.operation.name),
            kind: Some(kind),
            parent_span_id: call.parent.map(|parent| [self.spans[parent].id]),
            duration_nanos: Some(span.duration),
            error: span.failed.then_some(call.operation.failure),
            attributes,
            ..self.within_span(Signal::Spans, step, trace_start.saturating_add(span.start))
        }
    }

    /// A span's kind and attributes.
    fn describe(&self, step: usize) -> (&'static str, Attributes) {
        let none = Attributes::default();
        match self.request.calls[step].operation.protocol {
            Protocol::Http { method, route } => {
                let status = if self.spans[step].failed { 500 } else { 200 };
                let (method, route, customer) = (Some(method), Some(route), Some(self.customer));
                ("server", Attributes { method, route, status: Some(status), customer, ..none })
            }
            Protocol::Rpc => ("server", Attributes { rpc_system: Some("grpc"), ..none }),
            Protocol::Database { system } => ("client", Attributes { database: Some(system), ..none }),
            Protocol::Queue => ("producer", Attributes { messaging_system: Some("kafka"), ..none }),
        }
    }

    pub fn log(&self, step: usize, trace_start: i64) -> Event {
        let (call, span) = (&self.request.calls[step], self.spans[step]);
        let (severity, body) = match call.operation.protocol {
            _ if span.failed => ("ERROR", call.operation.failure),
            Protocol::Http { .. } => ("INFO", call.operation.success),
            _ if self.random(Signal::Logs, step).chance(0.06) => ("WARN", "succeeded on the second attempt"),
            Protocol::Database { .. } => ("DEBUG", call.operation.success),
            _ => ("INFO", call.operation.success),
        };
        // A request is logged as it arrives, and everything else as it ends.
        let logged = if call.parent.is_none() && !span.failed { 0 } else { span.start + span.duration };
        Event {
            severity: Some(severity),
            body: Some(body),
            attributes: Attributes { customer: Some(self.customer), ..Attributes::default() },
            ..self.within_span(Signal::Logs, step, trace_start.saturating_add(logged))
        }
    }

    /// A trace's data points may share their time, so each is of another metric.
    pub fn data_point(&self, step: usize, time: i64) -> Event {
        let turn = step + self.random(Signal::Spans, 0).index(measures::METRICS);
        let service = &self.request.calls[step].operation.service;
        measures::data_point(service, turn, time, &mut self.random(Signal::Metrics, step))
    }

    fn within_span(&self, signal: Signal, step: usize, time: i64) -> Event {
        let event = Event::new(signal, &self.request.calls[step].operation.service, time);
        Event { trace_id: Some(self.id), span_id: Some([self.spans[step].id]), ..event }
    }

    fn random(&self, signal: Signal, step: usize) -> Random {
        self.key.random(mix(self.spans[step].id ^ signal as u64))
    }
}
