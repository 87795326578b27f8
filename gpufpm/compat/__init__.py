"""The functions of `mlxtend.frequent_patterns` (0.25), run on gpufpm."""

from gpufpm.compat.itemsets import apriori, fpgrowth, fpmax, hmine
from gpufpm.compat.rules import association_rules

__all__ = ["apriori", "association_rules", "fpgrowth", "fpmax", "hmine"]
