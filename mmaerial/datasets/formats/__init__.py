"""Parsers of label files. Each gives `Shape`s, from which a data set makes its own kind of box."""
