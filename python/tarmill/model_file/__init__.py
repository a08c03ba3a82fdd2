"""Turns a PyTorch model into a file that `tarmill train model.name=FILE` trains."""
