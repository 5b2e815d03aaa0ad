name: Nightly rebuild

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      models:
        description: "samples, or patterns such as ssd*,avod; * is every model"
        default: samples
      settings:
        description: "overrides in place of the usual ones, such as gate.accept=true"

concurrency: nightly

permissions:
  contents: read
  pages: read

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 330
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: make test-all

  rebuild:
    runs-on: ubuntu-latest
    timeout-minutes: 330
    env:
      # The published models outgrow a hosted runner's cache. Set the variable on your own runner.
      MODELS: ${{ inputs.models || vars.TFZOO_MODELS || 'samples' }}
      # Overrides, such as "gate.drift=true".
      SETTINGS: ${{ inputs.settings || vars.TFZOO_SETTINGS }}
    outputs:
      report: ${{ steps.page.outcome }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make setup
      # outputs/ holds the previous rebuild, which this one is compared with. Pull requests can read
      # this cache, so it leaves out what holds samples: pages of differences, and failures' evidence.
      - uses: actions/cache/restore@v4
        with:
          path: |
            ~/.cache/tfzoo/toolchains
            ~/.cache/tfzoo/v1/downloads
            ~/.cache/tfzoo/v1/frozen
            ~/.cache/tfzoo/v1/converted
            outputs
          key: zoo-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: zoo-
      - uses: actions/configure-pages@v5
        id: site
        continue-on-error: true # without Pages, the rebuild still tells what broke
      - run: set -f; scripts/nightly.sh "$MODELS" ${ZOO_URL:+"zoo.url=$ZOO_URL"} $SETTINGS
        env:
          ZOO_URL: ${{ steps.site.outputs.base_url }}
        timeout-minutes: 300
      # The restored folder may hold versions in which an earlier release stored samples and paths.
      - run: .venv/bin/tfzoo scrub outputs
        id: scrub
        if: ${{ !cancelled() }}
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: |
            ~/.cache/tfzoo/toolchains
            ~/.cache/tfzoo/v1/downloads
            ~/.cache/tfzoo/v1/frozen
            ~/.cache/tfzoo/v1/converted
            outputs
          key: zoo-${{ github.run_id }}-${{ github.run_attempt }}
      # The whole folder is the zoo: the report links to its files, and `tfzoo pull` reads them.
      - name: Make the report the front page
        if: ${{ !cancelled() }}
        run: cp outputs/report.html outputs/index.html
      - uses: actions/upload-pages-artifact@v3
        id: page
        if: ${{ !cancelled() && steps.scrub.outcome == 'success' }}
        with:
          path: outputs

  publish:
    needs: rebuild
    if: ${{ !cancelled() && needs.rebuild.outputs.report == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@v4
        id: deploy
