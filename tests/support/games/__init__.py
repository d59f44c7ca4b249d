"""Small environments whose right answers are known by construction."""
