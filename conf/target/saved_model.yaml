# A SavedModel with a serving_default signature.
name: saved_model
