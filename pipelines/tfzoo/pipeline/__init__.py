"""One job: a model and a target, run through the six stages into a result folder."""
