"""One module per rule: read files, call the layers below, write files."""
