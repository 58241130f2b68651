//! `route`: a struct that tells where an entity is on its journeys.

use zerobus_feeder_base::problems::Problems;

use super::options::{Options, float};
use crate::placed::Placed;
use crate::{Bounds, DataType, Draw, Route, path_of};

/// Nearer the poles, a straight road would not keep its heading.
const MAX_LATITUDE: f64 = 85.0;

pub fn read(options: &mut Options) -> Option<Route> {
    options.object("route", |options| {
        options.need(&["center"]);
        let center = options.get("center", "a latitude and a longitude, such as [52.52, 13.4]", |value| {
            let [latitude, longitude] = value.as_array()?.as_slice() else { return None };
            float(latitude).zip(float(longitude)).filter(|(lat, lon)| lat.abs() <= 90.0 && lon.abs() <= 180.0)
        });
        let radius_km =
            options.number("radius_km", "a number from 0.01 to 2000", |km| (0.01..=2000.0).contains(&km));
        let speed_kmh = options.range("speed_kmh", "a number from 0 to 2000", |value| {
            float(value).filter(|speed| (0.0..=2000.0).contains(speed))
        });
        let (radius_km, speed_kmh) =
            (radius_km.unwrap_or(10.0), speed_kmh.unwrap_or(Bounds { min: 20.0, max: 60.0 }));
        if speed_kmh.max < 0.1 {
            options.report("speed_kmh", "must reach at least 0.1");
        }
        let (latitude, longitude) = center?;
        if latitude.abs() + radius_km / Route::KM_PER_DEGREE > MAX_LATITUDE {
            let problem =
                format_args!("and `radius_km` must keep within {MAX_LATITUDE} degrees of the equator");
            options.report("center", problem);
        }
        Some(Route { latitude, longitude, radius_km, speed_kmh })
    })
}

/// Checks the fields of each struct that has a route.
pub fn check(columns: &[Placed], problems: &mut Problems) {
    let has_route = |placed: &&Placed| placed.column.recipes().any(|it| matches!(it.draw, Draw::Route(_)));
    for Placed { column, path, .. } in columns.iter().filter(has_route) {
        let fields = column.parts();
        for field in &fields {
            let is_set = !field.incident_recipes.is_empty()
                || field.options.keys().any(|key| key != "comment" && key != "description");
            let is_float = matches!(field.data_type, DataType::Float | DataType::Double);
            let problem = match field.route_field() {
                Some(_) if is_set || !is_float => {
                    "`route` fills it, so it must be a float or double that no option or incident sets"
                }
                // An expression here would draw the field that it names by itself, and not from the route.
                None if field.has_formula() => {
                    "`route` takes no `expr` among its fields; put it beside the struct"
                }
                _ => continue,
            };
            problems.push_at(&path_of(path, &field.name), problem);
        }
        if fields.iter().all(|field| field.route_field().is_none()) {
            let names = Route::FIELDS.join(", ");
            problems
                .push_at(path, format!("`route` fills {names}, and `fields` has none of them; leave it out"));
        }
    }
}
