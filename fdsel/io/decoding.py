"""Bytes as text."""

import codecs

from fdsel.io.options import option


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, with plain line feeds, and its encoding. A given encoding is obeyed or fails."""
    if encoding is None:
        from bs4.dammit import UnicodeDammit

        decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
        text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    else:
        try:
            text = data.decode(encoding)
        except UnicodeError as error:
            other = "cp1252" if codecs.lookup(encoding).name.startswith("utf") else "utf-8"
            raise ValueError(
                f"It is not {encoding} throughout. Name its encoding, as in "
                f"{option('encoding', other)}."
            ) from error
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").removesuffix("\x1a"), encoding  # DOS ends files with ^Z
