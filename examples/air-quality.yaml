# Twenty sensors fill the air_quality table of the Zerobus SDK examples, once a second each.
#
# On the emulator:    zerobus-feeder --config examples/air-quality.yaml --local
# On your workspace:  zerobus-feeder --config examples/air-quality.yaml \
#                       --profile DEFAULT --create-sp --create-table --table-name my_catalog.demo.air_quality
preset: air-quality
eps: 20
