# data.path: the folder of the LYRL2004 token files and topic judgements.
source: rcv1
task: multilabel
