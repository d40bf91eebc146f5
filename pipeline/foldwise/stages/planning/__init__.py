"""From requests to plans. Reads the data, so that bad input is refused before any job."""
