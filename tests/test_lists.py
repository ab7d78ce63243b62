"""Image lists and CSV files as users save them."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amean_tf.data.lists import parse_entries, read_list
from amean_tf.errors import UserError

WORDS = st.text("abcXYZ019_-é猫", min_size=1, max_size=5)
SUFFIXES = st.sampled_from([".jpg", ".JPG", ".png", ".jpeg"])
LAYOUTS = st.fixed_dictionaries(
    {
        "end": st.sampled_from(["\n", "\r\n", "\r"]),
        "mark": st.sampled_from(["", "\ufeff"]),
        "title": st.sampled_from([[], ["Photos of 2024"], ["Batch 7, checked; final", ""]]),
        "gap": st.integers(0, 2),
    }
)
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def phrases(joints):
    return st.builds(str.join, st.sampled_from(joints), st.lists(WORDS, min_size=1, max_size=3))


def entries(path_joints, label_joints):
    paths = st.builds(str.__add__, phrases(path_joints), SUFFIXES)
    return st.lists(st.tuples(paths, phrases(label_joints)), min_size=1, max_size=5)


def parsed(folder, lines, layout, blank=""):
    spaced = [part for line in lines for part in (line, *[blank] * layout["gap"])]
    text = layout["mark"] + layout["end"].join([*layout["title"], *spaced])
    (folder / "list").write_bytes(text.encode())
    return [(entry.path, entry.label) for entry in parse_entries(folder / "list")]


@seeded
@given(entries("/ ", ["_", " a"]), st.sampled_from([" ", "  ", "\t", ",", ";"]), LAYOUTS)
def test_any_list_reads_as_the_clean_one(tmp_path_factory, rows, separator, layout):
    lines = [separator.join(row) for row in rows]
    assert parsed(tmp_path_factory.getbasetemp(), lines, layout) == rows


@seeded
@given(
    entries('/ ,;"', ' ,;"'),
    st.sampled_from(",;\t"),
    st.sampled_from([("path", "label"), ("PATH", "Label"), ("File Name", "Class")]),
    st.permutations(range(3)),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    LAYOUTS,
)
def test_any_csv_reads_as_the_clean_one(
    tmp_path_factory, rows, delimiter, header, order, quoting, layout
):
    text = io.StringIO()
    table = [(*header, "note"), *((*row, "seen") for row in rows)]
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerows([row[column] for column in order] for row in table)
    lines = text.getvalue().splitlines()
    assert parsed(tmp_path_factory.getbasetemp(), lines, layout, delimiter * 2) == rows


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "Real World").mkdir()
    for name in ("a.jpg", "b.jpg"):
        (tmp_path / "Real World" / name).touch()

    def write(text, name="list.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def test_repeats_are_kept_and_paths_start_from_the_root(listed, tmp_path):
    file = listed("Real World\\b.jpg 5\nReal World/a.jpg 1\nReal World/b.jpg 5\n", "lists/x.txt")
    images = read_list(file, root=str(tmp_path))
    assert [path.name for path in images.images] == ["b.jpg", "a.jpg", "b.jpg"]
    assert images.labels == ["5", "1", "5"]


@pytest.mark.parametrize("prefix", ["/home/someone/data/", "D:\\data\\"])
def test_paths_from_another_computer(prefix, listed, tmp_path):
    file = listed(f"{prefix}Real World/a.jpg 0\n")
    with pytest.raises(
        UserError, match=r"line 1: .*data/Real World/a.jpg does not.*replace_prefix"
    ):
        read_list(file)
    images = read_list(file, replace_prefix=f"{prefix}={tmp_path}")
    assert images.images == [tmp_path / "Real World" / "a.jpg"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Real World/a.jpg 0\nReal World/b.jpg\n", "Line 2 has none"),
        ("path,domain\nReal World/a.jpg,0\n", "name their column 'label'"),
        ("Real World/a.jgp 0\nReal World/b.jpg 1\n", "line 1 is not an image path"),
        ("Real World/a.jpg 1 0\n", "add a header"),
        ("Real World/a.jpg,cat,0.9\n", "add a header"),
        ("path,label\nReal World/a.jpg,cat,black\n", "line 2 has more cells"),
        ("path,label,label\nReal World/a.jpg,cat,dog\n", "two columns named 'label'"),
        ("path,label\n,cat\n", "line 2 has no path"),
        ("path,label\n", "names no images"),
        ("path,label\nReal World/a.jpg,café\n".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_an_unclear_list_gets_a_message(text, expected, listed):
    with pytest.raises(UserError, match=expected):
        read_list(listed(text)).require_labels()


def test_real_lists(shared_data):
    for file in (shared_data / "lists").iterdir():
        expected = [tuple(line.split()) for line in file.read_text().splitlines()]
        assert [(entry.path, entry.label) for entry in parse_entries(file)] == expected
    root = shared_data / "office31" / "amazon" / "images"
    assert len(read_list(shared_data / "lists" / "cgct_office31_amazon.txt", str(root))) == 12
