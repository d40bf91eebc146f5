kind: column
