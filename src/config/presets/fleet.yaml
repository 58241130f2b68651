# 200 delivery vans around Berlin: a day of positions, and then live ones.
# To feed a workspace, add `namespace: CATALOG.SCHEMA`.
defaults:                     # flags such as --eps and --backfill win over these
  seed: 7
  eps: 20                     # positions a second: one from each van every 10 seconds
  backfill: 1d

tables:
  vehicles:
    count: 200
    columns:
      - {name: id, type: int, sequence: {start: 1}}
      - {name: plate, type: string, pattern: "B-?? ####", unique: true}
      - {name: model, type: string, choices: [compact, panel, box], weights: [3, 5, 2]}
      - {name: driver, type: string, format: name, of: driver}
      - {name: phone, type: string, format: phone, of: driver}
      - {name: bought, type: date, min: 2019-01-01, max: 2025-12-31}

  positions:
    entities: 200             # as many as there are vehicles, so that `vehicle_id` joins
    columns:
      - {name: vehicle_id, type: int, sequence: {start: 1}, per_entity: true}
      - {name: event_time, type: timestamp}
      - {name: gps, type: struct, route: {center: [52.52, 13.40], radius_km: 15, speed_kmh: 20..70}}
      - {name: first_km, omit: true, type: int, min: 5000, max: 120000, per_entity: true}
      - {name: odometer_km, type: "decimal(9,1)", expr: first_km + gps.distance_km}
      - {name: energy_kwh, type: double, precision: 2, counter: {start: 1000..30000, per_second: 0.001..0.003}}
      - {name: motor_celsius, type: double, min: 55, max: 75, precision: 1, drift: {period_seconds: 1800, noise: 0.3}}
      - {name: state, expr: "CASE WHEN motor_celsius > 95 THEN 'fault' WHEN gps.speed_kmh = 0 THEN 'stopped' ELSE 'moving' END"}
      - {name: luck, omit: true, type: double}

  trips:                      # a van that stands still may get a job, most often around noon
    for_each: positions
    where: positions.gps.speed_kmh = 0 AND positions.luck < 0.012 - 0.01 * cos((hour(positions.event_time) + 1) / 3.82)
    columns:
      - {name: trip_id, type: string, format: uuid}
      - {name: vehicle_id, expr: positions.vehicle_id}
      - {name: start_time, type: timestamp}
      - {name: start_lat, expr: positions.gps.lat}
      - {name: start_lon, expr: positions.gps.lon}
      - {name: customer, type: string, format: company}
      - {name: parcels, type: int, min: 1, max: 40, distribution: {kind: exponential, mean: 6}}
      - {name: fee, type: "decimal(8,2)", expr: 9.50 + 1.20 * parcels}

incidents:
  overheating:                # happened three hours ago; press i to have it happen again
    at: -3h
    key: i
    for: 20m
    table: positions
    where: vehicle_id <= 10
    set: {motor_celsius: {min: 98, max: 115}}
