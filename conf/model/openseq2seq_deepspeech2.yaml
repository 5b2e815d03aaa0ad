defaults: [openseq2seq, _self_]

description: DeepSpeech2, trained on LibriSpeech
source:
  url: "https://drive.google.com/file/d/1EDvL9wMCO2vVE-ynBvpwkFTultbzLNQX/view"
  licence: Apache-2.0
processing_options:
  features: spectrogram
