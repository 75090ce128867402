"""Using the review page as a person would."""

import cv2
import numpy as np
from playwright.sync_api import expect

_LOOK = """async (ms) => {
  const { shownFor } = await import("page/viewer.js");
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  await pause(ms);
  while (shownFor() < 210) await pause(20);
}"""


def look(page, pause=0):
    """Wait until what is on the stage has been there long enough to judge."""
    page.evaluate(_LOOK, pause)


def press(page, keys):
    for key in keys:
        look(page)
        page.keyboard.press(key)


def tap(page, selector):
    look(page, 500)
    page.click(selector)


def row(page, number):
    return page.locator(f'.row[data-find="{number}"]')


def expect_states(page, text):
    """Such as "1 accepted, 2 open": the whole list, in its order."""
    pairs = [part.split(" ", 1) for part in text.split(", ")]
    expect(page.locator("#find-rows .badge")).to_have_text([state for _, state in pairs])
    expect(page.locator("#find-rows b")).to_have_text([f"{n}. person" for n, _ in pairs])


def download(page, selector, path):
    """The file is taken from the browser's folder, as Firefox does not announce every download."""
    page.click("#hand-over")
    page.click(selector)
    for _ in range(400):
        files = list(page.downloads.iterdir())
        if len(files) == 1 and files[0].suffix != ".crdownload" and files[0].stat().st_size:
            page.keyboard.press("Escape")
            return files[0].replace(path)
        page.wait_for_timeout(50)
    raise AssertionError("nothing was downloaded")


def pixels_of(page, selector):
    """A screenshot of an element, in BGR."""
    box = page.locator(selector).bounding_box()
    return cv2.imdecode(np.frombuffer(page.screenshot(clip=box), np.uint8), cv2.IMREAD_COLOR)


def expect_detail(page, share):
    expect(page.locator("#photo")).to_have_attribute("data-detail", f"{share:.2f}")
