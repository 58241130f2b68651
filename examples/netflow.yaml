# Flow records over Arrow Flight: a ramp, a busy minute, and a tail.
#
# On the emulator:    zerobus-feeder --config examples/netflow.yaml --local
# On your workspace:  zerobus-feeder --config examples/netflow.yaml \
#                       --profile DEFAULT --create-sp --create-table --table-name my_catalog.demo.netflow
preset: netflow
transport: arrow
compression: zstd
stages:
  - {duration: 20s, from: 1000, to: 20000}
  - {duration: 1m, eps: 20000}
  - {duration: 10s, from: 20000, to: 0}
