//! A made-up town of crooked streets, and round trips through it that all begin and end at its centre.

use std::f64::consts::TAU;

use zerobus_feeder_schema::{Bounds, Route};

use super::shapes::between;
use crate::source::random::{Random, Seed, mix};

const TOURS: u64 = 96;
const STOPS_PER_TOUR: usize = 5;
/// How many blocks lie between the centre and the edge.
const BLOCKS: i64 = 20;
/// Every so many streets there is a main road.
const MAIN_ROADS: i64 = 4;
pub const MM_PER_KM: f64 = 1e6;
pub const MICROS_PER_HOUR: f64 = 3.6e9;

pub struct Tour {
    /// When each leg begins, in microseconds from the start of the tour.
    pub starts: Vec<i64>,
    pub legs: Vec<Leg>,
    pub micros: i64,
    pub mm: i64,
}

/// A straight stretch on which the speed changes evenly, or a wait.
pub struct Leg {
    /// The length of the tour before it.
    pub start_mm: i64,
    pub mm: i64,
    pub from: Point,
    pub degrees_per_mm: Point,
    pub start_kmh: f64,
    pub kmh_per_micro: f64,
    pub heading: f64,
}

/// Degrees. The longitude may pass 180, so that a leg across the date line is as any other.
#[derive(Clone, Copy)]
pub struct Point {
    pub latitude: f64,
    pub longitude: f64,
}

/// Where two streets cross, in blocks from the centre.
type Crossing = [i64; 2];

pub fn tours(route: &Route, seed: Seed) -> Vec<Tour> {
    let streets = || -BLOCKS..=BLOCKS;
    let points = streets().flat_map(|x| streets().map(move |y| locate(route, seed.child("town"), [x, y])));
    // Nothing moves at a speed of 0.
    let speeds = Bounds { min: route.speed_kmh.min.max(route.speed_kmh.max / 50.0), ..route.speed_kmh };
    let block_micros = route.radius_km / BLOCKS as f64 / between(speeds, 0.5) * MICROS_PER_HOUR;
    let town = Town { points: points.collect(), speeds, block_micros };
    (0..TOURS).map(|tour| town.tour(&mut seed.child("tours").random(mix(tour)))).collect()
}

/// Bends the square grid of streets, and presses it into the circle.
fn locate(route: &Route, seed: Seed, [x, y]: Crossing) -> Point {
    let (mut town, mut own) = (seed.random(0), seed.random(mix((x * 1_000 + y) as u64)));
    let (u, v) = (x as f64 / BLOCKS as f64, y as f64 / BLOCKS as f64);
    let mut bend = |along: f64| {
        let mut wave = |frequency: f64| libm::sin(frequency * along + TAU * town.fraction()) / frequency;
        0.2 * wave(4.0) + 0.15 * wave(11.0) + 0.3 * (own.fraction() - 0.5) / BLOCKS as f64
    };
    // The bends add up to less than 0.08.
    let (u, v) = (0.92 * u + bend(v), 0.92 * v + bend(u));
    let (east, north) = (u * libm::sqrt(1.0 - v * v / 2.0), v * libm::sqrt(1.0 - u * u / 2.0));
    let bearing = libm::atan2(east, north) + TAU * town.fraction();
    let arc = (libm::hypot(east, north) * route.radius_km / Route::KM_PER_DEGREE).to_radians();
    let ((sin_arc, cos_arc), (sin_lat, cos_lat)) =
        (libm::sincos(arc), libm::sincos(route.latitude.to_radians()));
    let sin_end = sin_lat * cos_arc + cos_lat * sin_arc * libm::cos(bearing);
    let eastwards = libm::atan2(libm::sin(bearing) * sin_arc * cos_lat, cos_arc - sin_lat * sin_end);
    Point { latitude: libm::asin(sin_end).to_degrees(), longitude: route.longitude + eastwards.to_degrees() }
}

struct Town {
    points: Vec<Point>,
    speeds: Bounds<f64>,
    /// About how long a block takes, which is the measure of every wait.
    block_micros: f64,
}

impl Town {
    fn point(&self, [x, y]: Crossing) -> Point {
        self.points[((x + BLOCKS) * (2 * BLOCKS + 1) + y + BLOCKS) as usize]
    }

