"""An open database: its tables, its transactions, its faults and its log."""
