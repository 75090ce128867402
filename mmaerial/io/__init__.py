"""Pictures, rasters, configs and weights on disk, atomic files and saved work."""
