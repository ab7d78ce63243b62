import re
import shlex
import subprocess
import sys

from support import ROOT, read_rows


def test_the_tutorial_works_as_written(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    accuracies = []
    for line in "".join(blocks).splitlines():
        _, script, *arguments = shlex.split(line)
        command = [sys.executable, ROOT / script, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        accuracies += map(float, re.findall(r"Mean of domains +([\d.]+)%", done.stdout))

    adapted, source_only = accuracies
    assert adapted > source_only
    assert len(read_rows(tmp_path / "example" / "predictions.csv")) == 1000
    assert (tmp_path / "example" / "model" / "saved_model.pb").exists()
