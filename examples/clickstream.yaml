# A web shop's events over REST, as a tracking service would post them.
#
# On the emulator:    zerobus-feeder --config examples/clickstream.yaml --local
# On your workspace:  zerobus-feeder --config examples/clickstream.yaml \
#                       --profile DEFAULT --create-sp --create-table --table-name my_catalog.demo.clickstream
preset: clickstream
eps: 500
transport: rest
