"""What looks wrong in the data or in the outcome."""
