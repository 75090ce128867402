"""Where on the ground a pixel lies."""
