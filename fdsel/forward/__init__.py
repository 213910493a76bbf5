"""Forward selection over covariates of mixed kinds."""
