"""What scikit-learn sees: the bases of the estimators, and the pipeline."""
