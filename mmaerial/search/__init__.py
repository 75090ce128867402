"""A card, from files to finds."""
