"""One module a command. Nothing here imports TensorFlow before the flags are parsed."""
