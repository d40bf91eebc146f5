source: digits
task: classification
