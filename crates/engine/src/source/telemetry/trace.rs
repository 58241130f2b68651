//! One request's way through the shop, and the events that it leaves.

use zerobus_feeder_schema::otel::Signal;

use super::event::ShopEvent;
use super::measures;
use super::shop::{CallKind, SPANS_PER_TRACE, TRAFFIC, TraceTemplate};
use crate::source::random::{Random, Seed, mix};

const CUSTOMERS: u64 = 50_000;

pub struct Trace {
    pub number: u64,
    seed: Seed,
    id: [u64; 2],
    request: &'static TraceTemplate,
    customer: i64,
    spans: [TraceSpan; SPANS_PER_TRACE],
}

/// A span's id and outcome, and its times in nanoseconds from the start of the trace.
#[derive(Clone, Copy, Default)]
struct TraceSpan {
    id: u64,
    start: i64,
    duration: i64,
    failed: bool,
}

impl Trace {
    pub fn new(seed: Seed, number: u64) -> Self {
        let mut random = seed.random(mix(number));
        let request = *random.pick(&TRAFFIC);
        let total = request.median_millis * 1e6 * libm::exp(0.5 * random.normal());
        let mut spans = [TraceSpan { duration: total as i64, ..TraceSpan::default() }; SPANS_PER_TRACE];
        for (index, call) in request.calls.iter().enumerate() {
            // An id of zero is not valid.
            spans[index].id = random.word().max(1);
            if let Some((parent, (from, to))) = call.parent {
                let parent = spans[parent];
                let share = (to - from) * (0.6 + 0.4 * random.fraction());
                let lead = from + (to - from - share) * random.fraction();
                spans[index].start = parent.start + (parent.duration as f64 * lead) as i64;
                spans[index].duration = (parent.duration as f64 * share) as i64;
            }
        }
        // A failure spreads from where it happened up to the root.
        let origin =
            random.chance(request.failure_probability).then(|| 1 + random.index(SPANS_PER_TRACE - 1));
        for index in std::iter::successors(origin, |&index| Some(request.calls[index].parent?.0)) {
            spans[index].failed = true;
        }
        let customer = 1 + random.up_to(CUSTOMERS - 1) as i64;
        Self { number, seed, id: [random.word(), random.word().max(1)], request, customer, spans }
    }

    pub fn span(&self, index: usize, trace_start: i64) -> ShopEvent {
        let (call, span) = (&self.request.calls[index], self.spans[index]);
        let event = ShopEvent {
            name: Some(call.name),
            kind: Some("server"),
            parent_span_id: call.parent.map(|(parent, _)| [self.spans[parent].id]),
            duration_nanos: Some(span.duration),
            error: span.failed.then_some(call.failure),
            ..self.within_span(Signal::Spans, index, trace_start.saturating_add(span.start))
        };
        match call.kind {
            CallKind::Http { method, route } => {
                let (method, route, customer) = (Some(method), Some(route), Some(self.customer));
                ShopEvent {
                    method,
                    route,
                    status: Some(if span.failed { 500 } else { 200 }),
                    customer,
                    ..event
                }
            }
            CallKind::Rpc => ShopEvent { rpc_system: Some("grpc"), ..event },
            CallKind::Database { system } => {
                ShopEvent { kind: Some("client"), database: Some(system), ..event }
            }
            CallKind::Queue => ShopEvent { kind: Some("producer"), messaging_system: Some("kafka"), ..event },
        }
    }

    pub fn log(&self, index: usize, trace_start: i64) -> ShopEvent {
        let (call, span) = (&self.request.calls[index], self.spans[index]);
        let (severity, body) = match call.kind {
            _ if span.failed => ("ERROR", call.failure),
            CallKind::Http { .. } => ("INFO", call.success),
            _ if self.random(Signal::Logs, index).chance(0.06) => ("WARN", "succeeded on the second attempt"),
            CallKind::Database { .. } => ("DEBUG", call.success),
            _ => ("INFO", call.success),
        };
        // A request is logged as it arrives, and everything else as it ends.
        let logged = if call.parent.is_none() && !span.failed { 0 } else { span.start + span.duration };
        ShopEvent {
            severity: Some(severity),
            body: Some(body),
            customer: Some(self.customer),
            ..self.within_span(Signal::Logs, index, trace_start.saturating_add(logged))
        }
    }

    /// A data point of a span's service. Those of one trace may share a time, so each is of another metric.
    pub fn data_point(&self, index: usize, time: i64) -> ShopEvent {
        let metric = index + self.random(Signal::Spans, 0).index(measures::METRICS);
        let service = &self.request.calls[index].service;
        measures::data_point(service, metric, time, &mut self.random(Signal::Metrics, index))
    }

    fn within_span(&self, signal: Signal, index: usize, time: i64) -> ShopEvent {
        let event = ShopEvent::new(signal, &self.request.calls[index].service, time);
        ShopEvent { trace_id: Some(self.id), span_id: Some([self.spans[index].id]), ..event }
    }

    fn random(&self, signal: Signal, index: usize) -> Random {
        self.seed.random(mix(self.spans[index].id ^ signal as u64))
    }
}
