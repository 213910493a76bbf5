"""Files of spectra, as instruments and people save them."""
