name: Tests

on: [push, pull_request]

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: .ci/run

  # The suite needs Linux, for the Myriad compiler and for its signals. Elsewhere, tfzoo is
  # installed and used as the manual says; each conversion verifies its own result.
  elsewhere:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install --constraint requirements.txt ".[onnx,tflite]" pytest
      - run: tfzoo rebuild ssd ugatit target=frozen_pb,saved_model,ir,onnx,tflite timeout=600
      - run: tfzoo model=avod target=ir_myriad timeout=900
      - run: tfzoo pull outputs ssd/onnx --out "pulled [1]" && tfzoo parity "pulled [1]"
      - run: pytest tests/graph tests/sources/tensorflow2/test_keras_3.py
