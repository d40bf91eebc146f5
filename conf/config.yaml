# A group left at null is chosen to suit the data. docs/reference.md lists every key and its default.
defaults:
  - _self_
  - data: null
  - holdout: null
  - cv: null
  - preprocess: null
  - model: null
  - experiment: null

seed: 0
selection: best
