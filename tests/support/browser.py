"""A real browser for the pages' tests, and ways to see what it has drawn."""

import json
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

# Without these, Chromium calls its maker's servers.
_QUIET = (
    *("--disable-background-networking", "--disable-quic", "--disable-component-update"),
    *("--disable-sync", "--no-first-run"),
)

_INK = """(canvas, variable) => {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(${variable})`;
  const wanted = getComputedStyle(probe).color.match(/\\d+/g).map(Number);
  probe.remove();
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const found = [];
  for (let at = 0; at < data.length; at += 4) {
    const matches = wanted.every((channel, index) => Math.abs(data[at + index] - channel) < 12);
    const [x, y, alpha] = [(at / 4) % width, Math.floor(at / 4 / width), data[at + 3]];
    if (matches && alpha > 40) found.push([x, y, alpha]);
  }
  return JSON.stringify(found);
}"""


@contextmanager
def chromium(path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield browser
        browser.close()


def ink(page, chart, variable):
    """The (x, y, alpha) of each pixel of a chart that has the colour of a CSS variable."""
    # Playwright is very slow to pass a long array, so it comes as one string.
    return json.loads(page.locator(f"{chart} canvas").evaluate(_INK, variable))


def clusters(numbers):
    """How many separate stretches the whole numbers form."""
    numbers = set(numbers)
    return sum(number - 1 not in numbers for number in numbers)


def contrast(first, second):
    """WCAG's ratio between two colours, each as `rgb(1, 2, 3)`."""

    def luminance(color):
        channels = [int(part) / 255 for part in color[4:-1].split(",")]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)
