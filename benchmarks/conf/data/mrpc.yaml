source: {type: table, path: "${oc.env:MMTRAIN_TEST_DATA}/mrpc/msr_paraphrase_train.txt"}
split:
  test: ${oc.env:MMTRAIN_TEST_DATA}/mrpc/msr_paraphrase_test.txt
inputs:
  first: {type: text, column: "#1 String"}
  second: {type: text, column: "#2 String"}
targets:
  Quality: {type: category}
