# Synthetic rows: the first 12 reproduce a published example's fold errors, the last 4 are made up.
source: worked_example
task: regression
