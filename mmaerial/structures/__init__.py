"""The box convention, tiles and detection records. Nothing here needs torch."""
