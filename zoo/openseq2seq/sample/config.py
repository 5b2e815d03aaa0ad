"""The sample's audio features, in the form of an OpenSeq2Seq config."""

base_params = {
    "data_layer_params": {
        "num_audio_features": 64,
        "input_type": "logfbank",
        "backend": "librosa",
        "norm_per_feature": True,
        "dither": 1e-5,
        "vocab_file": "vocab.txt",
    },
}
