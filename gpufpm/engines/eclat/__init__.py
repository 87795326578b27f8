"""The depth-first search, run on the device."""
