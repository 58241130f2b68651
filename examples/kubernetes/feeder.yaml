# The settings that all shards share. Put your own workspace and table here.
workspace_url: https://dbc-xxxxxxxx-xxxx.cloud.databricks.com
workspace_id: 1234567890123456
region: us-west-2
table_name: my_catalog.demo.iot
preset: iot
transport: arrow
seed: 1
# Over all shards.
eps: 400k
duration: 10m
warmup: 30s
