"""The search in the CPU shape: a worker on each core goes through subtrees depth-first."""
