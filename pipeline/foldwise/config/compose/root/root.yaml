# Hydra takes its first file from one folder. This one leads on to the user's config.yaml, or else the packaged one.
defaults:
  - config
