"""Batches to baskets: a module for each layout, and choosing among them."""
