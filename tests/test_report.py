"""Opens the reports in headless Chromium."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from support import read_rows, small_inputs, striped, write_folder

import amean_tf

PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def opened():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def open_page(path):
            page, requests, complaints = browser.new_page(viewport=PHONE, offline=True), [], []
            page.on("request", lambda request: requests.append(request.url))
            page.on("console", lambda message: complaints.append(message.text))
            page.goto(path.as_uri())
            assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
            assert not complaints and not page.locator("script").count()
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            return page

        yield open_page


def test_a_scored_run_shows_every_section_with_its_figures_as_text(opened, finished_run):
    page, scores = opened(finished_run.folder.report), finished_run.scores
    assert page.inner_text("h1").startswith("Adapting")
    assert f"{scores['accuracy_ew']:.1f}%" in page.inner_text(".verdict")
    assert page.locator("h2").all_inner_texts() == [
        "What is in the target", "Features before and after", "Scores",
        "Which classes are confused", "The least certain images", "Training", "Repeat or ship it",
    ]  # fmt: skip
    fog = page.locator("#scores tr", has_text="fog").locator("td").all_inner_texts()
    assert fog[:2] == [
        f"{s['accuracy_by_domain']['fog']:.1f}%" for s in (scores, scores["source_only"])
    ]
    assert page.locator(".gallery").count() == 4 and page.locator(".matrix tbody tr").count() == 10
    assert f"{scores['clusters'][0]['size']:,} images" in page.inner_text("h3")
    assert f"--flagfile={finished_run.folder.flags}" in page.inner_text("main")


def test_without_labels_it_says_so_and_names_stay_text(opened, amean, tmp_path):
    names = ("<script>alert(1)<", "=SUM(A1)", "a_name_without_any_place_to_break_" * 3)
    inputs = small_inputs()
    source = write_folder(tmp_path / "studio", inputs.source, names)
    target = write_folder(tmp_path / '"><img src=x>', inputs.targets[0], ("", "", ""))
    settings = {"steps": 20, "image_size": 16, "batch_size": 16, "run_dir": tmp_path / "run"}
    folder = amean_tf.adapt(source, target, **settings).folder
    page = opened(folder.report)
    assert "not known" in page.inner_text("h1") and "to_label.csv" in page.inner_text("main")
    assert page.locator(".mix span:first-child").all_inner_texts() == sorted(names)

    lines = folder.to_label.read_text().splitlines()
    lines[1:3] = lines[1].replace(",,", ",=SUM(A1),"), lines[2].replace(",,", ",'=SUM(A1),")
    folder.to_label.write_text(labelled := "\n".join(lines))
    amean_tf.adapt(source, target, **settings)
    assert folder.to_label.read_text() == labelled
    assert (
        "from 2 labelled"
        in amean("evaluate", f"--run_dir={folder.path}", f"--eval_data={folder.to_label}")[1]
    )


def test_discover_needs_the_target_alone(opened, amean, tmp_path):
    for name, brightness in (("dark", 0), ("bright", 120)):
        one_class = striped(name, 270, brightness, 1).take(np.arange(0, 270, 3))
        write_folder(tmp_path / "pile", one_class, [name])
    status, output, _ = amean(
        "discover", f"--target_data={tmp_path}/pile", f"--run_dir={tmp_path}/out"
    )
    assert status == 0 and "Found 2 domains in 180 images" in output
    rows = read_rows(tmp_path / "out" / "clusters.csv")
    assert len({(row["item"].split("/")[-2], row["cluster"]) for row in rows}) == 2
    assert opened(tmp_path / "out" / "report.html").locator(".gallery img").count() == 48
