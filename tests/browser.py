"""A report in Chromium, and what a person reads off it."""

import contextlib
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]


@contextlib.contextmanager
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


def cells(page, table):
    """The rows that a table shows, as text."""
    titles = page.locator(f"#{table} th").all_text_contents()
    rows = page.locator(f"#{table} tbody tr").evaluate_all(
        "rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )
    return pd.DataFrame(rows, columns=titles)


def figure(page, title):
    return page.locator("figure", has=page.get_by_role("heading", name=title, exact=True))


def boxes(locator):
    """[left, top, right, bottom] of each, in the window."""
    found = locator.evaluate_all("nodes => nodes.map((node) => node.getBoundingClientRect())")
    return np.reshape([[b["left"], b["top"], b["right"], b["bottom"]] for b in found], (-1, 4))


def middles(locator):
    left, top, right, bottom = boxes(locator).T
    return (left + right) / 2 + 1j * (top + bottom) / 2


def in_pixels(chart, points, side=4200):
    """Where points of the window lie on a competition sky's whole map."""
    left, top, right, bottom = boxes(chart.locator("image"))[0]
    across, up = (points.real - left) / (right - left), (bottom - points.imag) / (bottom - top)
    return side * (across + 1j * up)


def focused(page):
    return page.evaluate("document.activeElement.textContent")


def tab_to(page, words, key="Tab"):
    """Press a key until the focus is on these words."""
    for _ in range(80):
        page.keyboard.press(key)
        if focused(page) == words:
            return
    pytest.fail(f"the keyboard never reached {words}")


def is_in_sight(page, selector):
    (_, top, _, bottom), *_ = boxes(page.locator(selector))
    return top >= 0 and bottom <= page.viewport_size["height"]


def assert_nothing_is_cut_off(page):
    right = page.evaluate("document.documentElement.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") <= right
    assert boxes(page.locator("td, figure"))[:, 2].max() <= right


def printed(page):
    """The text of each sheet of A4."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext, of poppler-utils, is not on PATH")
    command = "pdftotext", "-layout", "-", "-"
    done = subprocess.run(command, input=page.pdf(format="A4"), capture_output=True, check=True)
    return done.stdout.decode().split("\f")[:-1]
