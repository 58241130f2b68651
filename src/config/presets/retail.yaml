# A shop with five stores: 30 days of orders, and then live ones.
# To feed a workspace, add `namespace: CATALOG.SCHEMA`.
defaults:                     # flags such as --eps and --backfill win over these
  seed: 7
  eps: 2                      # orders a second at the busiest hour
  backfill: 30d
  arrivals: poisson
  traffic: {peak: "15:00", low: 0.15, weekend: 0.6, noise: 0.1, time_zone: Europe/Berlin}

tables:
  customers:
    count: 200000
    columns:
      - {name: id, type: long, sequence: {start: 1}}
      - {name: name, type: string, format: name, of: customer}
      - {name: email, type: string, format: email, of: customer, unique: true}
      - {name: city, type: string, format: city, of: customer}
      - {name: country, type: string, format: country, of: customer}
      - {name: segment, type: string, choices: [consumer, business], weights: [85, 15]}

  products:
    count: 300
    columns:
      - {name: sku, type: string, prefix: SKU-, length: 4, sequence: {start: 1}}
      - {name: name, type: string, format: product}
      - {name: price, type: "decimal(10,2)", min: 1, max: 400, distribution: {kind: lognormal, median: 25, sigma: 0.8}}

  orders:
    columns:
      - {name: order_id, type: long, sequence: {start: 1}}
      - {name: order_time, type: timestamp}
      - {name: store, type: string, choices: [S1, S2, S3, S4, S5], weights: [30, 25, 20, 15, 10]}
      - {name: customer_id, references: customers.id, distribution: {kind: zipf, exponent: 0.4}}
      - {name: line_count, type: int, choices: [1, 2, 3], weights: [55, 30, 15]}
      - name: total
        type: decimal(12,2)
        expr: >-
          first.price * quantity_1
          + if(line_count > 1, second.price * quantity_2, 0)
          + if(line_count > 2, third.price * quantity_3, 0)
      - {name: payment, type: string, choices: [ok, failed], weights: [98, 2]}
      # The order picks what is on its lines, so that its total is their sum. These columns are not sent.
      - {name: sku_1, omit: true, references: products.sku, as: first, distribution: {kind: zipf, exponent: 0.8}}
      - {name: sku_2, omit: true, references: products.sku, as: second}
      - {name: sku_3, omit: true, references: products.sku, as: third}
      - {name: quantity_1, omit: true, type: int, min: 1, max: 5, distribution: {kind: zipf, exponent: 2}}
      - {name: quantity_2, omit: true, type: int, min: 1, max: 5, distribution: {kind: zipf, exponent: 2}}
      - {name: quantity_3, omit: true, type: int, min: 1, max: 5, distribution: {kind: zipf, exponent: 2}}

  order_lines:
    for_each: orders
    repeat: 3
    where: row_index < orders.line_count
    columns:
      - {name: order_id, expr: orders.order_id}
      - {name: line, expr: row_index + 1}
      - {name: order_time, type: timestamp}
      - {name: sku, expr: CASE line WHEN 1 THEN first.sku WHEN 2 THEN second.sku ELSE third.sku END}
      - {name: price, expr: CASE line WHEN 1 THEN first.price WHEN 2 THEN second.price ELSE third.price END}
      - name: quantity
        expr: CASE line WHEN 1 THEN orders.quantity_1 WHEN 2 THEN orders.quantity_2 ELSE orders.quantity_3 END
      - {name: amount, type: "decimal(12,2)", expr: price * quantity}

  shipments:
    for_each: orders
    where: orders.payment = 'ok'
    after: 2h..48h
    columns:
      - {name: order_id, expr: orders.order_id}
      - {name: ship_time, type: timestamp}
      - {name: carrier, type: string, choices: [post, express, freight], weights: [60, 30, 10]}
      - {name: tracking_code, type: string, pattern: "??#########", unique: true}
      - {name: country, expr: customers.country}

  deliveries:
    for_each: shipments
    after: 12h..72h
    columns:
      - {name: order_id, expr: orders.order_id}
      - {name: tracking_code, expr: shipments.tracking_code}
      - {name: delivery_time, type: timestamp}
      - {name: outcome, type: string, choices: [delivered, left_with_neighbour, returned], weights: [90, 7, 3]}

incidents:
  outage:                     # happened two days ago; press i to have it happen again
    at: -2d
    key: i
    for: 45m
    table: orders
    where: store = 'S3'
    set: {payment: {weights: [40, 60]}}
  flash_sale:
    key: s
    for: 5m
    table: orders
    rate: 3
