defaults: [openseq2seq, _self_]

description: Wave2Letter+, trained on LibriSpeech
source:
  url: "https://drive.google.com/file/d/10EYe040qVW6cfygSZz6HwGQDylahQNSa/view"
  licence: Apache-2.0
processing_options:
  features: filterbank
