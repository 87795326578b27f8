"""Bytes or objects to batches: a module for each format."""
