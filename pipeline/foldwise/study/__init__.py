"""Size studies: how the best setting moves with training size."""
