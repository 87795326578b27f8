"""Every option is declared here, once. Its check, its flag and its help come from that."""
