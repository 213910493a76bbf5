"""Writes a model file of each kind, with its outputs, for the current format version.

Run it once when a format version is introduced. Released files are never rewritten.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from samples import fitted_models, output

import fdsel
from fdsel.persistence.model_file import FORMAT_VERSION

if __name__ == "__main__":
    folder = Path(__file__).parent / f"v{FORMAT_VERSION}"
    folder.mkdir()
    outputs = {}
    for name, (model, new) in fitted_models().items():
        fdsel.save(model, folder / f"{name}.json")
        outputs[name] = output(model, new).tolist()
    (folder.parent / f"{folder.name}_outputs.json").write_text(json.dumps(outputs) + "\n")
