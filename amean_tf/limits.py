"""The largest input that is taken. Each limit is checked before the work that it guards."""

MAX_PIXELS = 120_000_000
MAX_CLASSES = 10_000
MAX_LIST_LINES = 10_000_000
MAX_LIST_BYTES = 2 * 2**30
MAX_ARRAY_BYTES = 16 * 2**30
MAX_IMAGE_SIZE = 2048
