kind: single
