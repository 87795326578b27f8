"""A model of a graphics card, on which the real host code and kernel text can run."""
