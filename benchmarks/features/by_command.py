"""The command line. A run starts Python, reads the files, and writes every table and the report."""

import subprocess
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.features import jobs
from benchmarks.features.interface import Interface
from benchmarks.features.screens import HIGHER_IS
from benchmarks.start import THERAMARK
from theramark_cli.run import run as run_commands


class Command(Interface):
    def run(self, kind):
        files = self._plate_options() if kind == "curves" else self._file_options("own")
        match jobs.second_input_of(kind):
            case "stored_model":
                model = self._run("predict", *files, "--save-models") / "model-all.zip"
                files = [f"--stored-model={model}", *self._file_options("other")]
            case str(name):
                files += self._file_options("other", f"{name}-")
        with self.timed():
            self._run(kind, *files)

    def figure(self):
        with self.timed():
            self._run(jobs.SHARED_KIND, *self._file_options("own"), "--figures=pdf")

    def _file_options(self, panel, prefix=""):
        options = [
            f"--{prefix}layer={path.stem}={path}" if role == "layer" else f"--{prefix}{role}={path}"
            for role, path in self.screen.tables(panel)
        ]
        return [*options, f"--{prefix}higher-is={HIGHER_IS}"]

    def _plate_options(self):
        maps = (f"--plate-map={path}" for path in self.screen.plate_maps)
        return [f"--response={self.screen.plates[0].parent}", *maps]

    def _run(self, kind, *options):
        name, out = kind.replace("_", "-"), Path(mkdtemp(dir=self.screen.folder))
        flags = {each.name: each.opts[0] for each in run_commands.get_command(None, name).params}
        parameters = [
            f"{flags[parameter]}={value}"
            for parameter, values in jobs.parameters_of(kind).items()
            for value in (values if isinstance(values, list) else [values])
        ]
        command = [*THERAMARK, "run", name, *options, *parameters, f"--out={out}"]
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        assert ended.returncode == 0, ended.stderr
        return out
