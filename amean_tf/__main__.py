"""`python -m amean_tf` is the `amean` command."""

import sys

from amean_tf.cli.main import main

sys.exit(main())
