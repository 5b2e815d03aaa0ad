# One generator of UGATIT, full or light, from a test graph or a training graph.
family: ugatit
description: UGATIT, which translates images between two domains
sample: ugatit/sample
signs: ["generator_A/", "generator_B/CAM_logit"]

direction: a2b  # a2b | b2a
# A generator is named after the domain that it makes.
directions:
  a2b: {input: "test_domain_A:0|IteratorGetNext:0", output: "generator_B/Tanh"}
  b2a: {input: "test_domain_B:0|IteratorGetNext_1:0", output: "generator_A/Tanh"}

inputs:
  - tensor: "${model.directions.${model.direction}.input}"
    range: [-1, 1]
outputs:
  - "${model.directions.${model.direction}.output}"

task: image
processing_options:
  range: [-1, 1]  # black and white, in the input and in the output
