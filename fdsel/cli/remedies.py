"""Messages name a remedy for Python and for the command line. Here only the latter is of use."""

import re

_QUOTED = r"""'[^']*'|"[^"]*\""""
_KEYWORD = re.compile(
    rf"\b\w+(?:=(?:{_QUOTED}|\([^)]*\)|[\w.]*))? \(((?:fit )?--(?:{_QUOTED}|[^)])*)\)"
)
# As in fdsel.curves.read, whose import would slow --help.
_RESAMPLE = "fdsel.make_pipeline(fdsel.Resample(), model)"
_NAMED_FILE = re.compile(r"\{.*?: FILE\} \((.*?=FILE)\)")


def as_typed(message: str) -> str:
    """With --header 2 for "header=2 (--header 2)"."""

    def flag(match: re.Match[str]) -> str:
        keyword, typed = match[0].partition(" ")[0], match[1]
        return typed if "=" in keyword or typed == f"--{keyword}" else match[0]

    message = message.replace(_RESAMPLE, "a model that has learned how: fit it with --fill")
    return _NAMED_FILE.sub(r"\1", _KEYWORD.sub(flag, message))
