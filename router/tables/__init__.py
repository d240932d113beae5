"""Questions computed over tables: schema → plan → selection → result."""
