# Fails when ingest is slow or loses rows. Copy it to .github/workflows/, and set the variables and the secret
# that it names. FEEDER_REPOSITORY is the owner/name of the repository that releases zerobus-feeder.
name: Ingest gate

on:
  workflow_dispatch:
  schedule:
    - cron: "17 5 * * 1-5"

permissions:
  contents: read

# Two runs at once would measure each other.
concurrency: ingest-gate

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - name: Install zerobus-feeder
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ vars.FEEDER_REPOSITORY }}
        run: |
          gh release download v0.1.0 --pattern zerobus-feeder-x86_64-unknown-linux-musl.tar.gz
          tar -xzf zerobus-feeder-x86_64-unknown-linux-musl.tar.gz

      - name: Feed and check
        env:
          DATABRICKS_WORKSPACE_URL: ${{ vars.DATABRICKS_WORKSPACE_URL }}
          DATABRICKS_CLIENT_ID: ${{ vars.DATABRICKS_CLIENT_ID }}
          DATABRICKS_CLIENT_SECRET: ${{ secrets.DATABRICKS_CLIENT_SECRET }}
          ZEROBUS_SERVER_ENDPOINT: ${{ vars.ZEROBUS_SERVER_ENDPOINT }}
          ZEROBUS_TABLE_NAME: ${{ vars.ZEROBUS_TABLE_NAME }}
        run: >-
          ./zerobus-feeder --non-interactive --seed 1 --eps 5000 --duration 2m --warmup 15s
          --check 'p99<1s' --check 'eps>=99%'
          --report report.md --report report.html --report report.json --report junit.xml

      - name: Show the result
        if: ${{ !cancelled() && hashFiles('report.md') != '' }}
        run: cat report.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ingest-reports
          path: |
            report.*
            junit.xml
            zerobus_feeder.log
