"""Reading tables and corpora, and giving their columns roles."""
