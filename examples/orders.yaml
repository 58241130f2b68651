# Nested orders with decimals, a map and a variant.
#
# On the emulator:    zerobus-feeder --config examples/orders.yaml --local
# On your workspace:  zerobus-feeder --config examples/orders.yaml \
#                       --profile DEFAULT --create-sp --create-table --table-name my_catalog.demo.orders
preset: orders
eps: 100
