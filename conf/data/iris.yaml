source: iris
task: classification
