"""What differs between groups of baskets."""
