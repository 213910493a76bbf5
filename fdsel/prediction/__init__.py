"""The recipe that every fit ends in, and all that is predicted from it."""
