# One GraphDef with its weights as constants.
name: frozen_pb
