"""CONTRIBUTING.md's example, applied to a copy of the library."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import theramark

CONTRIBUTING = Path(__file__).parents[4] / "CONTRIBUTING.md"
USE = """
import json
import theramark

panel = theramark.simulated_panel()
options = {"drugs": "Simdrug-A1", "layers": "protein", "progress": False}
predicted = theramark.predict(panel, model="top-five", permutations=9, repeats=1, **options)
compared = theramark.compare(panel, models=["tissue", "top-five"], **options)
found = {
    "library": theramark.__file__,
    "scores": predicted["scores"][["model", "spearman"]].to_numpy().tolist(),
    "methods": predicted.methods,
    "compared": sorted(compared["summary"]["model"]),
    "verdict": compared.verdict,
}
print(json.dumps(found))
"""


def test_a_model_takes_one_file_and_one_line_in_the_list(tmp_path):
    section = CONTRIBUTING.read_text().split("\n## Add a model\n")[1].split("\n## ")[0]
    module, line = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    library = shutil.copytree(Path(theramark.__file__).parent, tmp_path / "theramark")
    models = library / "methods" / "models"
    (models / "top_five.py").write_text(module)
    start = "MODELS: Mapping[str, Model] = {\n"
    before, after = (models / "catalogue.py").read_text().split(start)
    imported = "from theramark.methods.models.top_five import TOP_FIVE\n"
    (models / "catalogue.py").write_text(before + imported + start + line + after)

    command = [sys.executable, "-c", USE]
    found = json.loads(subprocess.check_output(command, cwd=tmp_path, text=True))

    assert Path(found["library"]).parent.samefile(library)
    [(model, spearman)] = found["scores"]
    assert model == "top-five"
    assert spearman > 0.3
    assert "by the top five features" in found["methods"]
    assert found["compared"] == ["tissue", "top-five"]
    assert "top five features" in found["verdict"]
