"""Networks and their compiled trainer. `config` and `trained_network` can be imported without TensorFlow."""
