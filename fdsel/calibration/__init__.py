"""Calibration from raw spectra: the estimators that tune themselves."""
