"""The files of one study, and what their curves are called."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fdsel.curves.labels import list_some
from fdsel.io.reading import SPECTRUM

File = str | os.PathLike[str]
Files = File | Iterable[File | tuple[str | None, File]] | Mapping[str, File]
_WORD = re.compile(r"[^\W_]+")


class Source(NamedTuple):
    """A file or folder, with the name that the caller gave its curve."""

    name: str | None
    path: Path


def sources_of(files: Files) -> list[Source]:
    """In the order given."""
    if isinstance(files, str | os.PathLike):
        return [Source(None, Path(files))]
    given = files.items() if isinstance(files, Mapping) else files
    pairs = [x if isinstance(x, tuple) else (None, x) for x in given]
    if not pairs:
        raise ValueError("The list of files is empty. Give at least one.")
    return [Source(name, Path(path)) for name, path in pairs]


def paths_of(files: Files | None) -> list[Path]:
    """Without their names."""
    return [source.path for source in sources_of(files)] if files else []


def title_of(files: Files) -> Path:
    """What messages call them all."""
    first, *others = paths_of(files)
    if not others:
        return first
    return Path(f"{first.name} + {others[0].name if len(others) == 1 else f'{len(others)} more'}")


def stem_of(path: Path) -> str:
    """Without .csv or .csv.gz."""
    return path.resolve().name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem


@dataclass(frozen=True)
class Origin:
    """Where a curve lay: the stem of its file or its sheet, and its `own` name in there."""

    place: str
    curve_name: str
    alone: bool  # no other curve lay there
    given: str | None = None


class MissingCurve(ValueError):
    """A curve that was asked for is none of those `found`."""

    def __init__(self, name: str, origins: Sequence[Origin], names: Sequence[str]) -> None:
        shown = [x.place for x in origins] if list(names) == [SPECTRUM] else names
        super().__init__(
            f"There is no curve {name!r}, only {list_some(shown, 12)}. Give its file too; or, if "
            f"that is called otherwise, name it as in {{{name!r}: FILE}} ({name}=FILE)."
        )
        self.available = origins


def _distinctive(places: Sequence[str]) -> dict[str, str]:
    """Without the words that all start or end with: "temp" for train_temp beside train_wind."""
    words = {place: _WORD.findall(place) for place in places}
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while len(words) > 1 and all(
            any(map(str.isalpha, "".join(each[rest]))) and each[end] == words[places[0]][end]
            for each in words.values()
        ):
            words = {place: each[rest] for place, each in words.items()}
    return {place: "_".join(each) or place for place, each in words.items()}


def curve_names(origins: Sequence[Origin]) -> list[str]:
    """A curve goes by its own name among others, and else by its sheet or file."""
    if len(origins) == 1 and origins[0].given is None:
        return [SPECTRUM]
    short = _distinctive([origin.place for origin in origins])
    names = [(x.given or short[x.place]) if x.alone else x.curve_name for x in origins]
    names = [
        f"{x.given or short[x.place]}_{name}" if names.count(name) > 1 and not x.alone else name
        for name, x in zip(names, origins, strict=True)
    ]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(
            f"Two curves would be called {twice[0]!r}. Give each file once, and name its curve as "
            "in {'temp': FILE} (temp=FILE)."
        )
    return names


def _spaced(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold()))} "


def answers_to(origin: Origin, name: str) -> bool:
    """Whether `name` is the curve's own, or is among the words of its file or sheet."""
    if origin.alone and origin.given is not None:
        return name == origin.given
    return name == origin.curve_name != SPECTRUM or (
        _spaced(name) in _spaced(origin.place)
        if origin.alone
        else _spaced(name).endswith(_spaced(origin.curve_name))
        and _spaced(name) in _spaced(f"{origin.place} {origin.curve_name}")
    )


def chosen_curves(origins: Sequence[Origin], asked: Sequence[str]) -> dict[str, int]:
    """The position of each curve by name: of those `asked` for, or of all."""
    names = curve_names(origins)
    chosen = {name: k for k, name in enumerate(names) if not asked or name in asked}
    for name in sorted((x for x in asked if x not in chosen), key=len, reverse=True):
        fits = [
            k for k, x in enumerate(origins) if k not in chosen.values() and answers_to(x, name)
        ]
        if not fits:
            raise MissingCurve(name, origins, names)
        if len(fits) > 1:
            raise ValueError(
                f"Each of {list_some([names[k] for k in fits])} could be the curve {name!r}. Name "
                f"its file as in {{{name!r}: FILE}} ({name}=FILE)."
            )
        chosen[name] = fits[0]
    return {name: chosen[name] for name in asked or names}
