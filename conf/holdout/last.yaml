kind: last
