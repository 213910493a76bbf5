"""Writes the schema, and a model file of each kind with its outputs, for the current format.

Run it when the format changes. The files of a released version are never rewritten.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from samples import fitted_models, odd_rows, output

import fdsel
from fdsel.persistence import document

if __name__ == "__main__":
    folder = Path(__file__).parent / f"v{document.FORMAT_VERSION}"
    folder.mkdir()
    schema = Path(document.__file__).with_name("model.schema.json")
    schema.write_text(json.dumps(document.schema(), indent=1) + "\n")
    outputs, tables = {}, {}
    for name, (model, new) in fitted_models().items():
        fdsel.save(model, folder / f"{name}.json")
        outputs[name] = output(model, new).tolist()
        if hasattr(model, "predict_table"):
            tables[name] = model.predict_table(odd_rows(name)).to_dict("list")
    for kind, content in (("outputs", outputs), ("tables", tables)):
        (folder.parent / f"{folder.name}_{kind}.json").write_text(json.dumps(content) + "\n")
