"""`python -m fdsel`."""

from fdsel.cli import run

if __name__ == "__main__":
    run()
