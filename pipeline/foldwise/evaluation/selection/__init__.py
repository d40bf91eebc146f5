"""Rules that choose a winner from validation scores."""