    fn tour(&self, random: &mut Random) -> Tour {
        let mut tour = Tour { starts: Vec::new(), legs: Vec::new(), micros: 0, mm: 0 };
        // The stops of a tour lie in one district.
        let (district, mut at) = ([(); 2].map(|()| random.within(BLOCKS as u64 * 2 / 3)), [0, 0]);
        for _ in 0..STOPS_PER_TOUR {
            let stop = district.map(|middle| (middle + random.within(8)).clamp(-BLOCKS, BLOCKS));
            self.drive(&way(at, stop, random), &mut tour, random);
            at = stop;
        }
        self.drive(&way(at, [0, 0], random), &mut tour, random);
        tour
    }

    /// Adds the legs along these crossings, and a stop at the last.
    fn drive(&self, way: &[Crossing], tour: &mut Tour, random: &mut Random) {
        let mut speed = self.speeds.min;
        for (index, &[from, to]) in way.array_windows().enumerate() {
            let goes_straight_on = way.get(index + 2) == Some(&[0, 1].map(|it| 2 * to[it] - from[it]));
            let is_on_main_road = [0, 1].iter().any(|&it| from[it] == to[it] && to[it] % MAIN_ROADS == 0);
            let is_red_light = random.chance(0.1);
            let (low, high) = match (goes_straight_on && !is_red_light, is_on_main_road) {
                (false, _) => (0.0, 0.2),
                (true, false) => (0.3, 0.7),
                (true, true) => (0.65, 1.0),
            };
            let end_speed = between(self.speeds, low + (high - low) * random.fraction());
            tour.go(self.point(from), self.point(to), speed, end_speed);
            speed = end_speed;
            if is_red_light {
                tour.wait(self.point(to), self.block_micros * (0.2 + 0.5 * random.fraction()));
            }
        }
        tour.wait(self.point(way[way.len() - 1]), self.block_micros * (1.5 + 4.0 * random.fraction()));
    }
}

/// The crossings from one to another, both included. It turns where it must, and now and then at a main road.
fn way(from: Crossing, to: Crossing, random: &mut Random) -> Vec<Crossing> {
    let (mut way, mut at, mut axis) = (vec![from], from, random.index(2));
    while at != to {
        let turns = random.chance(if at[axis] % MAIN_ROADS == 0 { 0.5 } else { 0.05 });
        if at[axis] == to[axis] || (turns && at[1 - axis] != to[1 - axis]) {
            axis = 1 - axis;
        }
        at[axis] += (to[axis] - at[axis]).signum();
        way.push(at);
    }
    way
}

impl Tour {
    fn go(&mut self, from: Point, to: Point, start_kmh: f64, end_kmh: f64) {
        let (north, eastwards) = (to.latitude - from.latitude, to.longitude - from.longitude);
        let east = eastwards * libm::cos((from.latitude + north / 2.0).to_radians());
        let mm = (libm::hypot(east, north) * Route::KM_PER_DEGREE * MM_PER_KM).ceil().max(1.0);
        let micros = (mm / MM_PER_KM / f64::midpoint(start_kmh, end_kmh) * MICROS_PER_HOUR).ceil();
        let leg = Leg {
            start_mm: self.mm,
            mm: mm as i64,
            from,
            degrees_per_mm: Point { latitude: north / mm, longitude: eastwards / mm },
            start_kmh,
            kmh_per_micro: (end_kmh - start_kmh) / micros,
            heading: (libm::atan2(east, north).to_degrees() * 10.0 + 3600.0).round() % 3600.0 / 10.0,
        };
        self.add(leg, micros);
    }

    fn wait(&mut self, from: Point, micros: f64) {
        let heading = self.legs.last().map_or(0.0, |leg| leg.heading);
        let (degrees_per_mm, start_mm) = (Point { latitude: 0.0, longitude: 0.0 }, self.mm);
        let leg = Leg { start_mm, mm: 0, from, degrees_per_mm, start_kmh: 0.0, kmh_per_micro: 0.0, heading };
        self.add(leg, micros.ceil());
    }

    fn add(&mut self, leg: Leg, micros: f64) {
        self.starts.push(self.micros);
        (self.micros, self.mm) = (self.micros + micros as i64, self.mm + leg.mm);
        self.legs.push(leg);
    }
}
