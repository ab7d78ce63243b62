import re
import runpy
import shlex
import subprocess
import sys

from support import ROOT, read_rows


def test_the_tutorial_works_as_written(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    output = ""
    for line in "".join(blocks).splitlines():
        _, script, *arguments = shlex.split(line)
        command = [sys.executable, ROOT / script, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        output += done.stdout

    assert "Adapting helped." in output
    assert len(read_rows(tmp_path / "example" / "predictions.csv")) == 1000
    assert (tmp_path / "example" / "model" / "saved_model.pb").exists()


def test_the_page_of_flags_is_what_the_code_gives():
    script = runpy.run_path(str(ROOT / "docs/make_flags.py"))
    assert script["PAGE"].read_text() == script["page"](), "Run python docs/make_flags.py"
