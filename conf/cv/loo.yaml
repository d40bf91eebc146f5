kind: loo
