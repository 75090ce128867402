"""Run trained detectors on pictures of any size."""
