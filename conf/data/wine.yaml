source: wine
task: classification
