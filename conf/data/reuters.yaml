# data.path: NLTK's reuters.zip or its folder, or a table with the columns text and topics.
source: reuters
task: multilabel
