# The configs lie one folder deeper, so that `mmaerial::configs/NAME.py` resolves.
Import:
  - configs/configs/metafile.yml
