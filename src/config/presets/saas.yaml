# A web application: two weeks of visits, clicks and a sales funnel, and then live ones.
# To feed a workspace, add `namespace: CATALOG.SCHEMA`.
defaults:                     # flags such as --eps and --backfill win over these
  seed: 7
  eps: 1                      # visits a second at the busiest hour
  backfill: 14d
  arrivals: poisson
  traffic: {peak: "11:00", low: 0.1, weekend: 0.3, noise: 0.15, time_zone: America/New_York}

tables:
  accounts:
    count: 5000
    columns:
      - {name: id, type: long, sequence: {start: 1}}
      - {name: company, type: string, format: company}
      - {name: plan, type: string, choices: [free, team, enterprise], weights: [70, 25, 5]}
      - {name: region, type: string, choices: [us, eu, asia], weights: [55, 30, 15]}
      - {name: created, type: date, min: 2021-01-01, max: 2025-12-31}

  users:
    count: 60000
    columns:
      - {name: id, type: long, sequence: {start: 1}}
      - {name: account_id, references: accounts.id, distribution: {kind: zipf, exponent: 0.6}}
      - {name: name, type: string, format: name, of: user}
      - {name: email, type: string, format: email, of: user, unique: true}
      - {name: role, type: string, choices: [member, admin], weights: [9, 1]}
      - {name: region, expr: accounts.region}
      - {name: plan, omit: true, expr: accounts.plan}

  visits:
    columns:
      - {name: visit_id, type: long, sequence: {start: 1}}
      - {name: start_time, type: timestamp}
      - {name: user_id, references: users.id, distribution: {kind: zipf, exponent: 0.3}}
      - {name: account_id, expr: users.account_id}
      - {name: region, expr: users.region}
      - {name: device, type: string, choices: [desktop, phone, tablet], weights: [70, 25, 5]}
      - {name: saw_pricing, type: boolean, true_probability: 0.02}

  clicks:
    for_each: visits
    repeat: 1..10
    after: 1s..20m
    columns:
      - {name: click_id, type: long, sequence: {start: 1}}
      - {name: visit_id, expr: visits.visit_id}
      - {name: step, expr: row_index + 1}
      - {name: click_time, type: timestamp}
      - {name: region, expr: visits.region}
      - {name: any_page, omit: true, type: string, choices: [/projects, /search, /reports, /inbox, /settings], distribution: {kind: zipf}}
      - {name: page, expr: "CASE WHEN step > 1 THEN any_page WHEN visits.saw_pricing THEN '/pricing' ELSE '/home' END"}
      - {name: status, type: int, choices: [200, 404, 500], weights: [990, 8, 2]}
      - {name: latency_ms, type: int, min: 5, max: 30000, distribution: {kind: lognormal, median: 120, sigma: 0.5}}

  trials:                     # the funnel: a visit to the pricing page, a trial, a subscription
    for_each: visits
    where: visits.saw_pricing AND users.plan = 'free' AND is_convinced
    after: 2m..30m
    columns:
      - {name: trial_id, type: long, sequence: {start: 1}}
      - {name: visit_id, expr: visits.visit_id}
      - {name: account_id, expr: visits.account_id}
      - {name: start_time, type: timestamp}
      - {name: is_convinced, omit: true, type: boolean, true_probability: 0.15}

  subscriptions:
    for_each: trials
    where: is_convinced
    after: 1d..7d
    columns:
      - {name: trial_id, expr: trials.trial_id}
      - {name: account_id, expr: trials.account_id}
      - {name: start_time, type: timestamp}
      - {name: seats, type: int, min: 2, max: 200, distribution: {kind: lognormal, median: 8, sigma: 0.9}}
      - {name: monthly_fee, type: "decimal(10,2)", expr: seats * 12.50}
      - {name: is_convinced, omit: true, type: boolean, true_probability: 0.3}

incidents:
  outage:                     # happened two days ago; press i to have it happen again
    at: -2d
    key: i
    for: 40m
    table: clicks
    where: region = 'eu'
    set:
      status: {choices: [200, 503], weights: [30, 70]}
      latency_ms: {distribution: {kind: lognormal, median: 4000, sigma: 0.6}}
  launch:
    key: l
    for: 10m
    table: visits
    rate: 5
