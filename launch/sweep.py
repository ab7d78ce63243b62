"""`amean sweep` from a checkout."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from amean_tf.cli.main import main

sys.exit(main(["sweep", *sys.argv[1:]]))
