"""The steps of `scripts/fit_myriad_time.py`."""
