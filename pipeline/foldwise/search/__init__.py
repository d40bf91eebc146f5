"""Building, fitting and scoring candidates."""
