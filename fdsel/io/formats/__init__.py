"""One reader for each format of an instrument or a program."""
