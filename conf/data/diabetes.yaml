source: diabetes
task: regression
