# Constructed rows: the first 12 were solved to give a published exhibit's fold errors, the last 4 are made up.
source: worked_example
task: regression
