//! `route`: where each entity is at a time, how it moves, and how far it has come.
//!
//! An entity drives some of the town's tours, in an order of its own, and then the same again. So whole rounds are
//! a division, and the rest is a search. Times and lengths are whole numbers, so that the distance never falls.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow_array::StructArray;
use arrow_array::types::{Float32Type, Float64Type};
use zerobus_feeder_schema::{Bounds, DataType, Layout, Route};

use super::numbers::round;
use super::roads::{self, Leg, MICROS_PER_HOUR, MM_PER_KM, Tour};
use super::{Cell, ColumnFn, Context, FillFn};
use crate::source::arrays;
use crate::source::random::Seed;

const TOURS_PER_ROUND: usize = 8;
/// The rounds of so many entities are worked out only once.
const KNOWN_ROUNDS: u64 = 8192;

/// Where a field of the struct gets its values.
enum Field {
    /// The position of its name in [`Route::FIELDS`], and whether it is a FLOAT.
    OfRoute(usize, bool),
    Other(ColumnFn),
}

pub fn fill(context: Context, route: &Route) -> FillFn {
    let DataType::Struct(columns) = context.data_type else { unreachable!("only a struct has a route") };
    let fields = Vec::from_iter(columns.iter().map(|column| match column.route_field() {
        Some(index) => Field::OfRoute(index, column.data_type == DataType::Float),
        None => Field::Other(context.part(column).column()),
    }));
    let layout = Layout::Generated.fields(columns);
    let mut fleet = Fleet {
        seed: context.seed,
        entities: context.entities(),
        origin: context.siblings.compiler.origin,
        speeds: route.speed_kmh,
        tours: roads::tours(route, context.seed),
        known: Vec::new(),
    };
    let entities = (0..fleet.entities.min(KNOWN_ROUNDS)).map(|number| Cell::of_row(number, 0));
    fleet.known = entities.map(|entity| fleet.round(entity)).collect();
    Box::new(move |frame, nulls| {
        // Short loops let the processor wait for the memory of many rows at once.
        let on_tours = Vec::from_iter(frame.iter().map(|cell| fleet.on_tour(cell)));
        let on_legs = Vec::from_iter(on_tours.iter().map(on_leg));
        let states = Vec::from_iter(on_legs.iter().map(|it| fleet.state(it)));
        let values = fields.iter().map(|field| match *field {
            Field::OfRoute(index, true) => {
                arrays::converted::<_, Float32Type>(&states, |it| it[index] as f32, None)
            }
            Field::OfRoute(index, false) => {
                arrays::converted::<_, Float64Type>(&states, |it| it[index], None)
            }
            Field::Other(ref column) => column(frame),
        });
        Arc::new(StructArray::new(layout.clone(), values.collect(), nulls))
    })
}

struct Fleet {
    seed: Seed,
    entities: u64,
    origin: i64,
    speeds: Bounds<f64>,
    tours: Vec<Tour>,
    known: Vec<Round>,
}

/// How long an entity has been on a tour or a leg, and the millimetres that it had come before that.
struct On<'a, Part> {
    part: &'a Part,
    micros: i64,
    mm: i64,
}

fn on_leg<'a>(&On { part: tour, micros, mm }: &On<'a, Tour>) -> On<'a, Leg> {
    let index = tour.starts.partition_point(|start| *start <= micros) - 1;
    let leg = &tour.legs[index];
    On { part: leg, micros: micros - tour.starts[index], mm: mm.saturating_add(leg.start_mm) }
}

/// The tours that an entity drives again and again.
#[derive(Clone, Copy)]
struct Round {
    /// Of the entity's cell.
    id: u64,
    tours: [u16; TOURS_PER_ROUND],
    micros: i64,
    mm: i64,
    /// How far into the round it is at the origin.
    origin_micros: i64,
    origin_mm: i64,
}

impl Fleet {
    fn round(&self, entity: Cell) -> Round {
        let mut random = entity.random(self.seed);
        let indices = std::array::from_fn(|_| random.index(self.tours.len()) as u16);
        let tours = indices.map(|index| &self.tours[usize::from(index)]);
        let (micros, mm) = tours.iter().fold((0, 0), |sum, it| (sum.0 + it.micros, sum.1 + it.mm));

        // At the origin it is somewhere on its first tour.
        let (first, index) = (tours[0], random.index(tours[0].legs.len()));
        let (begun, ends) = (first.starts[index], *first.starts.get(index + 1).unwrap_or(&first.micros));
        let into_leg = random.up_to((ends - begun - 1) as u64) as i64;
        let origin_mm = first.legs[index].start_mm + progress(&first.legs[index], into_leg).0;
        Round { id: entity.id, tours: indices, micros, mm, origin_micros: begun + into_leg, origin_mm }
    }

    #[inline]
    fn on_tour(&self, cell: &Cell) -> On<'_, Tour> {
        let entity = cell.of_entity(self.entities);
        // Each entry of a collection has a round of its own.
        let known = self.known.get(entity.number as usize).filter(|round| round.id == entity.id);
        let round = known.copied().unwrap_or_else(|| self.round(entity));
        let elapsed = cell.time.saturating_sub(self.origin).max(0).saturating_add(round.origin_micros);
        let (mut micros, mut mm) =
            (elapsed % round.micros, (elapsed / round.micros).saturating_mul(round.mm));
        // Which tour it is on is hard to predict, so there is no branch on that.
        let tour = |place: usize| &self.tours[usize::from(round.tours[place])];
        let (into_round, mut end, mut passed) = (micros, 0, 0);
        for tour in (0..TOURS_PER_ROUND - 1).map(tour) {
            end += tour.micros;
            let (over_micros, over_mm) =
                select_unpredictable(end <= into_round, (tour.micros, tour.mm), (0, 0));
            (micros, mm) = (micros - over_micros, mm.saturating_add(over_mm));
            passed += usize::from(end <= into_round);
        }
        On { part: tour(passed), micros, mm: mm - round.origin_mm }
    }

    /// The values of [`Route::FIELDS`].
    fn state(&self, &On { part: leg, micros, mm }: &On<Leg>) -> [f64; 5] {
        let (leg_mm, speed) = progress(leg, micros);
        let latitude = leg.from.latitude + leg.degrees_per_mm.latitude * leg_mm as f64;
        let longitude = leg.from.longitude + leg.degrees_per_mm.longitude * leg_mm as f64;
        let longitude = longitude - 360.0 * round(longitude / 360.0);
        let speed = (round(speed * 10.0) / 10.0)
            .clamp(self.speeds.min.max(0.1).min(self.speeds.max), self.speeds.max);
        let metres = mm.saturating_add(leg_mm) / 1_000;
        [
            round(latitude * 1e6) / 1e6,
            round(longitude * 1e6) / 1e6,
            if leg.mm == 0 { 0.0 } else { speed },
            leg.heading,
            metres as f64 / 1e3,
        ]
    }
}

/// The millimetres covered and the speed, so long after the start of a leg.
#[inline(always)]
fn progress(leg: &Leg, micros: i64) -> (i64, f64) {
    let speed = leg.start_kmh + leg.kmh_per_micro * micros as f64;
    let mm = (leg.start_kmh + speed) * micros as f64 * (MM_PER_KM / MICROS_PER_HOUR / 2.0);
    ((mm as i64).min(leg.mm), speed)
}
