"""Writes the schema, and pins each of `models.py` that has no file in the current format yet.

A file that exists, and what it gave, are never rewritten.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from model_files.models import fitted_models, new_rows, odd_rows
from samples import output

import fdsel
from fdsel.persistence import document

if __name__ == "__main__":
    folder = Path(__file__).parent / f"v{document.FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    schema = Path(document.__file__).with_name("model.schema.json")
    schema.write_text(json.dumps(document.schema(), indent=1) + "\n")
    outputs, tables = {}, {}
    for name, model in fitted_models().items():
        if not (path := folder / f"{name}.json").exists():
            fdsel.save(model, path)
            outputs[name] = output(model, new_rows(name)).tolist()
            if hasattr(model, "predict_table"):
                tables[name] = model.predict_table(odd_rows(name)).to_dict("list")
    for kind, added in (("outputs", outputs), ("tables", tables)):
        path = folder.with_name(f"{folder.name}_{kind}.json")
        pinned = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(pinned | added) + "\n")
