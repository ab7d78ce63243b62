"""Trains on a large folder of JPEG files, and prints the time and the peak memory.

    python benchmarks/many_photos.py DATA/office31 SCRATCH [COUNT] [FLAGS OF A RUN]

The target is random crops of dslr and webcam, 100,000 by default. The source is amazon.
"""

import random
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from PIL import Image
from processes import finish, start

CROP = 192


def write_crops(folder: Path, each: int, number: int, photo: Path) -> None:
    dice = random.Random(number)
    (place := folder / str(number)).mkdir(parents=True, exist_ok=True)
    with Image.open(photo) as image:
        for crop in range(each):
            left, top = (dice.randint(0, max(side - CROP, 0)) for side in image.size)
            image.crop((left, top, left + CROP, top + CROP)).save(place / f"{crop}.jpg")


def main() -> None:
    office, scratch = map(Path, sys.argv[1:3])
    count, *flags = sys.argv[3:] or ["100000"]
    photos = sorted(path for name in ("dslr", "webcam") for path in (office / name).rglob("*.jpg"))
    each, target = -(-int(count) // len(photos)), scratch / f"target-{count}"
    if not target.exists():
        with ProcessPoolExecutor() as pool:
            list(pool.map(partial(write_crops, target, each), range(len(photos)), photos))
    given = [f"--source_data={office / 'amazon'}", f"--target_data={target}", "--backbone=1"]
    started = time.monotonic()
    finish(start([*given, *flags], scratch / f"run-{time.time_ns()}"))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"{each * len(photos):,} photos: {time.monotonic() - started:.0f} s, peak {peak:.2f} GiB")


if __name__ == "__main__":
    main()
