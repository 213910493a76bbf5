"""Each job as a function: files in, files out."""
