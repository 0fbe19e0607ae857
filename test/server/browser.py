"""A report in headless Chromium, as a reader uses it."""

import json
import re

import numpy as np
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By

ARGUMENTS = (
    "--headless=new",
    "--no-sandbox",  # which root cannot have
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1400,1200",
)


def start_chromium():
    options = webdriver.ChromeOptions()
    for argument in ARGUMENTS:
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)


def numbers(text):
    plain = text.replace("\N{MINUS SIGN}", "-")
    return [float(number) for number in re.findall(r"-?[\d.]+(?:e[-+]?\d+)?", plain)]


class Page:
    """One file, which may be written anew and loaded again."""

    def __init__(self, driver, path):
        self.driver, self.path = driver, path

    def open(self, html):
        self.path.write_text(html, encoding="ascii")
        if self.driver.current_url == self.path.as_uri():
            self.driver.refresh()
        else:
            self.driver.get(self.path.as_uri())
        self.settle()

    def settle(self):
        wait = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        self.driver.execute_async_script(wait)

    def complaints(self):
        """Console messages, and requests for anything but the file, since the last call."""
        events = [json.loads(e["message"])["message"] for e in self.driver.get_log("performance")]
        sent = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
        urls = {s["request"]["url"] for s in sent if s["documentURL"] == self.path.as_uri()}
        return self.driver.get_log("browser") + sorted(urls - {self.path.as_uri(), "data:,"})

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression):
        script = f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})"
        return self.driver.execute_script(script, selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def attributes(self, selector, name):
        return self.each(selector, f"e.getAttribute('{name}')")

    @property
    def selection(self):
        return self.find("#about h2").text.replace("\N{MINUS SIGN}", "-")

    def on_screen(self, selector, x, y):
        """Where a point is, in the coordinates of an element."""
        move = f"new DOMPoint({x}, {y}).matrixTransform(e.getScreenCTM()).toJSON()"
        [point] = self.each(selector, move)
        return np.array([point["x"], point["y"]])

    def middle_of(self, selector):
        [box] = self.each(selector, "e.getBoundingClientRect().toJSON()")
        return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    def dot(self, cluster):
        return self.middle_of(f"#map .dots [data-n='{cluster}']")

    def node(self, step):
        selector = f"#tree .branches path:nth-child({step})"
        [path] = self.attributes(selector, "d")
        return self.on_screen(selector, *numbers(path)[:2])

    def mouse(self, *steps):
        """Each step is a place to move to, or the name of an action."""
        actions = ActionBuilder(self.driver, duration=0)
        for step in steps:
            if isinstance(step, str):
                getattr(actions.pointer_action, step)()
            else:
                actions.pointer_action.move_to_location(*(round(float(at)) for at in step))
        actions.perform()
        self.settle()

    def click(self, place):
        self.mouse(place, "click")

    def drag(self, start, end):
        self.mouse(start, "pointer_down", (start + end) / 2, end, "pointer_up")

    def press(self, selector):
        self.each(selector, "e.scrollIntoView({block: 'center'})")
        self.settle()
        self.click(self.middle_of(selector))
        self.driver.execute_script("scrollTo(0, 0)")
        self.settle()

    def axis(self, figure, axis):
        """From a picture's coordinates to the values that its ticks claim."""
        ticks = f"{figure} .{axis}-ticks"
        places = [numbers(d)["xy".index(axis)] for d in self.attributes(f"{ticks} path", "d")]
        values = [numbers(text)[0] for text in self.texts(f"{ticks} text")]
        return np.polynomial.Polynomial.fit(places, values, 1)

    def spectrum(self, dims):
        """As read off the axes, which must give the numbers of the elements."""
        paths = self.attributes("#spectrum .sticks", "d")
        x, _, tips = np.reshape(numbers("".join(paths)), (-1, 3)).T
        center = np.zeros(dims)
        elements = np.rint(self.axis("#spectrum", "x")(x)).astype(int)
        center[elements - 1] = self.axis("#spectrum", "y")(tips)
        return center
