"""HTML reports and their plots. The only package that imports matplotlib."""
