"""Mathematics on plain arrays: no pandas, scikit-learn or scikit-fda here."""
