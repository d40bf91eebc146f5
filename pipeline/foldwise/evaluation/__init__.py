"""From cells to the tables, figures and sentences of a result."""
