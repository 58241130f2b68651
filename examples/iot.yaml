# 500 machines report twice a second. Their sensors drift, and a few report faults.
#
# On the emulator:    zerobus-feeder --config examples/iot.yaml --local
# On your workspace:  zerobus-feeder --config examples/iot.yaml \
#                       --profile DEFAULT --create-sp --create-table --table-name my_catalog.demo.iot
preset: iot
eps: 1000
grpc_format: protobuf
