kind: time
