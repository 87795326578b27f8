"""Files, frames and baskets in memory, read as `Transactions`."""
