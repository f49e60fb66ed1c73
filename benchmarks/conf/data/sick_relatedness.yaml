source: {type: table, path: "${oc.env:MMTRAIN_TEST_DATA}/sick/SICK_train.txt"}
split:
  validation: ${oc.env:MMTRAIN_TEST_DATA}/sick/SICK_trial.txt
  test: ${oc.env:MMTRAIN_TEST_DATA}/sick/SICK_test_annotated.txt
inputs:
  sentence_A: {type: text}
  sentence_B: {type: text}
targets:
  relatedness_score: {type: number}
