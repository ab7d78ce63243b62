"""`amean evaluate` from a checkout."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from amean_tf.cli.main import main

sys.exit(main(["evaluate", *sys.argv[1:]]))
