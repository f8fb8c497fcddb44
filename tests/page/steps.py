"""What a person does on the page, and files to do it with."""

import csv
import io
import os
import subprocess

import numpy as np
import pytest

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect


PHONE = {"width": 360, "height": 740}


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue().encode()


def clouds(header=("length", "width", "species"), labels=("small", "large"), n_rows=60):
    """Two classes, around (0, 0) and (6, 6), after a column that counts the rows."""
    classes = np.arange(n_rows) % 2
    x = np.random.default_rng(0).normal(size=(n_rows, len(header) - 1)) + 6 * classes[:, None]
    return as_csv(["id", *header], [[i + 1, *x[i].round(3), labels[k]] for i, k in enumerate(classes)])


def parabola():
    """Whole numbers near 10 x²."""
    x = np.linspace(0.5, 10, 40).round(2)
    y = 10 * x**2 + np.random.default_rng(0).normal(size=40)
    return as_csv(["speed", "distance"], zip(x, y.round().astype(int), strict=True))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def go_to(page, section):
    page.get_by_role("navigation").get_by_role("link", name=section).click()
    expect(page.get_by_role("navigation").locator("[aria-current]")).to_have_text(section)
    expect(page.locator("main[aria-busy]")).to_have_count(0)


def card(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, level=2))


def choose_file(place, name, content):
    place.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": content}
    )


def ask(page, name, content, target):
    choose_file(page, name, content)
    page.get_by_label("Column to predict").select_option(target)


def search(page):
    button(page, "Find the best model").click()
    expect(card(page, "Candidates")).to_be_visible()


def predict(page, values):
    form = card(page, "Try a prediction")
    for feature, value in values.items():
        form.get_by_label(feature, exact=True).fill(str(value))
    button(form, "Predict").click()
    return form.locator(".value")


def run_study(page, title):
    page.get_by_role("radio", name=title).check()
    button(page, "Run the study").click()
    return page.locator("section", has=page.locator(".eyebrow", has_text=title))


def delete(page, label):
    """Agrees to delete, and gives the question that was asked."""
    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_event("dialog") as asked:
        button(page, label).click()
    return asked.value.message


def expect_plots(page, how_many):
    images = page.locator(".plot img")
    expect(images).to_have_count(how_many)
    for image in images.all():
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0


def copy_curl(place):
    place.get_by_text("Do this with curl").click()
    button(place, "Copy command").click()
    expect(place.get_by_text("Copied.")).to_be_visible()
    return place.page.evaluate("navigator.clipboard.readText()")


def run_in_shell(command, folder, **variables):
    environment = {"PATH": os.environ["PATH"], "CURL_HOME": str(folder), **variables}
    shell = ["sh", "-c", command]
    return subprocess.run(shell, cwd=folder, env=environment, capture_output=True, check=True).stdout
