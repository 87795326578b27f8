"""`mlxtend.frequent_patterns` (0.25) run on gpufpm, and mlxtend's `TransactionEncoder`."""

from gpufpm.compat.encoder import TransactionEncoder
from gpufpm.compat.itemsets import apriori, fpgrowth, fpmax, hmine
from gpufpm.compat.rules import association_rules

__all__ = ["TransactionEncoder", "apriori", "association_rules", "fpgrowth", "fpmax", "hmine"]
