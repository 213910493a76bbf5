"""Results on standard output; remarks and errors, without tracebacks, on standard error."""

import json
import math
import sys
import warnings

import click

from fdsel.cli.remedies import as_typed


def remark(text: object) -> None:
    """Tell the user something that is not the result."""
    click.echo(as_typed(str(text)), err=True)


def _finite(value: object) -> object:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def json_text(value: object) -> str:
    """Strict JSON, with null for what is not a finite number."""
    return json.dumps(_finite(value), indent=2, default=str)


def announce_compilation() -> None:
    """Say so, once, if the kernels are not in the cache yet."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                remark(
                    "Compiling numerical kernels. This takes a few seconds; later runs reuse them."
                )
            self.said = True

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Notice())


class FriendlyGroup(click.Group):
    """Bad input ends with its message and the exit code 1."""

    def invoke(self, ctx: click.Context) -> object:
        """Run the command."""
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "reconfigure"):
                # A pipe on Windows would get a code page, which lacks most letters.
                encoding = None if stream.isatty() else "utf-8"
                stream.reconfigure(encoding=encoding, errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: remark(f"Warning: {message}")
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
            raise click.ClickException(cause) from error
        except (ValueError, TypeError, ImportError) as error:
            raise click.ClickException(as_typed(str(error))) from error
        except MemoryError as error:
            cause = str(error).removesuffix(".") or "The data do not fit"
            remedy = "Free some memory, or split the data"
            raise click.ClickException(f"{cause}. {remedy}.") from error
        except KeyboardInterrupt:
            remark("Stopped.")
            ctx.exit(130)
