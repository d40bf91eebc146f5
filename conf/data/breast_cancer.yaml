source: breast_cancer
task: classification
