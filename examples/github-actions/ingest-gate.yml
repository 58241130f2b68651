# Fails when ingest is slow, loses rows, or is slower than on the last good night. Copy it to
# .github/workflows/ingest-gate.yml, and set the variables that it names. FEEDER_REPOSITORY is the owner/name of the
# repository that releases zerobus-feeder.
#
# It stores no secret. An account admin gives the service principal a federation policy with
#   issuer    https://token.actions.githubusercontent.com
#   subject   repo:OWNER/NAME:environment:ingest-gate
#   audience  the value of DATABRICKS_TOKEN_AUDIENCE, which is usually the Databricks account's id
name: Ingest gate

on:
  workflow_dispatch:
  schedule:
    - cron: "17 5 * * 1-5"

permissions:
  contents: read
  # Lets the job prove to Databricks which repository it runs in.
  id-token: write

# Two runs at once would measure each other.
concurrency: ingest-gate

jobs:
  gate:
    runs-on: ubuntu-24.04
    environment: ingest-gate
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          sparse-checkout: .github
          persist-credentials: false

      - name: Install zerobus-feeder
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ vars.FEEDER_REPOSITORY }}
        run: |
          gh release download --pattern zerobus-feeder-x86_64-unknown-linux-musl.tar.gz
          tar -xzf zerobus-feeder-x86_64-unknown-linux-musl.tar.gz

      # Restores the latest baseline, and keeps the new one if the job passes. A change to this file starts anew,
      # since a baseline with other settings would be refused. GitHub drops a cache that is unused for a week.
      - uses: actions/cache@v4
        with:
          path: baseline.json
          key: ingest-${{ hashFiles('.github/workflows/ingest-gate.yml') }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ingest-${{ hashFiles('.github/workflows/ingest-gate.yml') }}-

      - name: Feed and check
        env:
          DATABRICKS_AUTH_TYPE: github-oidc
          DATABRICKS_HOST: ${{ vars.DATABRICKS_HOST }}
          DATABRICKS_CLIENT_ID: ${{ vars.DATABRICKS_CLIENT_ID }}
          DATABRICKS_TOKEN_AUDIENCE: ${{ vars.DATABRICKS_TOKEN_AUDIENCE }}
          ZEROBUS_SERVER_ENDPOINT: ${{ vars.ZEROBUS_SERVER_ENDPOINT }}
          ZEROBUS_TABLE_NAME: ${{ vars.ZEROBUS_TABLE_NAME }}
        run: >-
          ./zerobus-feeder --non-interactive --seed 1 --eps 5000 --duration 2m --warmup 15s
          --check 'p99<1s' --check 'p95<+25%' --check 'eps>=99%' --fail-fast
          --baseline baseline.json --save-baseline baseline.json --allow-missing-baseline
          --report reports/run.md --report reports/run.html --report reports/run.json --report reports/junit.xml

      - name: Show the result
        if: ${{ !cancelled() && hashFiles('reports/run.md') != '' }}
        run: cat reports/run.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ingest-reports
          path: |
            reports
            zerobus_feeder.log
