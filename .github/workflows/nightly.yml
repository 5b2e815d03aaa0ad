name: Nightly rebuild

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      models:
        description: "samples, or patterns such as ssd*,avod; * is every model"
        default: samples

concurrency: nightly

permissions:
  contents: read

jobs:
  rebuild:
    runs-on: ubuntu-latest
    timeout-minutes: 330
    env:
      # The published models outgrow a hosted runner's cache. Set the variable on your own runner.
      MODELS: ${{ inputs.models || vars.TFZOO_MODELS || 'samples' }}
    outputs:
      report: ${{ steps.page.outcome }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make setup
      # outputs/ holds the previous rebuild, which this one is compared with.
      - uses: actions/cache/restore@v4
        with:
          path: |
            ~/.cache/tfzoo
            outputs
          key: zoo-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: zoo-
      - run: scripts/nightly.sh "$MODELS"
        timeout-minutes: 300
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: |
            ~/.cache/tfzoo
            outputs
          key: zoo-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Gather the report and the manifests
        if: ${{ !cancelled() }}
        run: |
          rsync -am --include='*/' --include=manifest.json --include=failed.json \
            --include=/index.json --include=/junit.xml --exclude='*' outputs/ site/
          cp outputs/report.html site/index.html
      - uses: actions/upload-pages-artifact@v3
        id: page
        if: ${{ !cancelled() }}
        with:
          path: site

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
