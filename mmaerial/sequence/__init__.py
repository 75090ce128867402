"""Cross-check detections between overlapping photos."""
