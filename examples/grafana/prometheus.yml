# Scrapes a feeder that was started on this machine with `--metrics-listen 9464`:
#   prometheus --config.file=prometheus.yml --web.listen-address=127.0.0.1:9090
scrape_configs:
  - job_name: zerobus-feeder
    scrape_interval: 1s
    static_configs:
      - targets: ["127.0.0.1:9464"]
