"""The search in the GPU shape: the whole device goes through many nodes at once."""
