defaults: [openseq2seq, _self_]

description: Jasper DR 10x5, trained on LibriSpeech
source:
  url: "https://drive.google.com/file/d/12CQvNrTvf0cjTsKjbaWWvdaZb7RxWI6X/view"
  licence: Apache-2.0
processing_options:
  features: mel
