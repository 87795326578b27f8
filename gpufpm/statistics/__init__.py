"""Tests of significance and their corrections, for rules and comparisons alike."""
