"""Pages and figures of finished results: the only home of matplotlib."""
