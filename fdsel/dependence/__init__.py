"""Distance correlation and its test of independence."""
